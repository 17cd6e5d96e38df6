package redact

import (
	"strconv"

	"weblog-agent/internal/event"
)

// Rename gives other names to the fields that events named themselves, as the keys of JSON do.
// Where one event gets a name twice, the second is NAME_2, and so on.
func Rename(b *event.Batch, rename func(c event.Column) string) {
	type move struct{ from, to string }
	var moves []move
	for _, c := range b.Columns {
		if c.Sparse && c.Type == event.String && c.Name != event.ParseErrorField {
			if name := rename(c); name != c.Name {
				moves = append(moves, move{c.Name, name})
			}
		}
	}
	left := make([][]event.Value, len(moves))
	for i, m := range moves {
		left[i] = append(left[i], b.Edit(event.Field{Name: m.from, Sparse: true})...)
		b.Remove(m.from)
	}
	for i, m := range moves {
		for n, name := 2, m.to; !settle(b, name, left[i]); n++ {
			name = m.to + "_" + strconv.Itoa(n)
		}
	}
}

// settle moves values into the empty rows of a field, and reports whether all found room.
func settle(b *event.Batch, name string, values []event.Value) (all bool) {
	reserved := name == "" || name == event.BodyField || name == event.TimeField || name == event.ParseErrorField
	if c := b.Column(name); reserved || b.Has(name) && (!c.Sparse || c.Type != event.String) {
		return false
	}
	all = true
	to := b.Edit(event.Field{Name: name, Sparse: true})
	for row, v := range values {
		if to[row] == event.Null {
			to[row], values[row] = v, event.Null
		}
		all = all && values[row] == event.Null
	}
	return all
}
