package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"weblog-agent/agent"
	"weblog-agent/test/services"
)

// tapCost sets the parse job against itself with a tap at its sink that nobody reads. That does all that
// an agent with no tap does for taps, and more, so it bounds the cost of both.
func tapCost(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{json: true}, b.lines, 1)
	if err != nil {
		return err
	}
	tapped := b.weblogAgent()
	tapped.name += " with an idle tap"
	tapped.run = func(ctx context.Context, t trial) (services.Cost, error) {
		running, ended := context.WithCancel(ctx)
		var tapper sync.WaitGroup
		attached := false
		tapper.Go(func() { attached = idleTap(running, t.file(agentDataDir)) })
		cost, err := b.weblogAgent().run(ctx, t)
		ended()
		if tapper.Wait(); err == nil && !attached {
			err = fmt.Errorf("%d lines were delivered before the tap saw one", t.log.Lines)
		}
		return cost, err
	}
	with, without, err := b.both(ctx, name, t, tapped, b.weblogAgent())
	if err == nil {
		b.report.addFootprint(name, "CPU that an idle tap adds to the parse job", percentMore(with.CPU, without.CPU), 2, "%")
	}
	return err
}

// idleTap reads up to the first events, and no more.
func idleTap(ctx context.Context, dataDir string) (attached bool) {
	for ; !attached && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		_ = agent.TapRoute.Stream(ctx, dataDir, "out", func(t agent.Tapped) error { // it fails until the agent has started
			if attached = t.Stored != nil; attached {
				<-ctx.Done()
			}
			return ctx.Err()
		})
	}
	return attached
}
