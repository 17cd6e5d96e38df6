package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/count"
	"weblog-agent/internal/event"
)

// A sink that counts has a counter between its feed and itself, and gets rows only within a commit.
//
// A row that the sink refuses is a dead letter, and counts as one event. To replay it, pass it with its fields
// and their types through d.newWriter, as for any letter: the counter tells it from an event, and offers it again.

// LostPartial is a reason in Counts.Lost.
const LostPartial = "not counted, as other agents read part of the topic"

const (
	partialKey    = "partial"
	partialAdvice = "other agents in the Kafka source's group have read some of the records, so totals made here would be partial, and none are written any more. " +
		"Count into sql or files without having, where the agents' shares add up; or re-key: have each agent write its events to another topic, " +
		"and one agent, in a group of its own, count that (docs/counting.md). To begin again from zero, use weblog-agent state forget"

	// watchedInterval keeps totals and charts live, as they show the last checkpoint.
	watchedInterval = 700 * time.Millisecond
)

func newCounter(s conf.Sink) *count.Counter {
	if s.Count == nil {
		return nil
	}
	tellWindow(s)
	var way component.Counting
	if taker, ok := s.Sink.(component.CountTaker); ok {
		way = taker.Counting()
	}
	return count.New(s.Count, way)
}

func tellWindow(s conf.Sink) {
	if taker, ok := s.Sink.(component.WindowTaker); ok && s.Count != nil {
		taker.SetWindow(s.Count.Window)
	}
}

func (d *delivery) newWriter() component.Writer {
	if d.counter != nil {
		return d.counter.NewWriter()
	}
	return d.sink.NewWriter()
}

func (d *delivery) openCounter() error {
	if err := d.saved.Groups.Fits(d.Count); err != nil {
		return fmt.Errorf("%w; restore those settings, or give up the sink's state with weblog-agent state forget", err)
	}
	d.now.Groups, d.rowWriter = nil, nil
	if d.counter == nil {
		return nil
	}
	if err := d.counter.Open(d.fs, d.dir, d.saved.Groups); err != nil {
		return err
	}
	if d.counter.GivenUp() {
		d.Status.Failf(partialKey, partialAdvice)
	}
	return nil
}

// dropPartial empties a batch that would make totals look whole when they are not.
func (d *delivery) dropPartial(b *event.Batch) {
	if d.counter == nil || !d.counter.Whole() {
		return
	}
	shared := func(source component.Source) bool {
		sharer, ok := source.(component.Sharer)
		return ok && sharer.Shared(b.Mark)
	}
	if !d.counter.GivenUp() && d.takes(b.Source) && slices.ContainsFunc(d.Upstream, shared) {
		d.counter.GiveUp()
		d.Status.Failf(partialKey, partialAdvice)
	}
	if d.counter.GivenUp() {
		add(&d.now.Counts.Lost, LostPartial, int64(b.Len()))
		b.DropFirst(b.Len())
	}
}

// prepareCounter hands the sink the rows that are due.
func (d *delivery) prepareCounter(ctx context.Context, flush bool) (err error) {
	if d.counter == nil {
		return nil
	}
	d.now.Groups, err = d.counter.Prepare(time.Now(), flush, d.now.Cursor == d.journal.End(), func(b *event.Batch) error {
		if d.rowWriter == nil || b.Oversized() {
			d.rowWriter = d.sink.NewWriter()
		}
		d.rowWriter.Encode(b)
		if err := d.rowWriter.Write(ctx, b); err != nil {
			return err
		}
		d.noteVerdicts(b)
		return nil
	})
	return err
}

// finish is the last commit. A sink that has no room for all rows gets them as its files leave.
func (d *delivery) finish(p phases) error {
	for {
		if err := d.commit(p.abort, true); err != nil || d.counter == nil || !d.counter.Owes() || p.stop.Err() != nil && d.Status.Failing(shipKey) {
			return err
		}
		select {
		case <-d.shipped:
		case <-time.After(tick):
		case <-p.hurry.Done():
			return nil
		}
	}
}
