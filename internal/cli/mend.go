package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"weblog-agent/agent"
	"weblog-agent/internal/control"
	"weblog-agent/internal/disk"
)

var errUnconfirmed = errors.New("Nothing has changed: add --yes to do it") //nolint:staticcheck // it follows a sentence

// mend has the running agent make a change, or with none makes it in data_dir.
func (w waiting) mend(inv invocation, m agent.Mend) (done agent.Mended, running bool, err error) {
	dir, err := inv.dataDir()
	if err != nil {
		return done, false, err
	}
	ctx, cancel := answerWithin(w.limit())
	defer cancel()
	m.Timeout = time.Duration(w.Timeout)
	if done, err = agent.MendRoute.Call(ctx, dir, m); !errors.Is(err, control.ErrNotRunning) {
		return done, true, err
	}
	done, err = mendStopped(ctx, inv, dir, m)
	return done, false, err
}

func mendStopped(ctx context.Context, inv invocation, dir string, m agent.Mend) (agent.Mended, error) {
	if m.Role == agent.RoleSink { // which needs no config
		if err := becomeOwner(dir); err != nil {
			return agent.Mended{}, err
		}
		return agent.MendStopped(disk.OS{}, dir, m)
	}
	a, err := inv.load(agent.Options{})
	if err = cmp.Or(err, becomeOwner(dir)); err != nil {
		return agent.Mended{}, err
	}
	return a.RewindStopped(ctx, m)
}

type rewindCommand struct {
	Role  agent.Role `arg:"" enum:"source,sink" help:"source or sink."`
	Name  string     `arg:"" help:"Its name."`
	Since moment     `placeholder:"TIME" help:"Go back only so far: 2026-05-01T22:00:00Z, or 90m for that long ago. For a sink this is when the agent took an event; for a kafka source, a record's timestamp."`
	Yes   bool       `help:"Do it. Without this, the command only says what would repeat."`
	waiting
}

type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) (err error) {
	if ago, err := time.ParseDuration(string(text)); err == nil && ago > 0 {
		m.Time = time.Now().Add(-ago)
	} else if m.Time, err = time.Parse(time.RFC3339, string(text)); err != nil {
		return fmt.Errorf("%q is not a time. Write one with its zone, such as 2026-05-01T22:00:00Z, or how long ago, such as 90m", text)
	}
	if m.After(time.Now()) {
		return fmt.Errorf("%s is in the future", text)
	}
	return nil
}

func (c rewindCommand) Run(inv invocation) error {
	done, running, err := c.mend(inv, agent.Mend{Verb: agent.Rewind, Role: c.Role, Name: c.Name, Since: c.Since.Time, Confirmed: c.Yes})
	if err != nil {
		return err
	}
	var repeats string
	switch sinks := strings.Join(done.Sinks, ", "); {
	case c.Role == agent.RoleSink && done.Events == 0:
		return fmt.Errorf("the channel holds nothing that sink %s has had from that time on, as it deletes what all sinks have; a source can be rewound instead", c.Name)
	case c.Role == agent.RoleSink:
		repeats = fmt.Sprintf("sink %s gets %s again, the first of them taken at %s, and repeats those that it had delivered",
			c.Name, count(done.Events, "event"), done.Since.UTC().Format(time.RFC3339))
		if done.Oldest {
			repeats += " (the channel holds none that is older)"
		}
	case done.Events > 0:
		repeats = fmt.Sprintf("source %s reads about %s again, and they repeat in: %s", c.Name, count(done.Events, "record"), sinks)
	default:
		repeats = fmt.Sprintf("source %s reads again, from the start, all that its paths match now, and those events repeat in: %s", c.Name, sinks)
	}
	switch {
	case !c.Yes:
		return fmt.Errorf("with this, %s. %w", repeats, errUnconfirmed)
	case running:
		return inv.say("Rewound: %s.", repeats)
	}
	return inv.say("Rewound: at the next start, %s.", repeats)
}
