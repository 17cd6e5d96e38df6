// Package timestamp is the interceptor that gives events their time.
package timestamp

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
	"weblog-agent/internal/timetext"
)

// Config holds the settings of a timestamp interceptor.
type Config struct {
	Field     string           `hcl:"field" doc:"Field or header to read the time from. With no field or pattern, the time is the event's arrival."`
	Pattern   string           `hcl:"pattern" doc:"Regular expression that finds the time in the field, or in the body: its first group, or else all of it."`
	Format    string           `hcl:"format" doc:"unix, unix_ms, or a strptime layout such as %Y-%m-%d %H:%M:%S. The default reads ISO 8601, the access log's form, and 10 or 13 digits since 1970."`
	Timezone  setting.Zone     `hcl:"timezone" default:"UTC" doc:"Zone of times that name none."`
	Into      setting.NewField `hcl:"into" doc:"Field that gets the time, as text in milliseconds since 1970. The event's own time then stays as it is."`
	Overwrite bool             `hcl:"overwrite" doc:"Replace a time that an event already has."`
}

var timeField = event.Field{Name: event.TimeField, Type: event.Time}

type interceptor struct {
	Config
	format  timetext.Format
	pattern *regexp.Regexp
	target  event.Field
	status  *status.Board
}

// New makes a timestamp interceptor.
func New(cfg Config, env component.Env) (component.Interceptor, error) {
	format, err := timetext.NewFormat("format", cfg.Format, cfg.Timezone.Location)
	t, errs := &interceptor{Config: cfg, format: format, target: timeField, status: env.Status}, []error{err}
	if cfg.Pattern != "" {
		if t.pattern, err = regexp.Compile(cfg.Pattern); err != nil {
			errs = append(errs, &setting.Error{Name: "pattern", Err: err})
		}
	}
	switch {
	case cfg.Field != "":
		if err := setting.CheckField(cfg.Field, env.Schema.Names()); err != nil {
			errs = append(errs, &setting.Error{Name: "field", Err: err})
		}
	case cfg.Pattern != "":
		t.Field = event.BodyField
	case cfg.Format != "":
		errs = append(errs, setting.Errorf("pattern", `is needed to find the time within a line, such as "^(\\S+ \\S+)". Or name a field that holds only the time`))
	}
	if cfg.Into != "" {
		t.target = event.Field{Name: string(cfg.Into)}
	}
	env.Schema.Add(t.target)
	return t, errors.Join(errs...)
}

func (t *interceptor) Intercept(b *event.Batch) {
	times := b.Edit(t.target)
	from := b.Column(t.Field)
	p := t.format.Parser(b.Arrival)
	warned := false
	for row := range times {
		if times[row] != event.Null && !t.Overwrite {
			continue
		}
		at := b.Arrival
		if t.Field != "" {
			at = t.read(&p, b, from.Type, from.At(row))
		}
		if at != event.Null && t.Into != "" {
			start := len(b.Data)
			b.Data = strconv.AppendInt(b.Data, at.Time().UnixMilli(), 10)
			times[row] = event.Span(start, len(b.Data))
		} else if at != event.Null {
			times[row] = at
		} else if !warned {
			warned = true
			// No line is shown, as it may hold what a later interceptor hides.
			t.status.Warnf("timestamp", "interceptor timestamp found no time in some events, which go by their arrival or an earlier time. Check its pattern, format and timezone with: weblog-agent try")
		}
	}
}

func (t *interceptor) read(p *timetext.Parser, b *event.Batch, kind event.Type, v event.Value) event.Value {
	var text []byte
	switch asText := t.pattern != nil || strings.Contains(t.Format, "%"); {
	case v == event.Null || kind == event.Time:
		return v
	case kind == event.String:
		text = b.Text(v)
	case kind == event.Int && !asText:
		return p.FromNumber(float64(v))
	case kind == event.Float && !asText:
		return p.FromNumber(v.Float())
	default:
		text = b.AppendText(nil, kind, v)
	}
	if t.pattern != nil {
		match := t.pattern.FindSubmatch(text)
		if match == nil {
			return event.Null
		}
		text = match[min(1, len(match)-1)]
	}
	return p.Parse(text)
}
