// Package push is what sources share whose events arrive as a stream of bytes:
// reading within bounds, splitting lines, and building batches event by event.
package push

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"sync"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/status"
)

// MaxEvent is the size of the largest event.
const MaxEvent = 16 << 20

// MaxFields is the most fields, or headers, that a source should give one event.
const MaxFields = 256

var batches = sync.Pool{New: func() any { return &event.Batch{} }}

// Builder makes batches, and pushes each when it is full. After a push fails it
// drops what follows, so that a sender's events have no hole.
type Builder struct {
	// Parsed says that the fields hold all that the bodies do.
	Parsed bool
	// Stored and Dropped count the events so far.
	Stored, Dropped int

	ctx   context.Context
	push  component.Push
	batch *event.Batch // nil between batches, so an idle sender holds none
	next  int          // column that the next field is likely to be
	err   error
}

// NewBuilder pushes with the given context.
func NewBuilder(ctx context.Context, push component.Push) *Builder {
	return &Builder{ctx: ctx, push: push}
}

// Event starts an event. It copies body, and the methods below copy their values.
func (b *Builder) Event(body []byte) {
	if full := b.batch; full != nil && (len(full.Data)+len(body) > event.Usual || full.Len() >= event.MaxEvents || len(full.Columns) >= event.MaxColumns) {
		_ = b.Flush() // the error stays for the last Flush
	}
	if b.batch == nil {
		b.batch = batches.Get().(*event.Batch)
	}
	b.batch.Add(event.Store(b.batch, body), 0)
	b.next = 0
}

// Time sets the event's own time.
func (b *Builder) Time(at event.Value) {
	b.Set(event.Field{Name: event.TimeField, Type: event.Time}, at)
}

// Fail marks an event that did not parse. Its body is then kept by every format.
func (b *Builder) Fail(reason string) {
	b.Text(event.Field{Name: event.ParseErrorField, Sparse: true}, []byte(reason))
}

// Text sets a string field. Nil is null.
func (b *Builder) Text(f event.Field, value []byte) {
	c := b.column(f)
	switch last := len(c.Values) - 1; {
	case value == nil:
		c.Values = append(c.Values, event.Null)
	case last >= 0 && c.Values[last] != event.Null && bytes.Equal(b.batch.Text(c.Values[last]), value):
		c.Values = append(c.Values, c.Values[last])
	default:
		c.Values = append(c.Values, event.Store(b.batch, value))
	}
}

// Set sets an integer or time field.
func (b *Builder) Set(f event.Field, v event.Value) {
	c := b.column(f)
	c.Values = append(c.Values, v)
}

// Header sets a string field that the sender named. A name that the agent has a use
// for, or that this event already has, gets the prefix header_; so set the source's own fields first.
func (b *Builder) Header(name, value []byte) {
	if value == nil {
		value = []byte{}
	}
	if columns := b.batch.Columns; b.next < len(columns) && columns[b.next].Name == string(name) && b.free(&columns[b.next]) {
		b.Text(columns[b.next].Field, value) // spares making a string of the name
		return
	}
	f := event.Field{Name: string(name), Sparse: true}
	if b.taken(f.Name) {
		f.Name = alias(f.Name, b.taken)
	}
	b.Text(f, value)
}

// taken reports a name that a header of this event cannot have.
func (b *Builder) taken(name string) bool {
	if i := b.index(name); i >= 0 {
		return !b.free(&b.batch.Columns[i])
	}
	return name == "" || name == event.BodyField || name == event.TimeField || name == event.ParseErrorField
}

// alias is the first of header_NAME, header_NAME_2 and so on that is not taken.
func alias(name string, taken func(string) bool) string {
	other := "header_" + name
	for n := 2; taken(other); n++ {
		other = "header_" + name + "_" + strconv.Itoa(n)
	}
	return other
}

func (b *Builder) index(name string) int {
	return slices.IndexFunc(b.batch.Columns, func(c event.Column) bool { return c.Name == name })
}

// free reports a column that a header of this event may take.
func (b *Builder) free(c *event.Column) bool {
	return c.Type == event.String && c.Name != event.ParseErrorField && len(c.Values) < b.batch.Len()
}

// column gives a column that ends just before this event.
func (b *Builder) column(f event.Field) *event.Column {
	row := b.batch.Len() - 1
	if b.next >= len(b.batch.Columns) || b.batch.Columns[b.next].Name != f.Name {
		b.batch.Extend(f, row)
		b.next = b.index(f.Name)
	}
	c := &b.batch.Columns[b.next]
	if b.next++; c.Type != f.Type { // a header of an earlier event took the name
		c.Name = alias(c.Name, b.batch.Has)
		return b.column(f)
	}
	if len(c.Values) < row {
		c.Pad(row)
	}
	c.Values = c.Values[:row]
	return c
}

// Flush pushes the events that are left, and gives the first error of any push.
func (b *Builder) Flush() error {
	batch := b.batch
	if batch == nil {
		return b.err
	}
	batch.Level()
	if batch.Parsed = b.Parsed; b.err == nil {
		b.err = b.push(b.ctx, batch)
	}
	if b.err == nil {
		b.Stored += batch.Len()
	} else {
		b.Dropped += batch.Len()
	}
	batch.Reset()
	batches.Put(batch)
	b.batch = nil
	return b.err
}

// Close is the last Flush for a sender that will not send its events again. It counts and logs those not stored.
func (b *Builder) Close(board *status.Board) {
	if err := b.Flush(); err != nil {
		board.Add(component.CountDropped, int64(b.Dropped))
		board.Warnf("dropped", "events that had been received are lost, and counted: the agent stopped while the channel could not take them")
	}
}

// CountCut counts and logs an event that the stop has cut short, for a sender that will not send it again.
func CountCut(board *status.Board) {
	board.Add(component.CountDropped, 1)
	board.Warnf("cut", "an event is lost, and counted: the agent stopped while it was arriving")
}
