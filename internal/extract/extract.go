// Package extract is what interceptors share that cut text into typed fields.
package extract

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/timetext"
)

// Config holds their common settings.
type Config struct {
	Field      string            `hcl:"field" default:"body" doc:"Field to parse."`
	Types      map[string]string `hcl:"types" doc:"Fields that are not strings, such as { status = \"int\" }. Types are int, float, bool and time."`
	TimeFormat string            `hcl:"time_format" doc:"How times are written: unix, unix_ms or a strptime layout. The default reads ISO 8601, the access log's form, and 10 or 13 digits since 1970."`
	Timezone   setting.Zone      `hcl:"timezone" default:"UTC" doc:"Zone of times that name none."`
}

// The fields that have a meaning of their own.
var (
	Time  = event.Field{Name: event.TimeField, Type: event.Time}
	Fault = event.Field{Name: event.ParseErrorField, Sparse: true}
)

// Input is a checked Config.
type Input struct {
	From  string
	Typed event.Schema // in order of name
	times timetext.Format
}

// Check tests the settings against the fields that reach the interceptor.
func (c Config) Check(schema event.Schema) (Input, error) {
	times, err := timetext.NewFormat("time_format", c.TimeFormat, c.Timezone.Location)
	in, errs := Input{From: c.Field, times: times}, []error{err, setting.CheckText("field", c.Field, schema)}
	for _, name := range slices.Sorted(maps.Keys(c.Types)) {
		kind, err := setting.ParseType(c.Types[name])
		if in.Typed.Add(event.Field{Name: name, Type: kind}); err != nil {
			errs = append(errs, &setting.Error{Name: "types", Err: err})
		} else if name == event.TimeField && kind != event.Time || name == event.BodyField || name == event.ParseErrorField {
			errs = append(errs, setting.Errorf("types", "%s is a field of the agent's own, and keeps its type", name))
		}
	}
	return in, errors.Join(errs...)
}

// Reader works through one batch.
type Reader struct {
	Batch *event.Batch
	Texts []event.Value // to parse, for each event

	where     string // starts each reason
	times     timetext.Parser
	faults    []event.Value
	lastFault event.Value
}

// Read starts on a batch.
func (in Input) Read(b *event.Batch) *Reader {
	from, _ := b.Convert(b.Column(in.From), event.String)
	r := &Reader{Batch: b, Texts: from.Values, times: in.times.Parser(b.Arrival)}
	if in.From != event.BodyField { // a new field may take its place
		r.Texts, r.where = make([]event.Value, b.Len()), "in "+in.From+", "
		for row := range r.Texts {
			r.Texts[row] = from.At(row)
		}
	}
	return r
}

// Parse reads text as any type but String. A blank or a dash is null.
func (r *Reader) Parse(text []byte, t event.Type) (v event.Value, ok bool) {
	if t == event.Time {
		v = r.times.Parse(text)
	} else {
		v = event.Parse(text, t)
	}
	return v, v != event.Null || event.Blank(text)
}

// Fail marks an event, unless an earlier interceptor has. The reason must not quote the line, which a later one may clean.
func (r *Reader) Fail(row int, why string) {
	if r.faults == nil {
		r.faults = r.Batch.Edit(Fault)
	}
	if r.faults[row] == event.Null {
		if why = r.where + why; string(r.Batch.Text(r.lastFault)) != why {
			r.lastFault = event.Store(r.Batch, why)
		}
		r.faults[row] = r.lastFault
	}
}

// FailedField names the field that a parse_error is about. It is nil for the body.
func FailedField(reason []byte) []byte {
	rest, ok := bytes.CutPrefix(reason, []byte("in "))
	if !ok {
		return nil
	}
	name, _, _ := bytes.Cut(rest, []byte(", "))
	return name
}

// Mistyped is the reason for a value that is not of its field's type.
func Mistyped(f event.Field) string {
	if f.Type == event.Time {
		return f.Name + " is not a time; check time_format"
	}
	return fmt.Sprintf("%s is not of the type %s", f.Name, f.Type)
}

// Place starts a reason with the column, in characters from 1, that comes after some text.
func Place(before []byte, why string) string {
	return fmt.Sprintf("column %d: %s", utf8.RuneCount(before)+1, why)
}
