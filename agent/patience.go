package agent

import (
	"context"
	"slices"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/journal"
)

// bearWithFailures returns before the stop if something keeps failing and no event moves.
func (a *Agent) bearWithFailures(stop context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	last, since := int64(-1), time.Now()
	for time.Since(since) < a.options.Patience {
		select {
		case <-stop.Done():
			return
		case <-ticker.C:
		}
		if moved := a.now().moved(); moved != last || !a.now().failing() {
			last, since = moved, time.Now()
		}
	}
	a.options.Log.Error("giving up after " + a.options.Patience.String() + " without progress; the next run goes on from here")
}

// moved grows as events are taken and delivered.
func (p *pipeline) moved() (n int64) {
	for _, d := range p.deliveries {
		total, _ := d.counts()
		n += d.journal.End().Events + total.Delivered
	}
	return n
}

// failing does not count a catalog's failure or a full channel while files are still being uploaded.
func (p *pipeline) failing() bool {
	anySink := func(key string) bool {
		return slices.ContainsFunc(p.deliveries, func(d *delivery) bool { return d.Status.Failing(key) })
	}
	switch {
	case anySink(deliverKey), anySink(shipKey):
		return true
	case slices.ContainsFunc(p.intakes, func(in *intake) bool { return in.Status.Failing(component.RunKey) }):
		return true
	case slices.ContainsFunc(p.deliveries, func(d *delivery) bool { return d.spooler != nil && d.spooler.Shipping() }):
		return false
	}
	return anySink(registerKey) || slices.ContainsFunc(p.channels, func(c *channel) bool { return c.Status.Failing(journal.FullKey) })
}
