// Package remove is the interceptor that takes fields away.
package remove

import (
	"errors"
	"slices"
	"strings"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/pattern"
	"weblog-agent/internal/redact"
	"weblog-agent/internal/setting"
)

// Config holds the settings of a remove interceptor.
type Config struct {
	Fields   []string `hcl:"fields" doc:"Fields to take away. body empties the body."`
	Matching string   `hcl:"matching" doc:"Regular expression for the whole names of further fields."`
	KeepBody bool     `hcl:"keep_body" doc:"Leave the body and the other fields as they are. By default a dash takes each value's place in them, and that of all of a line that did not parse."`
}

type interceptor struct {
	Config
	matching pattern.Whole
	schema   event.Schema // before it
	sought   []string     // in text that did not parse
}

// New makes a remove interceptor.
func New(cfg Config, env component.Env) (component.Interceptor, error) {
	i := &interceptor{Config: cfg, schema: slices.Clone(*env.Schema), sought: slices.Clone(cfg.Fields)}
	matches := cfg.Matching != ""
	if matches {
		if err := i.matching.UnmarshalText([]byte(cfg.Matching)); err != nil {
			return nil, &setting.Error{Name: "matching", Err: err}
		}
	}
	var errs []error
	for _, name := range cfg.Fields {
		if err := setting.CheckField(name, env.Schema.Names()); err != nil {
			errs = append(errs, &setting.Error{Name: "fields", Err: err})
		} else if own(name) {
			errs = append(errs, setting.Errorf("fields", "the agent needs %s. Leave it out of a sink's columns instead", name))
		}
	}
	for _, f := range i.schema {
		if f == event.AnyField && matches {
			i.sought = append(i.sought, redact.Undeclared)
		} else if f != event.AnyField && i.removes(f.Name) {
			i.sought = append(i.sought, f.Name)
			env.Schema.Remove(f.Name)
		}
	}
	if len(cfg.Fields) == 0 && !matches {
		errs = append(errs, setting.Errorf("fields", `is needed, as in fields = ["user"]`))
	} else if len(i.sought) == 0 {
		errs = append(errs, setting.Errorf("matching", "matches no whole name. %s", setting.Suggest(cfg.Matching, env.Schema.Names())))
	}
	return i, errors.Join(errs...)
}

func own(name string) bool { return name == event.TimeField || name == event.ParseErrorField }

// removes covers a.b with a, as json leaves no field for an object itself.
func (i *interceptor) removes(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	return i.names(name) || dot > 0 && i.removes(name[:dot])
}

func (i *interceptor) names(name string) bool {
	return slices.Contains(i.Fields, name) || i.Matching != "" && !own(name) && i.matching.Admits(name)
}

func (i *interceptor) Intercept(b *event.Batch) {
	if slices.Contains(i.Fields, event.BodyField) {
		clear(b.Bodies)
		b.Parsed, b.Littered = true, true
	}
	if !i.KeepBody {
		i.hideValues(b)
	}
	for _, c := range slices.Backward(b.Columns) {
		if i.removes(c.Name) {
			b.Remove(c.Name)
		}
	}
}

func (i *interceptor) hideValues(b *event.Batch) {
	e := redact.NewEditor(b, i.schema, func(f event.Field) bool { return i.removes(f.Name) })
	for row := range b.Len() {
		for _, f := range e.Chosen {
			e.Change(row, f, event.Null)
		}
		if text := e.Unparsed(row); text != nil && !slices.Contains(e.Chosen, text) && e.MayHide(row, text, i.sought) {
			e.Withhold(row, text, "remove withheld the text")
		}
		e.Apply(row)
	}
}
