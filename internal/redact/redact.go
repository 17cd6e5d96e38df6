// Package redact carries a change of a field to the other places where an event has its value.
package redact

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"weblog-agent/internal/event"
)

// Editor changes the texts of one batch, an event at a time.
type Editor struct {
	// Chosen are the fields that the caller changes, and Others the string fields that follow them.
	Chosen, Others []*Field
	Body           *Field

	batch  *event.Batch
	schema event.Schema
	faults event.Column
	finder finder
	alone  bool // what standsAlone says of the value in hand

	lastReason, lastMarked event.Value // of Mark, as most events share theirs
	lastNote               string
}

// Field is a column, or the bodies. Those of strings have a value for each event.
type Field struct {
	event.Column

	declared, cut bool
	key           []byte // its name without those of the objects around it
	rank          int    // a part ranks after its whole
	edits         []edit // for the event in hand
}

type edit struct {
	place
	with event.Value
}

// NewEditor starts on a batch whose fields the schema describes.
func NewEditor(b *event.Batch, schema event.Schema, chosen func(event.Field) bool) *Editor {
	e := &Editor{batch: b, schema: schema, Body: &Field{Column: b.Column(event.BodyField)}, faults: b.Column(event.ParseErrorField)}
	for rank, c := range b.Columns {
		isChosen := chosen(c.Field)
		if c.Empty() || c.Name == event.ParseErrorField || !isChosen && c.Type != event.String {
			continue
		}
		if c.Type == event.String {
			c.Values = b.Edit(c.Field)
		}
		if c.Name == "client_ip" { // it is taken from a header that comes after it
			rank = math.MaxInt
		}
		known, declared := schema.Find(c.Name)
		f := &Field{Column: c, declared: declared, cut: known.Cut, key: []byte(keyOf(c.Name)), rank: rank}
		if isChosen {
			e.Chosen = append(e.Chosen, f)
		} else {
			e.Others = append(e.Others, f)
		}
	}
	return e
}

