package agent

import (
	"context"
	"sync/atomic"

	"weblog-agent/internal/journal"
)

// barrier implements component.Intake.Sync for one run of a source.
type barrier struct {
	journal    *journal.Journal
	writer     *journal.Writer
	deliveries func() []*delivery
	inFlight   atomic.Int64 // batches emitted and not appended
}

func (b *barrier) sync(ctx context.Context) error {
	if err := poll(ctx, func() bool { return b.inFlight.Load() == 0 }); err != nil {
		return err
	}
	if err := b.writer.Sync(); err != nil || !b.journal.Volatile {
		return err
	}
	end := b.journal.End()
	return poll(ctx, func() bool {
		all := true
		for _, d := range b.deliveries() {
			d.mu.Lock()
			behind := d.reachedAt.Offset < end.Offset
			d.mu.Unlock()
			if behind {
				all = false
				d.urged.Store(true)
				nudge(d.shipped)
			}
		}
		return all
	})
}
