// Package event defines the batch, the unit that moves through the agent.
package event

import (
	"slices"
	"strconv"
	"time"
)

// Fields that the agent itself gives a meaning.
const (
	BodyField       = "body"
	TimeField       = "time"
	ParseErrorField = "parse_error"
)

// Usual is the size of a full batch. One long line can make a batch far larger.
const Usual = 512 << 10

// MaxEvents bounds what a batch of very short lines grows to when it is parsed.
const MaxEvents = 4096

// Batch is a run of events from one stream. Its buffers are reused, so nothing
// in it may be kept after it is handed on.
type Batch struct {
	Source  string // id of the source's state
	Mark    Mark   // where the source resumes after this batch
	Arrival Value  // when the agent read it
	Parsed  bool   // the columns say all that a body says, unless parse_error is set
	Header  string // the #Fields line in force in the stream, if the source follows those

	Data    []byte  // what bodies and string values point into
	Bodies  []Value // one span for each event
	Ends    []int64 // stream offset just past each event
	Columns []Column

	// A sink's verdicts on the batch. The channel does not store them.
	Rejected []Rejection
	Tallies  []Tally

	Chosen   bool // Choose has fixed the output
	Littered bool // Data has text that was taken out of the events

	output    []Column
	spare     []Value // values that were worked out for reading, and are no field's
	otherData []byte  // scratch of Compact
	kept      []int32 // scratch of Keep
}

// Rejection names an event that its destination will never take.
type Rejection struct {
	Row    int
	Reason string
}

// Tally counts events that were delivered, but that an operator should hear of.
type Tally struct {
	Name   string
	Events int64
}

// Len is the number of events.
func (b *Batch) Len() int { return len(b.Bodies) }

// Size is the bytes of the bodies, with a newline for each.
func (b *Batch) Size() (size int) {
	for _, body := range b.Bodies {
		start, end := body.Bounds()
		size += end - start + 1
	}
	return size
}

// Oversized reports a batch grown by a long line.
func (b *Batch) Oversized() bool { return cap(b.Data) > 4*Usual }

// Reset empties the batch and keeps its buffers, unless they are oversized.
func (b *Batch) Reset() {
	if b.Oversized() {
		b.Data = nil
	}
	*b = Batch{
		Mark: Mark{State: b.Mark.State[:0]},
		Data: b.Data[:0], Bodies: b.Bodies[:0], Ends: b.Ends[:0], Columns: b.Columns[:0],
		Rejected: b.Rejected[:0], Tallies: b.Tallies[:0], output: b.output[:0], spare: b.spare[:0], otherData: b.otherData, kept: b.kept,
	}
}

// Add appends an event whose body is already in Data.
func (b *Batch) Add(body Value, end int64) {
	b.Bodies = append(b.Bodies, body)
	b.Ends = append(b.Ends, end)
}

// Store copies text into Data and returns its span.
func Store[T ~string | ~[]byte](b *Batch, text T) Value {
	start := len(b.Data)
	b.Data = append(b.Data, text...)
	return Span(start, len(b.Data))
}

// Text is the bytes that a span names.
func (b *Batch) Text(span Value) []byte {
	start, end := span.Bounds()
	return b.Data[start:end]
}

// Body is the text of one event.
func (b *Batch) Body(row int) []byte { return b.Text(b.Bodies[row]) }

// Column finds a field, the body included. An absent one is null in every row.
func (b *Batch) Column(name string) Column {
	if name == BodyField {
		return Column{Name: name, Type: String, Values: b.Bodies}
	}
	if i := b.index(name); i >= 0 {
		return b.Columns[i]
	}
	return Column{Name: name, Values: absent}
}

var absent = []Value{Null}

// Has reports whether an interceptor or the source has added a field.
func (b *Batch) Has(name string) bool { return b.index(name) >= 0 }

// Set adds or replaces a field and returns its values, all of which the caller must fill.
func (b *Batch) Set(f Field) []Value { return b.resize(f, b.Len()) }

