package kafka

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weblog-agent/internal/event"
	"weblog-agent/internal/kafka"
)

// checkpointed gives nil with a channel that survives a crash.
func (s *session) checkpointed(urge bool) map[uint64]event.Mark {
	if !s.in.Volatile {
		return nil
	}
	return s.in.Checkpointed(urge)
}

// safe is the offset below which no crash of this agent can lose a record.
func (o *owned) safe(checkpointed map[uint64]event.Mark) int64 {
	if checkpointed == nil {
		return o.next
	}
	return max(o.origin, o.committed, checkpointed[o.stream()].Offset)
}

// commit tells the group what is safe.
func (s *session) commit(ctx context.Context) (err error) {
	offsets, checkpointed := map[string]map[int32]kgo.EpochOffset{}, s.checkpointed(false)
	for key, o := range s.owned {
		if safe := o.safe(checkpointed); safe > o.committed || !o.claimed {
			if offsets[key.topic] == nil {
				offsets[key.topic] = map[int32]kgo.EpochOffset{}
			}
			offsets[key.topic][key.number] = kgo.EpochOffset{Offset: safe, Epoch: o.epoch}
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
	defer cancel()
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, t := range request.Topics {
			for i, p := range t.Partitions {
				t.Partitions[i].Metadata = new(s.owned[partitionKey{t.Topic, p.Partition}].tag())
			}
		}
		return nil
	})
	s.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	})
	if err == nil {
		s.status.Clear("handover")
		for topic, partitions := range offsets {
			for number, at := range partitions {
				o := s.owned[partitionKey{topic, number}]
				o.committed, o.claimed = at.Offset, true
			}
		}
	}
	return err
}

var errSinksBehind = errors.New("it is in a memory channel, and not every sink has it yet")

// handOver gives up the partitions, with all that was stored committed, so that their next owner repeats nothing.
func (s *session) handOver(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
	defer cancel()
	for ; ; pause(ctx) {
		err, behind := s.commit(ctx), false
		for _, o := range s.owned {
			behind = behind || o.committed < o.next
		}
		if !behind {
			break
		} else if ctx.Err() != nil {
			s.status.Warnf("handover", "group %s does not know of all that was stored here (%v); if another agent takes these partitions, those records repeat",
				s.Group, cmp.Or(s.client.Explain(err), errSinksBehind))
			break
		}
		s.checkpointed(true)
	}
	s.dropPartitions()
}
