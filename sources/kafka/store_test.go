package kafka

import (
	"bytes"
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weblog-agent/internal/event"
	"weblog-agent/internal/listen/listentest"
	"weblog-agent/internal/push"
)

func FuzzFlumeRecord(f *testing.F) {
	f.Add([]byte("\x04\x12timestamp\x081000\x0coffset\x02x\x00\x08body"), "topic")
	f.Add([]byte("plain"), "parse_error")
	f.Fuzz(func(t *testing.T, value []byte, header string) {
		var got []listentest.Event
		b := push.NewBuilder(t.Context(), func(_ context.Context, b *event.Batch) error {
			got = append(got, listentest.Rows(b)...)
			return nil
		})
		s := &session{run: &run{source: &source{Format: "flume"}}}
		s.add(b, []byte("logs"), &kgo.Record{Value: value, Offset: 7, Headers: []kgo.RecordHeader{{Key: header}}})
		if err := b.Flush(); err != nil || len(got) != 1 {
			t.Fatalf("%q, %v", got, err)
		}
		if e := got[0]; e["topic"] != "logs" || e["offset"] != "7" || !bytes.HasSuffix(value, []byte(e["body"])) {
			t.Errorf("%q gives %q", value, e)
		}
	})
}
