package extract

import (
	"errors"
	"maps"
	"slices"

	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
)

// Skip is the name of a part that becomes no field.
const Skip = "_"

// Parts turns a fixed list of pieces of a text into fields.
type Parts struct {
	// Whole says that the parts hold all that the text does.
	Whole bool
	// Verbatim keeps a dash as text, and leaves an event that does not fit unmarked.
	Verbatim bool

	in     Input
	fields []event.Field // for each part; nameless if it is skipped
}

// Cut fills in the parts of a text: spans of the batch, or Null. For a text that does not fit, it says where and why.
type Cut func(text event.Value, parts []event.Value) (fault string)

// NewParts adds the fields to the schema. The names come from the setting namedBy.
func NewParts(cfg Config, namedBy string, names []string, schema *event.Schema) (*Parts, error) {
	in, err := cfg.Check(*schema)
	p, errs := &Parts{in: in, fields: make([]event.Field, len(names))}, []error{err}
	var kept []string
	for i, name := range names {
		if name == "" || name == Skip {
			continue
		}
		if err := new(setting.NewField).UnmarshalText([]byte(name)); err != nil && name != event.TimeField {
			errs = append(errs, &setting.Error{Name: namedBy, Err: err})
		} else if slices.Contains(kept, name) {
			errs = append(errs, setting.Errorf(namedBy, "has the name %q twice", name))
		}
		p.fields[i], _ = in.Typed.Find(name)
		kept = append(kept, name)
		schema.AddCut(p.fields[i])
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Types)) {
		if !slices.Contains(kept, name) && len(kept) > 0 {
			errs = append(errs, setting.Errorf("types", "%q is not a name in %s. %s", name, namedBy, setting.Suggest(name, kept)))
		}
	}
	if len(kept) > event.MaxColumns {
		errs = append(errs, setting.Errorf(namedBy, "has over %d names. Call those that you do not need %s", event.MaxColumns, Skip))
	}
	schema.Add(Fault)
	return p, errors.Join(errs...)
}

// Fill sets the fields of every event. One that does not parse gets only its time, if that is readable.
func (p *Parts) Fill(b *event.Batch, cut Cut) {
	r := p.in.Read(b)
	columns, parts := make([][]event.Value, len(p.fields)), make([]event.Value, len(p.fields))
	for i, f := range p.fields {
		if f.Name != "" {
			columns[i] = b.Edit(f)
		}
	}
	for row, text := range r.Texts {
		if text == event.Null {
			continue
		}
		for i := range parts {
			parts[i] = event.Null
		}
		fault := cut(text, parts)
		if mistyped := p.convert(r, text, parts); fault == "" {
			fault = mistyped
		}
		for i, v := range parts {
			wanted := fault == "" && columns[i] != nil
			if p.fields[i].Type == event.Time && p.fields[i].Name == event.TimeField {
				wanted = v != event.Null
			}
			if wanted {
				columns[i][row] = v
			}
		}
		if fault != "" && !p.Verbatim {
			r.Fail(row, fault)
		}
	}
	b.Parsed = b.Parsed || p.Whole && p.in.From == event.BodyField
}

// convert gives the parts their types, and names the first that has another.
func (p *Parts) convert(r *Reader, text event.Value, parts []event.Value) (fault string) {
	for i, part := range parts {
		if part == event.Null {
			continue
		}
		piece, ok := r.Batch.Text(part), true
		if kind := p.fields[i].Type; kind != event.String {
			parts[i], ok = r.Parse(piece, kind)
		} else if string(piece) == "-" && !p.Verbatim {
			parts[i] = event.Null
		}
		if !ok && fault == "" {
			fault = Mistyped(p.fields[i])
			if at, within := part.Within(text); within {
				fault = Place(r.Batch.Text(text)[:at], fault)
			}
		}
	}
	return fault
}
