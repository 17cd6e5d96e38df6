package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"weblog-agent/internal/kafka"
)

const lookEvery = 5 * time.Second

// look asks which topics there are. It also shows an outage, which fetching would wait out in silence.
func (s *session) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
	defer cancel()
	meta, err := s.client.Admin.Metadata(ctx, s.Topics...)
	if s.lookedAt = time.Now(); err != nil {
		return fmt.Errorf("cannot look up the topics: %w", err)
	}
	s.clusterID.Store(&meta.Cluster)
	s.sizer.setBrokers(len(meta.Brokers))
	topics, grown := kadm.TopicDetails{}, false
	for name, t := range meta.Topics {
		if s.subscribes(t) && !errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			topics[name], grown = t, grown || len(t.Partitions) > len(s.topics[name].Partitions)
		}
	}
	for name, old := range s.topics {
		if now, exists := topics[name]; !exists || now.Err == nil && old.Err == nil && now.ID != old.ID {
			return errRejoin // the client never follows a topic to a new id
		}
	}
	if grown && s.topics != nil {
		s.client.ForceMetadataRefresh()
	}
	s.topics = topics
	s.reportMissing()
	for key, p := range s.positions {
		if !topics.Has(key.topic) && s.Reads(key.topic) && !p.storedAt.IsZero() && time.Since(p.storedAt) > retireAfter {
			s.retiring = append(s.retiring, p)
			delete(s.positions, key)
		}
	}
	return nil
}

// reportMissing fails a single run, for which a missing topic is most likely a misspelt one.
func (s *session) reportMissing() {
	report := func(key string, missing bool, text string) {
		switch {
		case !missing:
			s.status.Clear(key)
		case s.in.Once:
			s.status.Failf(key, "%s has no topic %s", s.cluster, text)
		default:
			s.status.Warnf(key, "%s has no topic %s; it is read when it appears", s.cluster, text)
		}
	}
	for _, name := range s.Topics {
		report("missing "+name, !s.topics.Has(name), name)
	}
	report("no match", s.pattern != nil && len(s.topics) == 0, fmt.Sprintf("whose whole name matches %s", s.TopicPattern))
}

// noteEnds reads where the committed records end, if anything depends on that.
func (s *session) noteEnds(ctx context.Context) error {
	ends := map[partitionKey]int64{}
	if len(s.topics) > 0 && (s.in.Once || s.firstRun && s.StartAt == "latest") {
		ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
		defer cancel()
		listed, err := s.client.Admin.ListCommittedOffsets(ctx, s.topics.Names()...)
		if err == nil {
			err = listed.Error()
		}
		if err != nil {
			return fmt.Errorf("cannot find where the partitions end: %w", err)
		}
		listed.Each(func(o kadm.ListedOffset) { ends[partitionKey{o.Topic, o.Partition}] = o.Offset })
	}
	s.firstEnds = ends
	return nil
}

// finished reports that the group, this agent or others, has read all that was there at the start.
func (s *session) finished(ctx context.Context) bool {
	if len(s.topics) == 0 {
		return true
	}
	for topic, numbers := range s.assigned {
		for _, number := range numbers {
			if o := s.owned[partitionKey{topic, number}]; o == nil || o.next < o.until {
				return false
			}
		}
	}
	if s.assigned == nil {
		return false
	}
	var group kadm.OffsetResponses
	for key, end := range s.firstEnds {
		if s.owned[key] != nil || end == 0 || !s.topics.Has(key.topic) {
			continue
		}
		if group == nil {
			group, _ = s.client.Admin.FetchOffsets(ctx, s.Group) // after a failure nothing is found, and it is asked again
		}
		if committed, ok := group.Lookup(key.topic, key.number); !ok || committed.At < end {
			s.status.Notef("others", "waiting for other members of group %s to read their partitions, such as %s, or to time out", s.Group, key)
			return false
		}
	}
	s.status.Clear("others")
	return true
}
