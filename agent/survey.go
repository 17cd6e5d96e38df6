package agent

import (
	"slices"

	"weblog-agent/conf"
	"weblog-agent/internal/event"
	"weblog-agent/internal/journal"
)

// survey is how far the sinks of a channel have checkpointed, with those that are only now leaving the config.
type survey struct {
	slowest, furthest journal.Position
	lowest            event.Marks
	removed           map[string]checkpoint // of the sinks that left earlier, by folder
}

func (d dataDir) survey(m *manifest, channel string, config *conf.Config, load checkpoints) survey {
	s, wanted := survey{removed: map[string]checkpoint{}}, wantedBy(config)
	var present, returning []checkpoint
	for _, e := range slices.Concat(m.Entries, m.Forgotten) {
		if e.Role != RoleSink || e.Channel != channel {
			continue
		}
		switch c, _ := load(e); { // a sink that needs its checkpoint reports a failure
		case c == nil:
		case !e.Removed:
			present = append(present, *c)
		case wanted.find(e.Role, e.Name) != nil:
			returning = append(returning, *c)
		default:
			s.removed[d.dirOf(e)] = *c
		}
	}
	if present == nil {
		present = returning
	}
	var reached []event.Marks
	for i, c := range present {
		if i == 0 || c.Cursor.Offset < s.slowest.Offset {
			s.slowest = c.Cursor
		}
		if c.Cursor.Offset > s.furthest.Offset {
			s.furthest = c.Cursor
		}
		if reached = append(reached, c.Marks.Marks); c.Prepared != nil { // if it committed, its streams must keep their ids
			reached = append(reached, c.Prepared.Marks.Marks)
		}
	}
	s.lowest = event.Lowest(reached)
	return s
}

// oldestIn is where a new sink starts.
func (s survey) oldestIn(j *journal.Journal) checkpoint {
	first := checkpoint{Cursor: j.Start(), Marks: storedMarks{s.lowest}}
	if s.slowest.Offset > first.Cursor.Offset {
		first.Cursor = s.slowest
	}
	return first
}
