package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/heap"
	"weblog-agent/internal/journal"
	"weblog-agent/internal/ordered"
)

// slot is one batch on its way from the channel to a sink.
type slot struct {
	batch  event.Batch
	writer component.Writer
	step   journal.Step
	reread *reread // in place of step, for dead letters
	err    error

	replayed int64 // events that the sink had before its source read them again
	filtered int64
}

// breather lets a trickle of small records gather, so that the sink does not wake for each and slow their senders.
const breather = 2 * time.Millisecond

// feed reads ahead of a delivery, and encodes on every core.
type feed struct {
	ring *ordered.Ring[*slot]
	stop func()
}

func (d *delivery) startFeed(ctx context.Context) feed {
	had, again, letters := maps.Clone(d.saved.Marks.Marks), d.saved.Again, d.saved.Replay
	width := ordered.WidthAmong(d.journal.Holds())
	if width < ordered.Width() { // the buffers of many sinks are most of the heap
		heap.CollectSooner()
	}
	ring := ordered.New(width, func() *slot { return &slot{writer: d.newWriter()} }, func(s *slot) { d.prepare(s, had, again) })
	reader := d.journal.NewReader(d.saved.Cursor)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer ring.Close()
		defer reader.Close()
		if letters.Size > 0 && !d.feedReplay(ctx, ring, letters) {
			return
		}
		for {
			select {
			case s := <-ring.Free:
				step, err := reader.Read(ctx, &s.batch)
				s.step, s.reread, s.err = step, nil, err
				small := len(s.batch.Data) < mergeBelow
				if submit(ring, s, &s.batch); err != nil {
					return
				}
				if small && step.End == d.journal.End() {
					time.Sleep(breather)
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return feed{ring, func() {
		cancel()
		for range ring.Done { // waits for the reader and the workers
		}
	}}
}

func (d *delivery) recycle(f feed, s *slot) {
	if s.batch.Oversized() {
		s.writer = d.newWriter() // its buffers have grown too
	}
	s.batch.Reset()
	f.ring.Recycle(s)
}

// prepare leaves in a batch what the sink is to write, encoded.
func (d *delivery) prepare(s *slot, had event.Marks, again int64) {
	b := &s.batch
	if s.replayed, s.filtered = 0, 0; s.err != nil {
		return
	}
	if s.reread != nil { // a letter has been through the rest
		if chooseColumns(d.Sink, b); b.Len() > 0 {
			s.writer.Encode(b)
		}
		return
	}
	// When the channel loses frames, the source reads again from the slowest sink's mark.
	if m, ok := had[event.StreamKey{Source: b.Source, Stream: b.Mark.Stream}]; ok && s.step.End.Offset > again {
		n, _ := slices.BinarySearch(b.Ends, m.Offset+1)
		b.DropFirst(n)
		s.replayed = int64(n)
	}
	if !d.takes(b.Source) {
		s.filtered = int64(b.Len())
		b.DropFirst(b.Len())
	}
	removed, parsed := intercept(d.Interceptors, b)
	s.filtered += removed + choose(d.Sink, b)
	if d.noteUnparsed(b, parsed); b.Len() > 0 {
		s.writer.Encode(b)
	}
}

// choose applies a sink's where and columns.
func choose(sink conf.Sink, b *event.Batch) (removed int64) {
	if sink.Condition != nil {
		removed, _ = intercept([]component.Interceptor{sink.Condition}, b)
	}
	chooseColumns(sink, b)
	return removed
}

func chooseColumns(sink conf.Sink, b *event.Batch) {
	if sink.Output.Chosen && sink.Count == nil && b.Len() > 0 {
		b.Choose(sink.Output.Columns)
	}
}
