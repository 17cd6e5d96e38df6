package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"weblog-agent/internal/event"
	"weblog-agent/internal/kafka"
)

const (
	// maxInFlight bounds the memory of the records that wait for the brokers.
	maxInFlight = 12 << 20
	// ackPatience allows for a change of leader, and is within a transaction's time-out.
	ackPatience = 2 * kafka.Patience
)

// load is the records of one batch, which outlive it until the brokers have answered.
type load struct {
	records []kgo.Record
	headers []kgo.RecordHeader
	data    []byte
	waiting atomic.Int32
}

var loads = sync.Pool{New: func() any { return &load{} }}

func newLoad(records, size, headers int) *load {
	l := &load{}
	if size >= event.Usual/4 { // a small batch would pin a large buffer
		l = loads.Get().(*load)
	}
	l.records, l.headers, l.data = slices.Grow(l.records[:0], records)[:records], slices.Grow(l.headers[:0], records*headers), slices.Grow(l.data[:0], size+1)
	return l
}

// keep takes data with something appended, and gives that.
func (l *load) keep(data []byte) []byte {
	start := len(l.data)
	l.data = data
	return slices.Clip(data[start:])
}

func (l *load) weight() int64 {
	return int64(min(cap(l.data)+cap(l.records)*kafka.RecordCost, maxInFlight))
}

// producer is one client. After any error it is replaced, which ends its transaction.
type producer struct {
	*sink
	client        *kafka.Client
	transactional bool
	inFlight      *semaphore.Weighted
	clusterID     string
	topics        map[string]*topic
	sweptAt       time.Time
	limits        sync.Map // of topics, for the client's goroutines
	first         *topic   // of the records since the last commit; nil if there are none
	anchor        *topic   // whose partition 0 holds the checkpoint number
	refusal       atomic.Pointer[refusal]
}

type refusal struct {
	topic string
	err   error
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(),
}

// connect replaces the sink's producer. Without an id it uses no transactions.
func (s *sink) connect(ctx context.Context, transactionalID string) (err error) {
	if s.producer != nil {
		s.producer.client.Close()
	}
	p := &producer{sink: s, transactional: transactionalID != "", inFlight: semaphore.NewWeighted(maxInFlight), topics: map[string]*topic{}}
	options := []kgo.Opt{kgo.ProducerBatchCompression(codecs[s.Compression]), kgo.ProducerBatchMaxBytesFn(p.limitOf), kgo.MaxBufferedRecords(maxInFlight)}
	if p.transactional {
		options = append(options, kgo.TransactionalID(transactionalID))
	} else { // which needs no permission but Write
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if p.client, err = s.cluster.Connect(ctx, options...); err != nil {
		p = nil
	}
	s.producer = p
	return err
}

// send starts to produce a batch's records, and rejects those that their topic will never take.
func (p *producer) send(ctx context.Context, l *load, b *event.Batch) error {
	weight := l.weight()
	patient, cancel := context.WithTimeout(ctx, ackPatience)
	defer cancel()
	if err := errors.Join(p.inFlight.Acquire(patient, weight), p.refused()); err != nil {
		return err
	}
	release := func() {
		if l.waiting.Add(-1) == 0 {
			if p.inFlight.Release(weight); weight >= event.Usual/4 && weight <= 8*event.Usual {
				loads.Put(l)
			}
		}
	}
	answered := func(r *kgo.Record, err error) {
		if err != nil && p.refusal.Load() == nil {
			p.refusal.Store(&refusal{r.Topic, err})
		}
		release()
	}
	l.waiting.Store(1)
	defer release()
	var t *topic
	now := time.Now()
	for row := range l.records {
		r := &l.records[row]
		if t == nil || t.name != r.Topic {
			var err error
			if t, err = p.describe(ctx, r.Topic, now); err != nil {
				return err
			}
		}
		if reason := t.refuses(r); reason != "" {
			b.Reject(row, reason)
			continue
		}
		if p.first == nil {
			if p.first = t; p.transactional {
				if err := p.client.BeginTransaction(); err != nil {
					return err
				}
			}
		}
		l.waiting.Add(1)
		p.client.Produce(context.Background(), r, answered) //nolint:contextcheck // a context of its own costs each record a check
	}
	return nil
}

// flush waits until the brokers have every record.
func (p *producer) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ackPatience)
	defer cancel()
	return errors.Join(p.client.Flush(ctx), p.refused())
}

func (p *producer) refused() error {
	r := p.refusal.Load()
	if r == nil {
		return nil
	}
	if t := p.topics[r.topic]; !t.limitKnown && (errors.Is(r.err, kerr.MessageTooLarge) || errors.Is(r.err, kerr.RecordListTooLarge)) {
		p.ceilings[r.topic] = max(t.limit/2, minLimit)
		return fmt.Errorf("topic %s takes less than %d bytes at once, so half of that is tried; set max_record_size to its max.message.bytes: %w", r.topic, t.limit, r.err)
	}
	return fmt.Errorf("cannot write to topic %s: %w", r.topic, r.err)
}
