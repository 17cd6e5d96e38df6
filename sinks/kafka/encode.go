package kafka

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weblog-agent/internal/avroipc"
	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/kafka"
	"weblog-agent/internal/template"
)

// tallyRetimed counts the events whose time a broker would refuse.
const tallyRetimed = "dated before 1970 or in the future, and stamped with the time of sending"

// maxAhead is within the hour that brokers allow since Kafka 4.
const maxAhead = 30 * time.Minute

// text is a pattern that is being expanded.
type text struct {
	pattern
	expander *template.Expander
	fields   []event.Column
}

func newText(p pattern) *text {
	t := &text{pattern: p, expander: p.NewTextExpander()}
	for _, name := range p.Fields() {
		t.fields = append(t.fields, event.Column{Name: name})
	}
	return t
}

func (t *text) bind(b *event.Batch) {
	t.expander.Bind(b)
	for i := range t.fields {
		t.fields[i] = b.Column(t.fields[i].Name)
	}
}

// null reports a pattern that has fields, and no value for any.
func (t *text) null(row int) bool {
	for i := range t.fields {
		if t.fields[i].At(row) != event.Null {
			return false
		}
	}
	return len(t.fields) > 0
}

// writer makes a record of each event.
type writer struct {
	sink       *sink
	topic, key *text
	headers    []*text
	encoder    format.Encoder
	load       *load
	name       []byte
}

// NewWriter implements component.Sink.
func (s *sink) NewWriter() component.Writer {
	w := &writer{sink: s, topic: newText(s.topic), key: newText(s.key)}
	for _, h := range s.headers {
		w.headers = append(w.headers, newText(h))
	}
	switch s.Format {
	case "flume":
		w.encoder = &avroipc.Encoder{OwnTime: true}
	case "long":
		w.encoder = &longs{}
	default:
		w.encoder = s.rows.NewEncoder(time.UTC)
	}
	return w
}

func (w *writer) Encode(b *event.Batch) {
	w.encoder.Bind(b)
	for _, t := range append([]*text{w.topic, w.key}, w.headers...) {
		t.bind(b)
	}
	l := newLoad(b.Len(), len(b.Data), len(w.headers))
	verbatim, tombstones := w.sink.Format == "text" && !b.Chosen, b.Column(kafka.TombstoneField)
	named := b.Column(w.sink.TopicField)
	topic, fixedTopic := "", len(w.topic.fields) == 0 && !w.topic.Timed() && named.Empty()
	for row := range l.records {
		if row == 0 || !fixedTopic {
			if w.name = b.AppendText(w.name[:0], named.Type, named.At(row)); len(w.name) == 0 {
				w.name = w.topic.expander.Append(w.name, row)
			}
			if string(w.name) != topic {
				topic = string(w.name)
			}
		}
		r := &l.records[row]
		*r = kgo.Record{Topic: topic}
		if w.key.text != "" && !w.key.null(row) {
			r.Key = l.keep(w.key.expander.Append(l.data, row))
		}
		switch body := b.Body(row); {
		case len(body) == 0 && tombstones.Type == event.Bool && tombstones.At(row) == event.FromBool(true):
		case verbatim: // a last newline of its own stays
			r.Value = l.keep(append(l.data, body...))
		case w.sink.Format == "flume":
			r.Value = l.keep(w.encoder.AppendRow(l.data, row))
		case w.sink.Format == "long":
			if value := l.keep(w.encoder.AppendRow(l.data, row)); len(value) > 0 { // or else it is null
				r.Value = value
			}
		default:
			r.Value = bytes.TrimSuffix(l.keep(w.encoder.AppendRow(l.data, row)), []byte("\n"))
		}
		first := len(l.headers)
		for _, h := range w.headers {
			if !h.null(row) {
				l.headers = append(l.headers, kgo.RecordHeader{Key: h.name, Value: l.keep(h.expander.Append(l.data, row))})
			}
		}
		r.Headers = slices.Clip(l.headers[first:])
	}
	w.load = l
	w.stamp(b)
}

func (w *writer) stamp(b *event.Batch) {
	now, times, retimed := time.Now(), b.Column(event.TimeField), 0
	latest, own := event.At(now.Add(maxAhead)), w.sink.Timestamp == "event"
	for row := range w.load.records {
		r := &w.load.records[row]
		if r.Timestamp = now; !own {
			continue
		}
		if at := b.TimeOf(&times, row); at >= 0 && at <= latest {
			r.Timestamp = at.Time()
		} else {
			retimed++
		}
	}
	b.Tally(tallyRetimed, retimed)
}

func (w *writer) Write(ctx context.Context, b *event.Batch) error {
	l := w.load
	w.load = nil
	return w.sink.explain(w.sink.producer.send(ctx, l, b))
}
