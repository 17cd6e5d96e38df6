package decode_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
)

// nested has strings that are parts of one another, and a column that all events share.
func nested(n int) *event.Batch {
	b := events(n, 5000)
	parts := b.Edit(schema[0])
	for row := 0; row < n; row += 3 {
		start, end := b.Bodies[row].Bounds()
		parts[row], b.Bodies[row] = b.Bodies[row], event.Span(min(start+row%4, end), end)
	}
	b.Share(schema[1], 7)
	return b
}

// spoolPieces writes runs of rows, some as pieces and some one by one.
func spoolPieces(t testing.TB, name string, b *event.Batch, longestRun int) (format.Format, []byte) {
	f, err := format.For(format.Shape{Format: name}, schema.Output())
	if err != nil {
		t.Fatal(err)
	}
	e, random := f.NewEncoder(time.UTC), rand.New(rand.NewPCG(1, 2))
	e.Bind(b)
	var spool []byte
	for row := 0; row < b.Len(); row++ {
		var run []int32
		for end := min(row+1+random.IntN(longestRun), b.Len()); row < end; row++ {
			run = append(run, int32(row))
		}
		if spool, _ = e.(format.Piecer).AppendPiece(spool, run); row < b.Len() {
			spool = e.AppendRow(spool, row)
		}
	}
	return f, spool
}

func finish(t testing.TB, f format.Format, spool []byte, file io.Writer) error {
	return f.Finish(t.Context(), file, format.Spool{ReaderAt: bytes.NewReader(spool), Size: int64(len(spool))})
}

func wantSpooled(t *testing.T, f format.Format, spool []byte, want *event.Batch) {
	t.Helper()
	var file bytes.Buffer
	if err := finish(t, f, spool, &file); err != nil {
		t.Fatal(err)
	}
	if got, err := read(t, "events"+f.Extension(), file.Bytes()); err != nil || !slices.Equal(got, lines(want)) {
		t.Errorf("%s: %d of %d events, %v", f.Format, len(got), want.Len(), err)
	}
}

func TestPiecesAreReadBack(t *testing.T) {
	for _, name := range []string{"parquet", "orc"} {
		for longestRun, n := range map[int]int{3: 500, event.MaxEvents: 30_000} {
			f, spool := spoolPieces(t, name, nested(n), longestRun)
			wantSpooled(t, f, spool, nested(n))
		}
	}
}

// The file is a spool with pieces, at version 2. It must never change.
func TestFormatVersion2OfSpoolsOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-2.spool")
	if err != nil {
		t.Fatal(err)
	}
	f, _ := spoolPieces(t, "parquet", nested(0), 1)
	wantSpooled(t, f, stored, nested(40))
}

func FuzzSpool(f *testing.F) {
	parquet, spool := spoolPieces(f, "parquet", nested(1), 1)
	f.Add(spool)
	_, spool = spoolPieces(f, "parquet", events(9, 20), 5)
	f.Add(spool)
	f.Fuzz(func(t *testing.T, spool []byte) {
		var file bytes.Buffer
		if finish(t, parquet, spool, &file) != nil {
			return
		}
		if _, err := read(t, "events.parquet", file.Bytes()); err != nil {
			t.Errorf("the file that was made of it cannot be read: %v", err)
		}
	})
}
