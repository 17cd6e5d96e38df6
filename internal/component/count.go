package component

import (
	"time"

	"weblog-agent/internal/event"
)

// CountTaker is a sink that says how it takes counts. Any other gets, at each checkpoint, what was added to each group.
type CountTaker interface {
	Counting() Counting
}

// Counting is a way to take counts.
type Counting struct {
	// Totals is for a sink where a group's row replaces the one before.
	Totals bool
	// Private means that no other agent writes there, so a total of this agent's share misleads nobody.
	Private bool
	// Gather is how long additions may wait, so that a group gets few rows. A sink that gives ErrBusy must set it.
	Gather time.Duration
}

// WindowTaker is a sink that adds to rows of earlier runs, and so must not mix windows of two lengths.
type WindowTaker interface {
	// SetWindow comes before Open or Probe, if the sink counts. Running totals have 0.
	SetWindow(time.Duration)
}

// Sharer is a source whose input other agents may take part of.
type Sharer interface {
	// Shared reports a mark of its own from a time when they did.
	Shared(m event.Mark) bool
}
