package cli

import (
	"errors"
	"fmt"
	"time"

	"weblog-agent/agent"
	"weblog-agent/internal/control"
)

type flushCommand struct {
	Sink string `arg:"" optional:"" help:"The default is every sink."`
	waiting
}

func (c flushCommand) Run(inv invocation) error {
	results, err := ask(inv, c.limit(), agent.FlushRoute, agent.Flush{Sink: c.Sink, Timeout: time.Duration(c.Timeout)})
	if errors.Is(err, control.ErrNotRunning) {
		return fmt.Errorf("%w; a run with --once delivers and publishes what is there", err)
	}
	errs := []error{err}
	for _, r := range results {
		switch {
		case r.Failure != "":
			errs = append(errs, fmt.Errorf("sink %s is not flushed, and keeps trying: %s", r.Sink, r.Failure))
		case r.Destination != "":
			errs = append(errs, inv.say("sink %s: all events so far are visible at %s", r.Sink, r.Destination))
		default:
			errs = append(errs, inv.say("sink %s: all events so far are delivered", r.Sink))
		}
	}
	return errors.Join(errs...)
}
