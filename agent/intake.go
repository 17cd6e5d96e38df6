package agent

import (
	"context"
	"errors"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/journal"
	"weblog-agent/internal/ordered"
)

// Names of the counts that every source has.
const (
	CountEvents = "events"
	CountBytes  = "bytes"
	// CountFiltered is of events that the source's interceptors removed.
	CountFiltered = "events filtered out"
)

// intake carries a source's batches through its interceptors into its channel.
type intake struct {
	conf.Source
	id       string
	journal  *journal.Journal
	readers  func() []*delivery // of that journal
	task     *task              // only for the goroutine of Run
	pusher   *pusher
	unparsed unparsed
	taps     taps
	offer    component.Intake // what is the same in every run of the source
}

func (in *intake) run(p phases) {
	in.pusher = &pusher{in: in, writer: in.journal.NewWriter()}
	in.offer.Grace = p.hurry
	var err error
	_ = p.retry(in.Status, component.RunKey, func() error {
		if err == nil || p.stop.Err() == nil { // a run that ends at once would seem to have cured the failure
			err = in.attempt(p.stop)
		}
		return err
	})
}

// attempt runs the source from the marks that the channel has.
func (in *intake) attempt(stop context.Context) error {
	w := in.journal.NewWriter()
	ctx, cancel := context.WithCancel(stop)
	defer cancel()
	// Only a source that emits depends on the epoch. One that pushes keeps its connections.
	var unwatch func() bool

	var marks []event.Mark
	for key, m := range in.journal.Marks() {
		if key.Source == in.id {
			marks = append(marks, m)
		}
	}
	ring := ordered.New(ordered.Width(), func() *event.Batch { return &event.Batch{} }, in.intercept)
	barrier := &barrier{journal: in.journal, writer: w, deliveries: in.readers}
	var runErr error
	go func() {
		defer ring.Close()
		offer := in.offer
		offer.Marks, offer.Free, offer.Push, offer.Sync = marks, ring.Free, in.pusher.push, barrier.sync
		offer.Emit = func(b *event.Batch) {
			barrier.inFlight.Add(1)
			submit(ring, b, b)
		}
		runErr = in.Source.Source.Run(ctx, offer)
	}()

	var err error
	for b := range ring.Done {
		// After one failure nothing more is appended, or a later mark would cover the gap.
		if err == nil && (b.Len() > 0 || b.Mark.Stream != 0) {
			if unwatch == nil {
				unwatch = context.AfterFunc(w.Epoch, cancel)
			}
			if err = w.Append(ctx, b); err != nil {
				cancel()
			} else {
				in.count(b)
			}
		}
		if err == nil {
			barrier.inFlight.Add(-1)
		}
		b.Reset()
		ring.Recycle(b)
	}
	if unwatch == nil {
		return runErr
	}
	unwatch()
	if errors.Is(err, context.Canceled) || w.Epoch.Err() != nil {
		err = nil // the stop, or a failure that Sync names
	}
	return errors.Join(runErr, err, w.Sync())
}

func (in *intake) intercept(b *event.Batch) {
	b.Source, b.Arrival = in.id, event.At(time.Now())
	b.Identify()
	removed, parsed := intercept(in.Interceptors, b)
	if in.noteUnparsed(b, parsed); removed > 0 {
		in.Status.Add(CountFiltered, removed)
	}
	if b.Compact(); b.Len() == 0 { // only its mark is of use, and anonymize has not seen its text
		b.Data, b.Columns = b.Data[:0], b.Columns[:0]
	}
}

// submit lets a batch that a long line has grown travel alone, which bounds memory.
func submit[T comparable](ring *ordered.Ring[T], item T, b *event.Batch) {
	if b.Oversized() {
		ring.SubmitAlone(item)
	} else {
		ring.Submit(item)
	}
}

func intercept(interceptors []component.Interceptor, b *event.Batch) (removed int64, parsed census) {
	before, parsed := b.Len(), censusOf(b)
	for _, i := range interceptors {
		if b.Len() > 0 {
			i.Intercept(b)
			parsed.update(b)
		}
	}
	return int64(before - b.Len()), parsed
}

func (in *intake) count(b *event.Batch) {
	in.taps.offer(b)
	in.Status.Add(CountEvents, int64(b.Len()))
	in.Status.Add(CountBytes, int64(b.Size()))
	in.Status.Clear(component.RunKey)
}
