package avro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"weblog-agent/internal/status"
)

const (
	// A collector that went silent in mid-call may have the events. Sending them to
	// another would repeat them, so it gets this long to come back first.
	doubtPatience = 10 * time.Second
	// A collector that failed is tried last for this long.
	restTime = 30 * time.Second
)

// group chooses the collector for each call.
type group struct {
	collectors []*collector
	balance    bool
	status     *status.Board

	doubted   *collector
	doubtedAt time.Time
	done      int64 // events of the current call that have been acknowledged
}

// order lists the collectors to try for a call.
func (g *group) order(number int64) []*collector {
	if g.doubted != nil && time.Since(g.doubtedAt) < doubtPatience {
		return []*collector{g.doubted}
	}
	first := 0
	if g.balance {
		first = int(number % int64(len(g.collectors)))
	}
	var fresh, resting []*collector
	for _, c := range slices.Concat(g.collectors[first:], g.collectors[:first]) {
		if time.Since(c.failedAt) < restTime {
			resting = append(resting, c)
		} else {
			fresh = append(fresh, c)
		}
	}
	return append(fresh, resting...)
}

func (g *group) send(ctx context.Context, whole call) error {
	var errs []error
	for _, c := range g.order(whole.number) {
		_, rest := whole.cut(g.done)
		acknowledged, err := c.send(ctx, rest)
		if g.done += acknowledged; err == nil {
			g.done, g.doubted, c.failedAt = 0, nil, time.Time{}
			g.status.Clear(c.address)
			return nil
		}
		c.failedAt, errs = time.Now(), append(errs, fmt.Errorf("%s: %w", c.address, err))
		if len(g.collectors) > 1 && ctx.Err() == nil {
			g.status.Warnf(c.address, "collector %s is failing: %v", c.address, err)
		}
		if errors.Is(err, errNoAnswer) && g.doubted != c {
			g.doubted, g.doubtedAt = c, time.Now()
			break
		}
	}
	return errors.Join(errs...)
}

func (g *group) close() error {
	for _, c := range g.collectors {
		c.disconnect()
	}
	return nil
}