// Edit is Set for a caller that fills only some values. The others stay as they were, in the new type, or null.
func (b *Batch) Edit(f Field) []Value {
	old, _ := b.Convert(b.Column(f.Name), f.Type)
	if b.Has(f.Name) && len(old.Values) == b.Len() {
		values := b.Set(f)
		copy(values, old.Values)
		return values
	}
	shared, values := old.At(0), b.Set(f)
	for i := range values {
		values[i] = shared
	}
	return values
}

// Share adds or replaces a field that has the same value in every event.
func (b *Batch) Share(f Field, v Value) { b.resize(f, 1)[0] = v }

func (b *Batch) resize(f Field, n int) []Value {
	i := b.index(f.Name)
	if i < 0 {
		i = len(b.Columns)
		b.Columns = slices.Grow(b.Columns, 1)[:i+1] // keeps the values' old buffer
	}
	c := &b.Columns[i]
	c.Field, c.Values = f, slices.Grow(c.Values[:0], n)[:n]
	return c.Values
}

func (b *Batch) index(name string) int {
	return slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == name })
}

// DropFirst removes the first n events.
func (b *Batch) DropFirst(n int) {
	if n == 0 {
		return
	}
	for i := range b.Columns {
		if c := &b.Columns[i]; len(c.Values) == b.Len() {
			c.Values = slices.Delete(c.Values, 0, n)
		}
	}
	b.Bodies = slices.Delete(b.Bodies, 0, n)
	b.Ends = slices.Delete(b.Ends, 0, n)
}

// Keep removes the events for which wanted is false. It asks about each once, in order, and moves none before it has asked.
func (b *Batch) Keep(wanted func(row int) bool) {
	b.kept = b.kept[:0]
	for row := range b.Len() {
		if wanted(row) {
			b.kept = append(b.kept, int32(row))
		}
	}
	if len(b.kept) == b.Len() {
		return
	}
	b.Littered = true
	for i := range b.Columns {
		if c := &b.Columns[i]; len(c.Values) == b.Len() {
			c.Values = gather(c.Values, b.kept)
		}
	}
	b.Bodies, b.Ends = gather(b.Bodies, b.kept), gather(b.Ends, b.kept)
}

func gather[T Value | int64](values []T, rows []int32) []T {
	for i, row := range rows {
		values[i] = values[row]
	}
	return values[:len(rows)]
}

// Remove takes a field away from every event.
func (b *Batch) Remove(name string) {
	if i := b.index(name); i >= 0 {
		gone, last := b.Columns[i], len(b.Columns)-1
		copy(b.Columns[i:], b.Columns[i+1:])
		b.Columns[last] = gone // its buffer is reused
		b.Columns, b.Littered = b.Columns[:last], true
	}
}

// AppendText appends a value as text, a time in RFC 3339 and UTC. Null appends nothing.
func (b *Batch) AppendText(dst []byte, t Type, v Value) []byte {
	switch {
	case v == Null:
		return dst
	case t == String:
		return append(dst, b.Text(v)...)
	case t == Int:
		return strconv.AppendInt(dst, int64(v), 10)
	case t == Float:
		return appendFloat(dst, v.Float())
	case t == Bool:
		return strconv.AppendBool(dst, v != 0)
	}
	return v.Time().UTC().AppendFormat(dst, time.RFC3339Nano)
}

// TimeOf is an event's own time, from the column of that name, or else its arrival.
func (b *Batch) TimeOf(times *Column, row int) Value {
	if at := times.At(row); at != Null {
		return at
	}
	return b.Arrival
}

// Reject sends one event to the sink's dead letters.
func (b *Batch) Reject(row int, reason string) {
	b.Rejected = append(b.Rejected, Rejection{row, reason})
}

// Tally adds to one of the sink's checkpointed counts.
func (b *Batch) Tally(name string, events int) {
	if events > 0 {
		b.Tallies = append(b.Tallies, Tally{name, int64(events)})
	}
}

// Clone gives what a reader of the channel would get.
func (b *Batch) Clone() *Batch {
	clone := &Batch{Data: b.AppendIndex(slices.Clone(b.Data))}
	if err := clone.Decode(); err != nil {
		panic(err) // a column has the wrong number of values
	}
	return clone
}
