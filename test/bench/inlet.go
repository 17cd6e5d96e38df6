package main

import (
	"bufio"
	"context"
	"os"
	"time"

	"weblog-agent/test/services"
)

// An inlet is one way into the agent. It is timed alone, through the file channel to a null sink.
type inlet struct {
	source func(trial) string
	// encode gives the source's own form. Without it, the input is the plain log.
	encode encoder
	// send returns once the agent has read all of in. Without it, the agent fetches its input and ends.
	send  func(ctx context.Context, addr string, in *os.File) error
	piped bool // the input goes to standard input
}

func (i inlet) run(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{null: true}, b.sourceLines, 1)
	if err == nil && i.encode != nil {
		err = t.rewrite(i.encode) // beforehand, so that the sender takes little of the machine
	}
	if err != nil {
		return err
	}
	return b.alone(ctx, name, t, func(ctx context.Context, t trial) (services.Cost, error) {
		in, err := os.Open(t.in)
		if err != nil {
			return services.Cost{}, err
		}
		defer in.Close() //nolint:errcheck // only read
		config := i.source(t) + nullSink
		switch {
		case i.send != nil:
			return b.serve(ctx, t, config, func() (time.Time, error) {
				began := time.Now()
				return began, i.send(ctx, t.addr, in)
			})
		case i.piped:
			return b.runOnce(ctx, t, config, bufio.NewReader(in)) // anything but a file makes it a pipe
		}
		return b.runOnce(ctx, t, config, nil)
	})
}

func (b *bench) alone(ctx context.Context, name string, t trial, run func(context.Context, trial) (services.Cost, error)) error {
	cost, err := best(ctx, name, program{name: agentName, run: run}, t, b.runs)
	if err == nil {
		b.report.addSource(name, t.log.Lines, cost)
	}
	return err
}

// twoTiers has one agent tail a log and send it to another. The CPU time is that of both, the memory that of the larger.
func twoTiers(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{null: true}, b.sourceLines, 1)
	if err != nil {
		return err
	}
	return b.alone(ctx, name, t, func(ctx context.Context, t trial) (services.Cost, error) {
		var first services.Cost
		edge := t
		edge.dir = t.file("edge")
		cost, err := b.serve(ctx, t, listener(t, "avro")+nullSink, func() (began time.Time, err error) {
			if err := emptyDir(edge.dir); err != nil {
				return began, err
			}
			began = time.Now()
			first, err = b.runOnce(ctx, edge, tailSource(t)+block("sink", "avro", "out", list("addresses", t.addr)), nil)
			return began, err
		})
		cost.CPU, cost.PeakRSS = cost.CPU+first.CPU, max(cost.PeakRSS, first.PeakRSS)
		return cost, err
	})
}
