package main

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"weblog-agent/test/services"
)

// A race gives one load to the agent and to a yardstick.
type race struct {
	load      load
	yardstick program
	wall, cpu float64 // the targets, as multiples of the yardstick's speed; 0 is none
}

// A program is one contender.
type program struct {
	name       string
	once       bool // too slow to repeat
	unsuffixed bool // its files have no extension
	// run delivers all of the trial's input, and leaves nothing running.
	run func(context.Context, trial) (services.Cost, error)
	// checkJSON judges a row in the program's own JSON layout.
	checkJSON rowCheck
	// check, if set, judges an output that is not the trial's usual files.
	check func(context.Context, trial) error
}

func (r race) run(ctx context.Context, b *bench, name string) error {
	lines := b.lines
	if r.load.hdfs {
		lines = b.hdfsLines
	} else if r.load.sdk != nil {
		lines = b.sourceLines
	}
	t, err := b.newTrial(ctx, r.load, lines, 1)
	if err != nil {
		return err
	}
	agent := b.weblogAgent()
	if t.enrich {
		if agent.checkJSON, err = checkEnriched(); err != nil {
			return err
		}
	}
	return b.raceOn(ctx, name, r, agent, t)
}

func (b *bench) raceOn(ctx context.Context, name string, r race, agent program, t trial) error {
	// The yardstick goes second, so that it is not the one to meet cold servers.
	ours, theirs, err := b.both(ctx, name, t, agent, r.yardstick)
	if err == nil {
		b.report.addRace(name, r, t.log.Lines, ours, theirs)
	}
	return err
}

func (b *bench) both(ctx context.Context, job string, t trial, p, q program) (first, second services.Cost, err error) {
	if first, err = best(ctx, job, p, t, b.runs); err == nil {
		second, err = best(ctx, job, q, t, b.runs)
	}
	return first, second, err
}

// best returns the least wall time, the least CPU time and the most memory of
// several checked runs. It repeats because in a virtual machine a first run
// pays seconds for each gigabyte of page cache that it is first to touch; each
// later run gets the pages that deleting its forerunner's output just freed.
func best(ctx context.Context, job string, p program, t trial, runs int) (services.Cost, error) {
	if p.once {
		runs = 1
	}
	var result services.Cost
	for range runs {
		if err := t.reset(ctx); err != nil {
			return result, err
		}
		cost, err := p.run(ctx, t)
		if err != nil {
			return result, fmt.Errorf("%s: %w", p.name, err)
		}
		if err := t.check(ctx, p); err != nil {
			return result, err
		}
		log.Printf("%s: %s: %.2f s, %.2f s of CPU, %.0f MB", job, p.name, cost.Wall.Seconds(), cost.CPU.Seconds(), megabytes(cost))
		result = better(result, cost)
	}
	return result, nil
}

// better adds a run to the result so far, which is zero at first.
func better(sofar, run services.Cost) services.Cost {
	sofar = cmp.Or(sofar, run)
	return services.Cost{Wall: min(sofar.Wall, run.Wall), CPU: min(sofar.CPU, run.CPU), PeakRSS: max(sofar.PeakRSS, run.PeakRSS)}
}
