package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"weblog-agent/internal/component"
)

// Rewind implements component.Rewinder. It moves the group's offsets back and tags them as those of a
// later log, which every agent of the group then prefers to its own position.
func (s *source) Rewind(ctx context.Context, identity string, since time.Time, apply bool) (records int64, err error) {
	client, err := s.cluster.Connect(ctx)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	r := &session{run: &run{source: s, in: component.Intake{Identity: identity}}, client: client}
	member, err := r.aloneInGroup(ctx)
	if err != nil {
		return 0, client.Explain(err)
	}
	offsets, records, err := r.earlierOffsets(ctx, since)
	if err != nil || !apply || records == 0 {
		return records, client.Explain(err)
	}
	if member { // Kafka takes offsets from outside only for an empty group
		err = r.giveUpPlace(ctx)
	}
	if err == nil {
		err = client.Admin.CommitAllOffsets(ctx, s.Group, offsets)
	}
	return records, client.Explain(err)
}

// aloneInGroup fails if the group has other members, and reports whether this agent has a place in it.
func (s *session) aloneInGroup(ctx context.Context) (bool, error) {
	members, err := s.members(ctx)
	if i := slices.IndexFunc(members, s.isOther); i >= 0 {
		return false, fmt.Errorf("group %s has other members, one at %s, and is rewound as a whole; stop them, and wait for session_timeout", s.Group, members[i].ClientHost)
	}
	return len(members) > 0, err
}

// earlierOffsets leaves out the partitions that have not been read as far as since, so that nothing is skipped.
func (s *session) earlierOffsets(ctx context.Context, since time.Time) (offsets kadm.Offsets, records int64, err error) {
	group, err := s.client.Admin.FetchOffsets(ctx, s.Group)
	if err = cmp.Or(err, group.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, 0, err
	}
	meta, err := s.client.Admin.Metadata(ctx, s.Topics...)
	topics := slices.DeleteFunc(meta.Topics.Names(), func(topic string) bool { return !s.Reads(topic) || group[topic] == nil })
	if err != nil || len(topics) == 0 {
		return nil, 0, err
	}
	var earlier kadm.ListedOffsets
	if since.Unix() > 0 {
		earlier, err = s.client.Admin.ListOffsetsAfterMilli(ctx, since.UnixMilli(), topics...)
	} else {
		earlier, err = s.client.Admin.ListStartOffsets(ctx, topics...)
	}
	earlier.Each(func(o kadm.ListedOffset) {
		now := logID{topicID: meta.Topics[o.Topic].ID}
		committed, ok := group.Lookup(o.Topic, o.Partition)
		if id := now.tagged(committed.Metadata); ok && id.sameTopic(now) && o.Offset >= 0 && o.Offset < committed.At {
			id.restart++
			offsets.Add(kadm.Offset{Topic: o.Topic, Partition: o.Partition, At: o.Offset, LeaderEpoch: noEpoch, Metadata: id.tag() + " rewound"})
			records += committed.At - o.Offset
		}
	})
	return offsets, records, cmp.Or(err, earlier.Error())
}
