package avroipc

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hamba/avro/v2"
)

// FuzzReply covers what the sink reads from a collector. The source's tests cover calls.
func FuzzReply(f *testing.F) {
	for _, failure := range []error{nil, errors.New("no such message")} {
		w := avro.NewWriter(nil, 0)
		WriteHandshakeReply(w)
		WriteReply(w, OK, failure)
		f.Add(AppendFrame(nil, 1, w.Buffer()))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		serial, message, used, err := CutFrame(bytes.Clone(frame), 1<<20)
		if used == 0 {
			return
		}
		if again, same, _, _ := CutFrame(AppendFrame(nil, serial, message), 1<<20); err != nil || again != serial || !bytes.Equal(same, message) {
			t.Fatalf("%q came back as %q, %v", message, same, err)
		}
		d := &Decoder{Rest: message}
		_, _ = ReadHandshakeReply(d)
		if status, err := ReadReply(d); status == OK && err == nil && d.Err != nil {
			t.Errorf("%q passes for OK, and is malformed", message)
		}
	})
}
