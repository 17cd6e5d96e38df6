package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weblog-agent/internal/kafka"
)

const (
	usualLimit = 1048588 // Kafka's default max.message.bytes
	minLimit   = 1 << 10
	maxLimit   = 64 << 20
	// maxTopics keeps the values of a field from creating topics without end.
	maxTopics = 1000
	// topicLife is how long a topic counts toward that after its last record, as time escapes give ever new names.
	topicLife = 24 * time.Hour
)

// topic is what the sink must know to keep a bad record from failing its neighbours.
type topic struct {
	name       string
	id         [16]byte
	limit      int
	limitKnown bool
	compacted  bool
	usedAt     time.Time
	refusal    string         // why it takes no record
	readers    []kafka.Reader // the sink's sources that read a topic of this name
}

func (t *topic) refuses(r *kgo.Record) string {
	const batchOverhead, headerOverhead = 96, 10
	size := batchOverhead + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	switch {
	case t.refusal != "":
		return t.refusal
	case size > t.limit:
		return fmt.Sprintf("the record has %d bytes, and topic %s takes %d (max.message.bytes)", size, t.name, t.limit)
	case t.compacted && r.Key == nil:
		return fmt.Sprintf("the record has no key, which the compacted topic %s needs", t.name)
	}
	return ""
}

func (p *producer) limitOf(name string) int32 {
	if limit, ok := p.limits.Load(name); ok {
		return limit.(int32)
	}
	return usualLimit
}

func (p *producer) describe(ctx context.Context, name string, now time.Time) (*topic, error) {
	t := p.topics[name]
	if t == nil {
		t = &topic{name: name}
		switch err := kafka.CheckTopic(name); {
		case err != nil:
			t.refusal = err.Error()
		case strings.HasPrefix(name, "__") && !strings.HasPrefix(p.Topic, "__"):
			t.refusal = fmt.Sprintf("a field names the topic %s, and names that start with __ are Kafka's own", name)
		case !p.makeRoom(now):
			t.refusal = fmt.Sprintf("the events name over %d topics within a day, and %s is a further one", maxTopics, name)
		}
		if t.refusal != "" {
			return t, nil
		}
		if err := p.lookUp(ctx, t); err != nil {
			return nil, err
		}
		p.topics[name] = t
		p.limits.Store(name, int32(t.limit))
	}
	t.usedAt = now
	for _, r := range t.readers {
		if r.ClusterID() == p.clusterID && p.clusterID != "" {
			return nil, fmt.Errorf("a source of this sink reads topic %s on the same cluster, %s", name, loopAdvice)
		}
	}
	return t, nil
}

// makeRoom reports whether there is room for another topic. The client keeps what it knows of those
// that are forgotten here, as without that the brokers could take their next records for repeats.
func (p *producer) makeRoom(now time.Time) bool {
	if len(p.topics) >= maxTopics && !now.Equal(p.sweptAt) { // once for a batch
		p.sweptAt = now
		maps.DeleteFunc(p.topics, func(_ string, t *topic) bool { return now.Sub(t.usedAt) >= topicLife })
	}
	return len(p.topics) < maxTopics
}

// lookUp has the brokers create a missing topic, if they are set to.
func (p *producer) lookUp(ctx context.Context, t *topic) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
	defer cancel()
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &t.name}}, AllowAutoTopicCreation: true}
	err := whileBusy(ctx, 3*time.Second, func() error {
		response, err := request.RequestWith(ctx, p.client)
		if err != nil || len(response.Topics) == 0 {
			return cmp.Or(err, error(kerr.UnknownTopicOrPartition))
		}
		if t.id = response.Topics[0].TopicID; response.ClusterID != nil {
			p.clusterID = *response.ClusterID
		}
		return kerr.ErrorForCode(response.Topics[0].ErrorCode)
	})
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return p.noTopic(t.name)
	} else if err != nil {
		return fmt.Errorf("topic %s: %w", t.name, err)
	}
	for _, r := range p.readers {
		if r.Reads(t.name) {
			t.readers = append(t.readers, r)
		}
	}
	if err := whileBusy(ctx, 3*time.Second, func() error { return p.readSettings(ctx, t) }); err != nil {
		return fmt.Errorf("the settings of topic %s: %w", t.name, err)
	}
	if t.compacted && p.keyless {
		return fmt.Errorf("topic %s is compacted, so its records need a key. Set key", t.name)
	}
	return nil
}

func (p *producer) noTopic(name string) error {
	return fmt.Errorf("there is no topic %s. Create it: kafka-topics.sh --bootstrap-server %s --create --topic %[1]s", name, p.client.Seed)
}

func (p *producer) readSettings(ctx context.Context, t *topic) error {
	t.limit = cmp.Or(p.ceilings[t.name], int(p.MaxRecordSize), usualLimit)
	described, err := p.client.Admin.DescribeTopicConfigs(ctx, t.name)
	if err == nil && len(described) > 0 {
		err = described[0].Err
	}
	if kafkaErr, ok := errors.AsType[*kerr.Error](err); ok && !kafkaErr.Retriable || err == nil && len(described) == 0 {
		return nil // the login may write without seeing them
	} else if err != nil {
		return err
	}
	for _, c := range described[0].Configs {
		switch limit, err := strconv.Atoi(c.MaybeValue()); {
		case c.Key == "cleanup.policy":
			t.compacted = strings.Contains(c.MaybeValue(), "compact")
		case c.Key == "max.message.bytes" && err == nil:
			t.limit, t.limitKnown = max(min(limit, cmp.Or(int(p.MaxRecordSize), maxLimit)), minLimit), true
		}
	}
	return nil
}

// whileBusy tries again while the brokers say that the same request will soon work.
func whileBusy(ctx context.Context, patience time.Duration, try func() error) error {
	for wait, end := time.Millisecond, time.Now().Add(patience); ; wait = min(2*wait, 200*time.Millisecond) {
		err := try()
		busy := kerr.IsRetriable(err) && !errors.Is(err, kerr.UnstableOffsetCommit) || errors.Is(err, kerr.ConcurrentTransactions)
		if !busy || time.Now().After(end) {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	}
}
