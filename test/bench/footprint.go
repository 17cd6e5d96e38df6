package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"weblog-agent/test/services"
)

// tenfold shows whether memory grows with the input.
func tenfold(ctx context.Context, b *bench, name string) error {
	for _, l := range []load{{}, {json: true}} {
		t, err := b.newTrial(ctx, l, 10*b.lines, 1)
		if err != nil {
			return err
		}
		cost, err := best(ctx, name, b.weblogAgent(), t, 1)
		if err != nil {
			return err
		}
		b.report.addMemory(name, fmt.Sprintf("%d lines to %s files", t.log.Lines, t.extension()), l, cost)
	}
	return nil
}

// backlog shows whether memory grows with the queue, on the way in or out.
func backlog(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{hdfs: true}, b.backlogLines, 1)
	if err != nil {
		return err
	}
	closed, err := services.FreeAddr()
	if err != nil {
		return err
	}
	unreachable := agentConfig(t, "hdfs://"+closed+hdfsRoot, "")
	filling, err := b.queueAndCrash(ctx, t, unreachable)
	if err != nil {
		return err
	}
	if err := b.timeStart(ctx, name, t, unreachable, "after kill -9, with that backlog", 1000); err != nil {
		return err
	}
	// With the input gone, the check passes only if all of it was queued.
	if err := os.Truncate(t.in, 0); err != nil {
		return err
	}
	draining, err := b.weblogAgent().run(ctx, t)
	if err != nil {
		return err
	}
	if err := t.check(ctx, b.weblogAgent()); err != nil {
		return err
	}
	b.report.addMemory(name, fmt.Sprintf("queueing %d events while HDFS is down", t.log.Lines), t.load, filling)
	b.report.addMemory(name, "delivering them after kill -9", t.load, draining)
	return nil
}

func (b *bench) queueAndCrash(ctx context.Context, t trial, config string) (services.Cost, error) {
	p, err := b.startAgent(t, config)
	if err != nil {
		return services.Cost{}, err
	}
	defer p.Kill()
	return untilQuiet(ctx, p, time.Now(), filepath.Join(t.dir, agentDataDir, "channels"), 5*time.Second)
}

// idle shows what it costs to follow files that do not change.
func idle(ctx context.Context, b *bench, name string) error {
	const linesPerFile = 20
	for _, files := range []int{1, b.idleFiles} {
		t, err := b.newTrial(ctx, load{}, linesPerFile*files, files)
		if err != nil {
			return err
		}
		percent, err := b.idleCPU(ctx, t)
		if err != nil {
			return err
		}
		if err := t.check(ctx, b.weblogAgent()); err != nil {
			return err
		}
		b.report.addFootprint(name, fmt.Sprintf("CPU over %s, files followed: %d", b.idle, files), percent, idleTarget, "% of a core")
		if err := b.timeStart(ctx, name, t, agentConfig(t, t.path(), ""), fmt.Sprint("files followed: ", files), 100); err != nil {
			return err
		}
	}
	return nil
}

// idleCPU returns the percentage of one core that the agent uses once it has published everything.
func (b *bench) idleCPU(ctx context.Context, t trial) (float64, error) {
	input, err := visibleBytes(filepath.Dir(t.in))
	if err != nil {
		return 0, err
	}
	p, err := b.startAgent(t, agentConfig(t, t.path(), `roll_interval = "1s"`))
	if err != nil {
		return 0, err
	}
	defer p.Kill()
	if err := p.Await(ctx, "all lines to be published", 100*time.Millisecond, func() (bool, error) {
		output, err := visibleBytes(t.out.root())
		return output >= input, err
	}); err != nil {
		return 0, err
	}

	before, err := p.CPU()
	if err != nil {
		return 0, err
	}
	select {
	case <-time.After(b.idle):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	after, err := p.CPU()
	return 100 * (after - before).Seconds() / b.idle.Seconds(), errors.Join(err, p.Stop(ctx), p.Wait())
}
