package kafka

import (
	"context"
	"errors"
	"sync"
)

// turns lets the group's callbacks interrupt the loop, so that a full channel never holds up a rebalance.
type turns struct {
	queue, turn sync.Mutex
	cancel      context.CancelFunc // of the loop's turn
}

func (t *turns) take(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.queue.Lock()
	t.turn.Lock()
	defer t.turn.Unlock()
	t.cancel = cancel
	t.queue.Unlock()
	if err := step(ctx); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (t *turns) interrupt() (done func()) {
	t.queue.Lock()
	defer t.queue.Unlock()
	if t.cancel != nil {
		t.cancel()
	}
	t.turn.Lock()
	return t.turn.Unlock
}
