package rolling

import (
	"context"
	"sync"
	"time"
)

// encoding is shared by all sinks. A file takes tens of megabytes while it is encoded, and at a stop or on the hour all close at once.
var encoding = make(turns, uploads)

// A turn also ends by time, so that a stalled store holds up no other for long.
const longestTurn = 5 * time.Second

// turns has an element for each turn that is taken.
type turns chan struct{}

func (t turns) take(ctx context.Context, work func() error) error {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	end := sync.OnceFunc(func() { <-t })
	defer end()
	defer time.AfterFunc(longestTurn, end).Stop()
	return work()
}
