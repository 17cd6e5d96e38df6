package agent

import (
	"context"
	"math/rand/v2"
	"time"

	"weblog-agent/internal/status"
)

// phases are the steps by which a run ends.
type phases struct {
	stop  context.Context // sources end, and nothing is tried more than once again
	hurry context.Context // sinks stop reading the channel, and publish what they have
	abort context.Context // everything ends
}

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// retry calls try until it succeeds, or fails after the stop. The failure stands on the board under key.
func (p phases) retry(board *status.Board, key string, try func() error) error {
	for wait := firstBackoff; ; wait = min(2*wait, maxBackoff) {
		last, began := p.stop.Err() != nil, time.Now()
		err := try()
		switch {
		case err == nil:
			board.Clear(key)
			return nil
		case p.abort.Err() != nil:
			if !board.Failing(key) {
				board.Failf(key, "the stop did not wait for it to finish: %v", err)
			}
			return err
		}
		if board.Failf(key, "%v", err); last {
			return err
		}
		if time.Since(began) > time.Minute {
			wait = firstBackoff
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-p.stop.Done():
		}
	}
}

// poll waits for what nothing announces.
func poll(ctx context.Context, ready func() bool) error {
	for wait := time.Millisecond; !ready(); wait = min(2*wait, tick/4) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
