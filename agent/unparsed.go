package agent

import (
	"slices"
	"sync"
	"sync/atomic"

	"weblog-agent/internal/event"
)

const (
	mostKey      = "most " + NoteUnparsed
	mostUnparsed = "most lines do not parse, so the format or pattern in the config is probably not that of the log. "
	// No line is shown, as anonymize may not have seen it.
	mostFiltered = mostUnparsed + "They are then filtered out; one has the parse_error: %.200s"
	oneIs        = "; one is (%.200s): %.200s"
)

// census is how many of a batch's lines did not parse, and why the first did not.
type census struct {
	lines, failed, first int
	why                  string
}

func censusOf(b *event.Batch) census {
	c, faults := census{lines: b.Len()}, b.Column(event.ParseErrorField)
	if faults.Type != event.String || faults.Empty() {
		return c
	}
	for row := range b.Len() {
		if fault := faults.At(row); fault != event.Null {
			if c.failed++; c.failed == 1 {
				c.first, c.why = row, string(b.Text(fault))
			}
		}
	}
	return c
}

// update follows a batch through interceptors, up to one that removes lines after some have failed.
func (c *census) update(b *event.Batch) {
	if c.failed == 0 || b.Len() == c.lines {
		*c = censusOf(b)
	}
}

// unparsed follows the recent lines of each source. Its warnings stand, so each is logged once.
type unparsed struct {
	saidMost atomic.Bool

	mu       sync.Mutex
	bySource map[string]census
}

// mostFail adds a batch, and reports whether more than half of those lines have failed.
func (u *unparsed) mostFail(source string, c census) bool {
	const recent, fewest = 1000, 3
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.bySource == nil {
		u.bySource = map[string]census{}
	}
	sum := u.bySource[source]
	sum.lines, sum.failed = sum.lines+c.lines, sum.failed+c.failed
	most := c.failed > 0 && sum.failed >= fewest && 2*sum.failed > sum.lines
	for sum.lines > recent {
		sum.lines, sum.failed = sum.lines/2, sum.failed/2
	}
	u.bySource[source] = sum
	return most
}

// noteUnparsed leaves it to the sinks, unless a filter keeps the lines from them.
func (in *intake) noteUnparsed(b *event.Batch, parsed census) {
	if len(in.Interceptors) > 0 && in.unparsed.mostFail(b.Source, parsed) && censusOf(b).failed == 0 {
		in.Status.Warnf(mostKey, mostFiltered, parsed.why)
	}
}

// noteUnparsed takes a batch as it is to be written, and its census from before any filter.
func (d *delivery) noteUnparsed(b *event.Batch, parsed census) {
	left := censusOf(b)
	b.Tally(NoteUnparsed, left.failed)
	fate := fateOfUnparsed(d.Output, left.failed > 0 && string(b.Body(left.first)) == "-")
	switch {
	case d.unparsed.mostFail(b.Source, parsed):
		d.unparsed.saidMost.Store(true)
		if left.failed == 0 {
			d.Status.Warnf(mostKey, mostFiltered, parsed.why)
		} else {
			d.Status.Warnf(mostKey, mostUnparsed+"They "+fate+oneIs, left.why, b.Body(left.first))
		}
	case left.failed > 0 && !d.unparsed.saidMost.Load():
		d.Status.Warnf(NoteUnparsed, "lines that do not parse "+fate+oneIs, left.why, b.Body(left.first))
	}
}

func fateOfUnparsed(o event.Output, withheld bool) string {
	switch {
	case o.Groups != nil:
		return "are counted, with null for the fields that they lack"
	case withheld:
		return "are delivered without their text, which may hold what an interceptor is to hide"
	case !o.Chosen:
		return "are delivered with their text and parse_error"
	case slices.ContainsFunc(o.Columns, func(c event.Choice) bool { return c.From == event.BodyField }):
		return "are delivered with their text, and null for the fields that they lack"
	}
	return "are delivered with null for the fields that they lack, and without their text, as columns has no body"
}
