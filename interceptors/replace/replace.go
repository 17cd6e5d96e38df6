// Package replace is the interceptor that rewrites what a pattern finds.
package replace

import (
	"bytes"
	"errors"
	"slices"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/extract"
	"weblog-agent/internal/pattern"
	"weblog-agent/internal/redact"
	"weblog-agent/internal/setting"
)

// Config holds the settings of a replace interceptor.
type Config struct {
	Pattern pattern.Setting `hcl:"pattern,required" doc:"Regular expression, as in Java. Every match is replaced."`
	With    string          `hcl:"with" doc:"What takes its place. $1 is a group, and a backslash makes the next character plain. The default is nothing."`
	Fields  []string        `hcl:"fields" doc:"Fields to search. The default is the body and every string field."`
}

// maxGrowth bounds what replacing adds to one text.
const maxGrowth = 16 << 20

type interceptor struct {
	Config
	with          []piece
	inBody        bool // the body is searched
	anchored      bool
	selfContained bool
	schema        event.Schema
}

// New makes a replace interceptor.
func New(cfg Config, env component.Env) (component.Interceptor, error) {
	if cfg.Pattern.Pattern == nil {
		return nil, nil // the loader has said why
	}
	with, err := parseWith(cfg.With, cfg.Pattern.Pattern)
	errs := []error{err}
	for _, name := range cfg.Fields {
		errs = append(errs, setting.CheckText("fields", name, *env.Schema))
	}
	if len(cfg.Fields) == 0 && cfg.Pattern.HasAnchor() && slices.ContainsFunc(*env.Schema, searched) {
		errs = append(errs, setting.Errorf("pattern", `has ^ or $, which would hold in every field. Say where to search, as in fields = ["body"]`))
	}
	env.Schema.Add(extract.Fault)
	return &interceptor{
		Config: cfg, with: with, schema: slices.Clone(*env.Schema), anchored: cfg.Pattern.HasAnchor(), selfContained: cfg.Pattern.SelfContained(),
		inBody: len(cfg.Fields) == 0 || slices.Contains(cfg.Fields, event.BodyField),
	}, errors.Join(errs...)
}

func searched(f event.Field) bool { return f.Type == event.String && f.Name != event.ParseErrorField }

func (i *interceptor) Intercept(b *event.Batch) {
	r := rewriter{interceptor: i, matcher: i.Pattern.Matcher(), batch: b}
	defer r.matcher.Release()
	if len(i.Fields) == 0 {
		redact.Rename(b, r.rewriteName)
	}
	r.Editor = redact.NewEditor(b, i.schema, func(f event.Field) bool {
		return f.Type == event.String && (len(i.Fields) == 0 || slices.Contains(i.Fields, f.Name))
	})
	for row := range b.Len() {
		r.cut = false
		if r.rewriteEvent(row); r.cut {
			r.Mark(row, "replace could not finish, so the rest of the text is withheld")
		}
	}
}

// rewriter works through one batch.
type rewriter struct {
	*interceptor
	*redact.Editor
	matcher *pattern.Matcher
	batch   *event.Batch
	cut     bool // in the event in hand
}

func (r *rewriter) rewriteEvent(row int) {
	b, line := r.batch, r.batch.Bodies[row]
	if r.inBody {
		b.Bodies[row] = r.rewrite(line)
	}
	clean := r.inBody && b.Bodies[row] == line && r.selfContained
	for _, f := range r.Chosen {
		old := f.Values[row]
		if _, within := old.Within(line); old == event.Null || within && clean {
			continue
		}
		if to := r.rewrite(old); to != old {
			if r.inBody && r.doneInBody(row, line, old, to) {
				r.ChangeOthers(row, f, to)
			} else {
				r.Change(row, f, to)
			}
			r.rewriteParts(row, f, to)
			f.Values[row] = to
		}
	}
	if r.Apply(row); len(r.Fields) > 0 {
		r.rewriteUnparsed(row)
	}
}

// rewriteUnparsed looks for the fields that a parser did not get in the text that it failed on.
func (r *rewriter) rewriteUnparsed(row int) {
	text := r.Unparsed(row)
	if text == nil || slices.Contains(r.Fields, text.Name) || !r.MayHide(row, text, r.Fields) {
		return
	}
	if r.anchored { // to the ends of a field, which are not known
		r.Withhold(row, text, "replace withheld the text")
		r.Apply(row)
		return
	}
	if text.Values[row] = r.rewrite(text.Values[row]); text != r.Body && !r.inBody {
		r.Body.Values[row] = r.rewrite(r.Body.Values[row])
	}
}

// doneInBody is false if the pattern can have missed a value there: among escapes, or for the text around it.
func (r *rewriter) doneInBody(row int, line, old, to event.Value) bool {
	b := r.batch
	has := func(text, part event.Value) bool { return bytes.Contains(b.Text(text), b.Text(part)) }
	return has(line, old) && (!has(b.Bodies[row], old) || has(to, old) && has(b.Bodies[row], to))
}

// rewriteParts follows a field into those that were cut from it, as query is from url.
func (r *rewriter) rewriteParts(row int, whole *redact.Field, to event.Value) {
	kept := func(part event.Value) bool { return bytes.Contains(r.batch.Text(to), r.batch.Text(part)) }
	for _, part := range r.Others {
		if whole.Holds(part, row) && !kept(part.Values[row]) {
			changed := r.rewrite(part.Values[row])
			if !kept(changed) {
				changed = event.Null
			}
			r.Set(row, part, changed)
		}
	}
}

// rewriteName changes a name that was a key in the body. Dots that only join keys make no match.
func (r *rewriter) rewriteName(c event.Column) string {
	row := slices.IndexFunc(c.Values, func(v event.Value) bool { return v != event.Null })
	if _, declared := r.schema.Find(c.Name); declared || !r.matcher.Find([]byte(c.Name)) {
		return c.Name
	}
	if from, to := r.matcher.Span(0); from == to || row >= 0 && !bytes.Contains(r.batch.Body(row), []byte(c.Name[from:to])) {
		return c.Name
	}
	return string(r.batch.Text(r.rewrite(event.Store(r.batch, c.Name))))
}

// rewrite gives the same value if nothing matches. Text that could not be searched is cut off, as it may hold what is to be hidden.
func (r *rewriter) rewrite(v event.Value) event.Value {
	b, m := r.batch, r.matcher
	text, start, done := b.Text(v), len(b.Data), 0
	found := m.Find(text)
	if !found && m.Err() == nil {
		return v
	}
	for ; found && len(b.Data)-start < done+maxGrowth; found = m.Next() {
		from, to := m.Span(0)
		b.Data, done = append(b.Data, text[done:from]...), to
		for _, p := range r.with {
			if b.Data = append(b.Data, p.text...); p.group >= 0 {
				if from, to := m.Span(p.group); from >= 0 && to > from {
					b.Data = append(b.Data, text[from:to]...)
				}
			}
		}
	}
	if b.Littered = true; found || m.Err() != nil {
		r.cut = true
	} else {
		b.Data = append(b.Data, text[done:]...)
	}
	return event.Span(start, len(b.Data))
}
