package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weblog-agent/internal/component"
	"weblog-agent/internal/kafka"
)

// facts are what the cluster says of a partition.
type facts struct {
	logID
	group      kadm.Offset // At is negative if the group has none
	start, end kadm.ListedOffset
}

// resume decides where each newly assigned partition is read from. It implements kgo.AdjustFetchOffsetsFn.
func (s *session) resume(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	defer s.turns.interrupt()()
	if len(offsets) == 0 || s.closing {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
	defer cancel()
	topics := slices.Collect(maps.Keys(offsets))
	// The ends are read last, so that no offset is beyond them only for being newer.
	group, groupErr := s.client.Admin.FetchOffsets(ctx, s.Group)
	meta, metaErr := s.client.Admin.Metadata(ctx, topics...)
	described, membersErr := s.client.Admin.DescribeGroups(ctx, s.Group)
	if err := cmp.Or(groupErr, metaErr, membersErr); err != nil {
		return nil, err
	}
	s.sharing = slices.ContainsFunc(described[s.Group].Members, s.sharesWith)
	starts, startErr := s.client.Admin.ListStartOffsets(ctx, topics...)
	ends, endErr := s.client.Admin.ListEndOffsets(ctx, topics...)
	for topic, partitions := range offsets {
		if err := meta.Topics[topic].Err; err != nil {
			return nil, fmt.Errorf("topic %s: %w", topic, err)
		}
		for number := range partitions {
			key, f := partitionKey{topic, number}, facts{cluster: meta.Cluster, topicID: meta.Topics[topic].ID, group: kadm.Offset{At: -1}}
			if committed, ok := group.Lookup(topic, number); ok && committed.Err != nil {
				return nil, fmt.Errorf("the group's offset in %s: %w", key, committed.Err)
			} else if ok {
				f.group = committed.Offset
			}
			f.start, f.end = listed(starts, key, startErr), listed(ends, key, endErr)
			o, err := s.take(ctx, key, f)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			s.owned[key], partitions[number] = o, kgo.NewOffset().At(o.next).WithEpoch(o.epoch)
		}
	}
	return offsets, nil
}

// sharesWith reports another member of the group that has partitions of this source's topics.
func (s *session) sharesWith(member kadm.DescribedGroupMember) bool {
	has, ok := member.Assigned.AsConsumer()
	return ok && s.isOther(member) &&
		slices.ContainsFunc(has.Topics, func(t kmsg.ConsumerMemberAssignmentTopic) bool { return len(t.Partitions) > 0 && s.Reads(t.Topic) })
}

func listed(all kadm.ListedOffsets, key partitionKey, err error) kadm.ListedOffset {
	if found, ok := all.Lookup(key.topic, key.number); ok {
		return found
	}
	return kadm.ListedOffset{Err: cmp.Or(err, errors.New("it has no leader"))}
}

func (s *session) take(ctx context.Context, key partitionKey, f facts) (*owned, error) {
	p, err := s.furthest(key, f)
	if err != nil {
		return nil, err
	}
	// A partition that is offline must not hold up the others. Fetching shows later if the position is wrong.
	if f.start.Err == nil && f.end.Err == nil {
		p = s.withinLog(ctx, p, f)
	}
	o := &owned{position: p, committed: -1, until: math.MaxInt64}
	if p.tagged(f.group.Metadata) == p.logID && f.group.At <= p.next {
		o.committed, o.claimed = f.group.At, f.group.Metadata == p.tag()
	}
	if s.in.Once {
		if o.until = s.firstEnds[key]; f.end.Err == nil {
			o.until = min(o.until, f.end.Offset)
		}
	}
	return o, nil
}

// furthest is the greater of the agent's own position and the group's, among those in the topic as it is now.
func (s *session) furthest(key partitionKey, f facts) (*position, error) {
	p := s.positions[key]
	own := p != nil && p.sameTopic(f.logID)
	id := f.logID
	if own {
		id = p.logID
	}
	groupID := id.tagged(f.group.Metadata)
	grouped := f.group.At >= 0 && groupID.sameTopic(f.logID)
	recreated := p != nil && !own || f.group.At >= 0 && !grouped
	byAgent := f.group.Metadata == groupID.tag() // and not by an operator who chose where to start
	switch {
	case grouped && (!own || groupID.restart > p.restart):
		p = s.begin(key, groupID, f.group.At)
		p.epoch, p.shared = f.group.LeaderEpoch, byAgent && f.group.At > f.start.Offset
	case grouped && groupID.restart == p.restart && f.group.At > p.next:
		p.next, p.epoch, p.unmarked, p.strayed, p.shared = f.group.At, f.group.LeaderEpoch, true, false, byAgent
	case own:
	case f.start.Err != nil:
		return nil, f.start.Err
	case s.StartAt == "latest" && s.firstRun && !recreated:
		p = s.begin(key, id, max(s.firstEnds[key], f.start.Offset))
	default:
		p = s.begin(key, id, f.start.Offset)
	}
	if recreated {
		s.status.Add(CountRestarted, 1)
		s.status.Warnf("restarted "+key.topic, "topic %s was deleted and created again, or is on another cluster. Any records that had not been read are gone; "+
			"reading goes on in the new one, in partition %d from offset %d", key.topic, key.number, p.next)
	}
	return p, nil
}

// withinLog moves a position that the partition no longer holds.
func (s *session) withinLog(ctx context.Context, p *position, f facts) *position {
	switch start := f.start.Offset; {
	case p.next < start:
		s.status.Add(component.CountDropped, start-p.next)
		s.status.Warnf("removed "+p.topic, "offsets %d to %d of %s were removed, by retention or by hand, before they were read; reading goes on from there",
			p.next, start-1, p.partitionKey)
		p.next, p.epoch, p.unmarked, p.strayed = start, noEpoch, true, false
	case p.next > f.end.Offset || p.strayed:
		return s.rewind(p, max(s.cutAt(ctx, p), start))
	}
	return p
}

// cutAt is the offset at which the log that was read and the present one part, or 0 if the broker cannot say.
func (s *session) cutAt(ctx context.Context, p *position) int64 {
	if p.epoch == noEpoch {
		return 0
	}
	ends, _ := s.client.Admin.OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{p.topic: {p.number: p.epoch}})
	// The end of the present epoch is that of the log, which may have grown again since the cut.
	now, _ := s.client.Admin.ListTopics(ctx, p.topic)
	if end, ok := ends[p.topic][p.number]; ok && end.Err == nil && end.EndOffset < p.next && now[p.topic].Partitions[p.number].LeaderEpoch > p.epoch {
		return end.EndOffset
	}
	return 0
}