func keyOf(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// Holds reports a field whose text takes in that of another, as a URL does its path. Of equal ones, the first holds the second.
func (f *Field) Holds(part *Field, row int) bool {
	outer, inner := f.At(row), part.At(row)
	if f.Type != event.String || part.Type != event.String || outer == event.Null || inner == event.Null {
		return false
	}
	_, within := inner.Within(outer)
	return within && (inner != outer || f.rank < part.rank)
}

// Change notes that the value of a field is about to become another, or null.
//
// A span of the body or of another field is changed just there. A copy, such as a number or a text
// with its escapes decoded, is changed wherever it stands in the texts that it can have come from.
func (e *Editor) Change(row int, f *Field, to event.Value) {
	if v := f.At(row); v == event.Null || f.Type == event.String && len(e.batch.Text(v)) == 0 {
		return
	}
	e.alone = f.Type.Numeric() && e.standsAlone(row, f)
	inBody := e.Body.note(row, f, to) || e.fromBody(row, f) && e.search(row, e.Body, f, to)
	for _, other := range e.Others {
		if e.follow(row, other, f, to) && !inBody && e.fromBody(row, other) { // as with JSON in JSON, where the body has the value escaped twice
			e.search(row, e.Body, other, event.Null)
		}
	}
	if !inBody && f.cut && f.Type == event.Time { // a time has too many spellings to search for
		e.Withhold(row, e.Body, "the text is withheld, as it has "+f.Name+" in some form. Leave that out of types")
	}
}

// ChangeOthers is Change for a caller that has seen to the body.
func (e *Editor) ChangeOthers(row int, f *Field, to event.Value) {
	for _, other := range e.Others {
		e.follow(row, other, f, to)
	}
}

// follow carries a change into another field, and reports whether that has the value.
func (e *Editor) follow(row int, other, f *Field, to event.Value) bool {
	switch {
	case other == f || other.At(row) == event.Null:
		return false
	case other.Holds(f, row):
		return other.note(row, f, to)
	}
	return e.mayHoldCopy(row, other, f) && e.search(row, other, f, to)
}

// note adds an edit if the part is a span of this text.
func (f *Field) note(row int, part *Field, to event.Value) bool {
	at, within := part.At(row).Within(f.At(row))
	if part.Type != event.String || !within {
		return false
	}
	start, end := part.At(row).Bounds()
	f.edits = append(f.edits, edit{place{at, at + end - start}, to})
	return true
}

// search adds an edit for each place at which a text has the value of a field.
func (e *Editor) search(row int, in, f *Field, to event.Value) bool {
	places := e.finder.find(e.batch, e.batch.Text(in.At(row)), f.Type, f.At(row), f.cut)
	for _, p := range places {
		in.edits = append(in.edits, edit{p, to})
	}
	return len(places) > 0
}

// fromBody takes a field that nothing declares for a header, unless the fields say it all or the body has it as a key.
func (e *Editor) fromBody(row int, f *Field) bool {
	return f.cut || !f.declared && (e.batch.Parsed || hasKey(e.batch.Body(row), f.key))
}

// hasKey reports a name in quotes, as JSON has it even within a string.
func hasKey(text, key []byte) bool {
	for len(key) > 0 {
		before, after, found := bytes.Cut(text, key)
		if !found || len(after) == 0 {
			break
		}
		if (bytes.HasSuffix(before, []byte(`"`)) || bytes.HasSuffix(before, []byte("."))) && (after[0] == '"' || after[0] == '\\') {
			return true
		}
		text = after
	}
	return false
}

// mayHoldCopy reports a field that a value can have been parsed from, or put into, with no span to show it.
func (e *Editor) mayHoldCopy(row int, other, f *Field) bool {
	text := e.batch.Text(other.At(row))
	_, otherInBody := other.At(row).Within(e.Body.At(row))
	switch _, inBody := f.At(row).Within(e.Body.At(row)); {
	case inBody && f.Type == event.String: // only the URL of a format that logs its parts
		return !otherInBody && other.Name == "url" && (f.Name == "path" || f.Name == "query")
	case !f.declared:
		return hasKey(text, f.key)
	case !f.cut || other.rank > f.rank:
		return false
	case f.Type == event.String:
		return len(text) > len(e.batch.Text(f.At(row)))
	}
	return !otherInBody || !e.alone
}

// standsAlone reports a number that the body has outside of every field, as it has a status.
func (e *Editor) standsAlone(row int, f *Field) bool {
	base, _ := e.Body.At(row).Bounds()
	return slices.ContainsFunc(e.finder.findNumber(e.batch.Body(row), f.Type, f.At(row)), func(p place) bool {
		return !slices.ContainsFunc(e.Others, func(other *Field) bool {
			_, within := event.Span(base+p.start, base+p.end).Within(other.At(row))
			return within && other.At(row) != event.Null
		})
	})
}

// Set notes a new value for all of a text.
func (e *Editor) Set(row int, f *Field, to event.Value) {
	f.edits = append(f.edits, edit{place{0, len(e.batch.Text(f.At(row)))}, to})
}

// Apply makes the changes that were noted for an event.
func (e *Editor) Apply(row int) {
	e.apply(row, e.Body)
	for _, f := range e.Others {
		e.apply(row, f)
	}
}

// apply writes null as a dash, or as null where JSON has no quotes.
func (e *Editor) apply(row int, f *Field) {
	edits := f.edits
	if f.edits = edits[:0]; len(edits) == 0 {
		return
	}
	b := e.batch
	b.Littered = true
	slices.SortFunc(edits, func(x, y edit) int { return cmp.Or(x.start-y.start, y.end-x.end) })
	text, start, done := b.Text(f.Values[row]), len(b.Data), 0
	if f != e.Body && edits[0].place == (place{0, len(text)}) {
		f.Values[row] = edits[0].with
		return
	}
	for _, edit := range edits {
		if edit.start >= done {
			b.Data = append(b.Data, text[done:edit.start]...)
			switch {
			case edit.with != event.Null:
				b.Data = append(b.Data, b.Text(edit.with)...)
			case text[0] == '{' && bytes.HasSuffix(bytes.TrimRight(text[:edit.start], " "), []byte(`":`)):
				b.Data = append(b.Data, "null"...)
			default:
				b.Data = append(b.Data, '-')
			}
		}
		done = max(done, edit.end)
	}
	b.Data = append(b.Data, text[done:]...)
	f.Values[row] = event.Span(start, len(b.Data))
}
