package samplelog

import (
	"bytes"
	"os"
	"testing"
	"time"
)

func TestCommittedSampleIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../conf/sample/access.log")
	if err != nil {
		t.Fatal(err)
	}
	var fresh bytes.Buffer
	if err := Write(&fresh, Sample); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(committed, fresh.Bytes()) {
		t.Error("conf/sample/access.log is stale: run go generate ./internal/samplelog")
	}
}

func TestLines(t *testing.T) {
	o := Options{Lines: 3_000_000, Seed: 7, Start: Sample.Start, Span: 3 * time.Hour}
	const step = 101
	size := 0
	for i := 0; i < o.Lines; i += step {
		line := o.Line(i)
		size += len(line) + 1
		if n, ok := Number([]byte(line)); !ok || n != i {
			t.Fatalf("line %d has number %d, %t: %s", i, n, ok, line)
		}
		if at := o.Request(i).Time.Sub(o.Start); at < 0 || at >= o.Span {
			t.Fatalf("line %d is outside the span: %s", i, line)
		}
	}
	if mean := size * step / o.Lines; mean < 242 || mean > 250 {
		t.Errorf("the mean line has %d bytes; the benchmark's targets assume about 246", mean)
	}
}

func TestShortAndLongLines(t *testing.T) {
	short, long := Sample, Sample
	short.Short, long.Padding = true, 10_000
	for i := range Sample.Lines {
		for o, size := range map[*Options]int{&short: 19, &long: len(Sample.Line(i)) + 10_000} {
			line := o.Line(i)
			if n, ok := Number([]byte(line)); !ok || n != i || len(line) != size {
				t.Fatalf("line %d has number %d, %t, and %d bytes, not %d: %.200s", i, n, ok, len(line), size, line)
			}
		}
	}
}

func TestNumberRejectsOtherText(t *testing.T) {
	for _, text := range []string{"", "GET /42", "GET /req-x"} {
		if n, ok := Number([]byte(text)); ok {
			t.Errorf("Number(%q) = %d", text, n)
		}
	}
}
