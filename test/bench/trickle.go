package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"weblog-agent/test/services"
)

const trickleSeconds = 5

// trickle shows what a line costs when it comes alone, and how long it takes to be in a finished file.
// Files close after a second, which is most of that delay.
func trickle(ctx context.Context, b *bench, name string) error {
	for _, rate := range []int{20, 200, 2000} {
		t, err := b.newTrial(ctx, load{}, rate*trickleSeconds, 1)
		if err != nil {
			return err
		}
		var delays []time.Duration
		cost, err := best(ctx, name, program{name: agentName, run: func(ctx context.Context, t trial) (cost services.Cost, err error) {
			cost, delays, err = b.follow(ctx, t, time.Second/time.Duration(rate))
			return cost, err
		}}, t, 1)
		if err != nil {
			return err
		}
		slices.Sort(delays)
		b.report.trickles = append(b.report.trickles, fmt.Sprintf("| %d | %.0f | %.1f | %.0f | %d | %d |",
			rate, 1e6*cost.CPU.Seconds()/float64(t.log.Lines), 100*cost.CPU.Seconds()/trickleSeconds, megabytes(cost),
			delays[len(delays)/2].Milliseconds(), delays[len(delays)-1].Milliseconds()))
	}
	return nil
}

// follow writes the input anew under a running agent, a line at each interval. The agent's start and stop are not in the cost.
func (b *bench) follow(ctx context.Context, t trial, interval time.Duration) (cost services.Cost, delays []time.Duration, err error) {
	in, err := os.Create(t.in)
	if err != nil {
		return cost, nil, err
	}
	defer in.Close() //nolint:errcheck // the output shows a lost write
	p, err := b.startAgent(t, agentConfig(t, t.path(), set("roll_interval", "1s")))
	if err != nil {
		return cost, nil, err
	}
	defer p.Kill()
	if _, err := p.AwaitLog(ctx, "running "); err != nil {
		return cost, nil, err
	}
	before, err := p.CPU()
	if err != nil {
		return cost, nil, err
	}

	type written struct {
		at  time.Time
		end int64 // the output has as many bytes once the line is visible
	}
	var lines []written
	var size int64
	began := time.Now()
	err = p.Await(ctx, "all lines to be published", pollInterval, func() (bool, error) {
		for len(lines) < min(t.log.Lines, int(time.Since(began)/interval)) {
			n, err := fmt.Fprintln(in, t.log.Line(len(lines)))
			if err != nil {
				return false, err
			}
			size += int64(n)
			lines = append(lines, written{time.Now(), size})
		}
		visible, err := visibleBytes(t.path())
		for len(delays) < len(lines) && lines[len(delays)].end <= visible {
			delays = append(delays, time.Since(lines[len(delays)].at))
		}
		return len(delays) == t.log.Lines, err
	})
	after, cpuErr := p.CPU()
	peak, peakErr := p.PeakRSS()
	cost = services.Cost{Wall: time.Since(began), CPU: after - before, PeakRSS: peak}
	return cost, delays, cmp.Or(err, cpuErr, peakErr, p.Stop(ctx), p.Wait())
}
