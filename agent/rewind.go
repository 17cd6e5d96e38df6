package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/journal"
)

var errCounts = errors.New("counts groups, and would count those events twice")

// rewind moves a sink's cursor back. Its marks stay, as they tell sources what not to read again.
func (d *delivery) rewind(m Mend) (Mended, error) {
	if d.Count != nil || d.saved.Groups != nil {
		return Mended{}, fmt.Errorf("sink %s %w. To count afresh, rewind its source; that command gives the steps", m.Name, errCounts)
	}
	from := d.hold.Move(journal.Position{}) // nothing is deleted while it looks
	defer func() { d.hold.Move(d.saved.Cursor) }()
	to, arrival, err := d.journal.Seek(from, m.Since)
	again := min(d.saved.Cursor.Events, d.journal.End().Events) - to.Events
	if err != nil || again <= 0 {
		return Mended{}, err
	}
	if m.Confirmed {
		next := d.saved.clone()
		for c := &next; c != nil; c = c.Prepared {
			c.Cursor, c.Again = to, max(c.Again, c.Cursor.Offset)
		}
		err = d.save(next)
	}
	return Mended{Events: again, Since: arrival, Oldest: to.Events == from.Events}, err
}

// marksID is what a source's batches and marks go by. A new one leaves it no position, in one write of the manifest.
func (e entry) marksID() string {
	if e.Rewinds == 0 {
		return e.ID
	}
	return fmt.Sprintf("%s/%d", e.ID, e.Rewinds)
}

// takes reports whether a sink is to get the batches with such a marksID.
func (d *delivery) takes(marksID string) bool {
	id, _, _ := strings.Cut(marksID, "/")
	return d.FromAll || d.reads[id]
}

// planRewind says what rewinding a source would repeat, and gives the step that does it, for while the source does not run.
func (a *Agent) planRewind(ctx context.Context, m Mend, state *manifest, e *entry, running bool) (plan Mended, apply func(context.Context) error, err error) {
	if plan, apply, err = a.planReading(ctx, m, state, e); err != nil {
		return plan, nil, err
	}
	var counting []conf.Sink
	for _, s := range a.now().config.Sinks {
		if slices.Contains(s.From, m.Name) {
			if plan.Sinks = append(plan.Sinks, s.Name); s.Count != nil {
				counting = append(counting, s)
			}
		}
	}
	return plan, apply, a.checkUncounted(state, counting, running)
}

// planReading is the source's part of a plan.
func (a *Agent) planReading(ctx context.Context, m Mend, state *manifest, e *entry) (plan Mended, apply func(context.Context) error, err error) {
	config := a.now().config
	source := named(config.Sources, m.Name)
	rewinder, shared := source.Source.(component.Rewinder)
	switch {
	case source.Source == nil || source.Kind != e.Kind:
		return plan, nil, fmt.Errorf("%s has no %s source %q", config.Path, e.Kind, m.Name)
	case shared:
		if plan.Events, err = rewinder.Rewind(ctx, state.identityOf(*e), m.Since, false); err == nil && plan.Events == 0 {
			err = fmt.Errorf("source %s has read no record from that time on that Kafka still has", m.Name)
		}
		return plan, func(ctx context.Context) error {
			_, err := rewinder.Rewind(ctx, state.identityOf(*e), m.Since, true)
			return err
		}, err
	case e.Kind != "tail" && e.Kind != "files":
		return plan, nil, fmt.Errorf("a %s source cannot read its events again; only tail, files and kafka can", e.Kind)
	case !m.Since.IsZero():
		return plan, nil, fmt.Errorf("a %s source can only go back to the start of its files; leave out --since", e.Kind)
	}
	return plan, func(context.Context) error {
		e.Rewinds++
		return a.saveManifest(state)
	}, nil
}

// checkUncounted refuses sinks that have had events, or are about to. One that runs keeps its counts even when its state is forgotten.
func (a *Agent) checkUncounted(state *manifest, sinks []conf.Sink, running bool) error {
	var first string
	var steps []string
	if running && len(sinks) > 0 {
		first, steps = sinks[0].Name, []string{"Stop the agent."}
	}
	for _, s := range sinks {
		if e := state.find(RoleSink, s.Name); e != nil {
			first, steps = cmp.Or(first, s.Name), append(steps, forgetCommand(a.now().config, *e))
		}
	}
	if first != "" {
		return fmt.Errorf("sink %s %w. To count afresh:\n  %s\n  Remove the rows that were written, as files and SQL tables add to them. Then rewind, and start the agent",
			first, errCounts, strings.Join(steps, "\n  "))
	}
	for _, s := range sinks {
		if behind := a.sinkBehindOn(state, s.Channel); behind != "" {
			return fmt.Errorf("sink %s %w: it would begin with those that sink %s has yet to deliver. Run the agent until that has none, then forget sink %[1]s again",
				s.Name, errCounts, behind)
		}
	}
	return nil
}

// sinkBehindOn names a sink for which a channel may still hold events.
func (a *Agent) sinkBehindOn(state *manifest, channel string) string {
	for _, e := range state.Entries {
		if e.Role == RoleSink && !e.Removed && state.nameOf(e.Channel) == channel {
			if counts, err := a.data.countsOf(e); err != nil || counts.Queued > 0 {
				return e.Name
			}
		}
	}
	return ""
}

// RewindStopped rewinds a source of a loaded config, which no agent is running.
func (a *Agent) RewindStopped(ctx context.Context, m Mend) (plan Mended, err error) {
	err = a.data.withEntry(RoleSource, m.Name, func(state *manifest, e *entry) error {
		var apply func(context.Context) error
		if plan, apply, err = a.planRewind(ctx, m, state, e, false); err != nil || !m.Confirmed {
			return err
		}
		return apply(ctx)
	})
	return plan, err
}

// rewindPatience bounds the wait for Kafka, during which no reload or stop is served.
const rewindPatience = 10 * time.Second

func (a *Agent) rewindSource(ctx context.Context, m Mend) (plan Mended, err error) {
	err = a.exclusively(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, rewindPatience+a.patience())
		defer cancel()
		state, err := a.data.existingManifest()
		if err != nil {
			return err
		}
		e, err := state.named(RoleSource, m.Name)
		if err != nil {
			return err
		}
		var apply func(context.Context) error
		if plan, apply, err = a.planRewind(ctx, m, state, e, true); err != nil || !m.Confirmed {
			return err
		}
		p := *a.now()
		old := named(p.intakes, m.Name)
		if a.options.Once || !old.task.running() {
			return errors.New("this run ends with its input; rewind after it")
		}
		if err := a.halt(&pipeline{intakes: []*intake{old}}, a.patience()); err != nil {
			return fatal{err}
		}
		before := *e
		if err = apply(ctx); err != nil {
			*e = before
		} else {
			old.Status.Log.Info("rewound on request, so events repeat")
		}
		p.intakes = slices.Clone(p.intakes)
		p.intakes[slices.Index(p.intakes, old)] = a.newIntake(state, p.config, old.Source, old.journal)
		a.pipeline.Store(&p)
		a.launch(&p)
		return err
	})
	return plan, err
}
