package redact

import (
	"bytes"
	"slices"

	"weblog-agent/internal/event"
	"weblog-agent/internal/extract"
)

// Unparsed gives the text of an event that a parser failed on: the body or a field. It is nil if none failed.
func (e *Editor) Unparsed(row int) *Field {
	reason := e.faults.At(row)
	if reason == event.Null {
		return nil
	}
	if name := extract.FailedField(e.batch.Text(reason)); name != nil {
		for _, fields := range [...][]*Field{e.Chosen, e.Others} {
			for _, f := range fields {
				if f.Name == string(name) && f.Type == event.String && f.At(row) != event.Null {
					return f
				}
			}
		}
	}
	return e.Body
}

// Undeclared stands for any name that only an event could give.
const Undeclared = ""

// MayHide reports whether an unparsed text can have the value of a field that is null for that reason.
func (e *Editor) MayHide(row int, unparsed *Field, names []string) bool {
	text := e.batch.Text(unparsed.At(row))
	return slices.ContainsFunc(names, func(name string) bool {
		if c := e.batch.Column(name); c.At(row) != event.Null {
			return false
		}
		if f, declared := e.schema.Find(name); declared {
			return f.Cut && e.position(name) > e.position(unparsed.Name)
		}
		// Only a W3C log has values with neither a name nor a quote. Prose among JSON, such as a stack trace, has no keys.
		return e.batch.Header != "" || bytes.IndexByte(text, '"') >= 0 || name != Undeclared && bytes.Contains(text, []byte(keyOf(name)))
	})
}

func (e *Editor) position(name string) int {
	return slices.IndexFunc(e.schema, func(f event.Field) bool { return f.Name == name })
}

// Withhold notes that all of a text is to go, as no one can tell where a value is in it.
func (e *Editor) Withhold(row int, f *Field, why string) {
	text := e.batch.Text(f.At(row))
	if len(text) == 0 || string(text) == "-" {
		return
	}
	if f != e.Body {
		e.Change(row, f, event.Null)
	}
	e.Set(row, f, event.Null)
	e.Mark(row, why)
}

// Mark adds a note to an event's parse_error.
func (e *Editor) Mark(row int, note string) {
	b := e.batch
	if !b.Has(event.ParseErrorField) || len(e.faults.Values) < b.Len() {
		e.faults.Values = b.Edit(extract.Fault)
	}
	if reason := e.faults.Values[row]; reason != e.lastReason || note != e.lastNote {
		start := len(b.Data)
		if reason != event.Null {
			b.Data = append(append(b.Data, b.Text(reason)...), "; "...)
		}
		b.Data = append(b.Data, note...)
		e.lastReason, e.lastNote, e.lastMarked = reason, note, event.Span(start, len(b.Data))
	}
	e.faults.Values[row] = e.lastMarked
}
