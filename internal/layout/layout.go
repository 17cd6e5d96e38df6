// Package layout reads what the pattern layouts of log4j 1, log4j 2 and logback print.
package layout

import (
	"slices"
	"time"

	"weblog-agent/internal/event"
)

// The fields of a Java logging event, however it arrives.
var (
	Time      = event.Field{Name: event.TimeField, Type: event.Time}
	Level     = event.Field{Name: "level"}
	Logger    = event.Field{Name: "logger"}
	Thread    = event.Field{Name: "thread"}
	Message   = event.Field{Name: "message"}
	Exception = event.Field{Name: "exception", Sparse: true}
	Fault     = event.Field{Name: event.ParseErrorField, Sparse: true}
)

// maxFields lets a scanner keep its values in an array.
const maxFields = 64

// Layout is a compiled pattern. It is safe for concurrent use.
type Layout struct {
	// Fields lists what Parse sets. Time is the first and Fault the last.
	Fields []event.Field

	steps    []step
	zone     *time.Location
	opening  int  // steps that tell an event's first line from any other
	breaks   int  // line ends within the pattern
	inPlace  bool // the stack trace is among the steps, not after them
	lossless bool

	message, exception int // indexes of Fields; message is -1 if there is none
}

// Parse sets the fields of every event of a batch, as spans of its body. An earlier parse_error stays.
func (l *Layout) Parse(b *event.Batch) {
	var columns [maxFields][]event.Value
	last := len(l.Fields) - 1
	times := b.Edit(Time)
	for i, f := range l.Fields[:last] {
		columns[i] = b.Set(f)
	}
	faults := b.Edit(Fault)
	s := scanner{Layout: l, steps: l.steps}
	stored := map[string]event.Value{}
	for row, body := range b.Bodies {
		near := times[row]
		if near == event.Null {
			near = b.Arrival
		}
		s.base, _ = body.Bounds()
		if fault := s.scan(b.Text(body), near); fault != "" && faults[row] == event.Null {
			if _, known := stored[fault]; !known {
				stored[fault] = event.Store(b, fault)
			}
			faults[row] = stored[fault]
		}
		if s.values[0] == event.Null {
			s.values[0] = times[row]
		}
		for i := range last {
			columns[i][row] = s.values[i]
		}
	}
	b.Parsed = l.lossless
}

// Starts reports whether a line begins as the pattern does, up to its time or else its message.
// It is false of every line if the pattern begins with the message.
func (l *Layout) Starts(line []byte) bool {
	s := scanner{Layout: l, steps: l.steps[:l.opening], prefix: true}
	return l.opening > 0 && s.matches(line)
}

// slot gives a field its index, or -1 if an earlier conversion has it.
func (l *Layout) slot(f event.Field) int {
	if l.index(f) >= 0 {
		l.lossless = false
		return -1
	}
	l.Fields = append(l.Fields, f)
	return len(l.Fields) - 1
}

func (l *Layout) index(f event.Field) int {
	return slices.IndexFunc(l.Fields, func(have event.Field) bool { return have.Name == f.Name })
}
