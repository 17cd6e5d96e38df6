package conf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"weblog-agent/internal/count"
	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/where"
)

// CountSettings make a sink write counts in place of events.
type CountSettings struct {
	GroupBy     []string         `hcl:"group_by" doc:"Fields to count events by, written as in columns. Each group is a row, with count."`
	Window      setting.Duration `hcl:"window" doc:"Count each period of this length by itself, by the events' time, and add window_start. The default is running totals."`
	Sum         []string         `hcl:"sum" doc:"Numbers to add up in each group. [\"bytes\"] gives sum_bytes."`
	Min         []string         `hcl:"min" doc:"Numbers or times to keep the least of."`
	Max         []string         `hcl:"max" doc:"Numbers or times to keep the greatest of."`
	Having      string           `hcl:"having" doc:"Condition that a group's totals must reach before it is written, such as count > 1000."`
	KeepWindows setting.Duration `hcl:"keep_windows" default:"168h" doc:"How long a window's totals are kept after its end and its last event."`
	Chart       string           `hcl:"chart" oneof:"bar,pie,line" doc:"Show the counts on the admin page and in reports. A line needs window."`
}

// chooseGroups reads the settings of a sink that counts.
func (l *loader) chooseGroups(b block, s *Sink, schema *event.Schema) {
	set := func(name string) bool { return b.Attributes[name] != nil }
	if !slices.ContainsFunc([]string{"group_by", "window", "sum", "min", "max"}, set) {
		for _, name := range []string{"having", "chart", "keep_windows"} {
			if set(name) {
				l.reportBuild(b, setting.Errorf(name, `is for a sink that counts. Add group_by, such as ["status"], or window`))
			}
		}
		return
	}
	spec, err := s.spec(*schema)
	if set("columns") {
		err = errors.Join(err, setting.Errorf("columns", `is for events. A sink that counts writes the columns of group_by, sum, min and max, each of which takes "as"`))
	}
	if set("having") && err == nil {
		err = s.compileHaving(spec)
	}
	l.reportBuild(b, err)
	s.Count, s.Output, *schema = spec, spec.Output(), spec.Schema()
}

func (s CountSettings) spec(schema event.Schema) (*count.Spec, error) {
	spec := &count.Spec{Window: s.Window.Duration, Keep: s.KeepWindows.Duration, Chart: s.Chart}
	var errs []error
	if spec.Window%time.Second != 0 {
		errs = append(errs, setting.Errorf("window", "must be whole seconds"))
	}
	if spec.Keep < time.Second {
		errs = append(errs, setting.Errorf("keep_windows", "must be a second or more"))
	}
	if s.Chart == "line" && spec.Window == 0 {
		errs = append(errs, setting.Errorf("chart", `a line shows counts over time. Add a window, such as "1h"`))
	}
	free := func(c event.Choice) error {
		if c.Name == event.BodyField && c.Type != event.String || slices.Contains(count.Reserved, c.Name) || strings.EqualFold(c.Name, event.WindowField) ||
			slices.ContainsFunc(spec.Fields(), func(f event.Field) bool { return strings.EqualFold(f.Name, c.Name) }) {
			return fmt.Errorf(`the name %q is taken. Choose another, as in "%s as other"`, c.Name, c.From)
		}
		return nil
	}
	for _, text := range s.GroupBy {
		c, err := parseColumn(text, schema)
		if err == nil && c.Name == event.TimeField {
			err = errors.New(`to count by time, set window, such as "1h"`)
		}
		if err = cmp.Or(err, free(c)); err != nil {
			errs = append(errs, &setting.Error{Name: "group_by", Err: err})
		}
		spec.Keys = append(spec.Keys, c)
	}
	for fold, texts := range [][]string{event.Sum: s.Sum, event.Min: s.Min, event.Max: s.Max} {
		for _, text := range texts {
			m, err := parseMeasure(text, event.Fold(fold), schema)
			if err = cmp.Or(err, free(m.Choice)); err != nil {
				errs = append(errs, &setting.Error{Name: m.Fold.String(), Err: err})
			}
			spec.Measures = append(spec.Measures, m)
		}
	}
	return spec, errors.Join(errs...)
}

func parseMeasure(text string, fold event.Fold, schema event.Schema) (count.Measure, error) {
	c, err := parseColumn(text, schema)
	if err == nil && !c.Type.Numeric() && (c.Type != event.Time || fold == event.Sum) {
		err = fmt.Errorf(`%s has the type %s. If it holds numbers, write "int(%[1]s)" or "float(%[1]s)"`, c.From, c.Type)
	}
	if match := columnText.FindStringSubmatch(text); match != nil && match[4] == "" {
		c.Name = fold.String() + "_" + c.Name
	}
	return count.Measure{Choice: c, Fold: fold}, err
}

func (s CountSettings) compileHaving(spec *count.Spec) (err error) {
	if spec.Having, err = where.Compile(s.Having, spec.Schema()); err != nil {
		return &setting.Error{Name: "having", Err: err}
	}
	trends := map[string]where.Trend{event.CountField: where.Rising}
	for _, m := range spec.Measures {
		trends[m.Name] = where.Rising
		if m.Fold == event.Min {
			trends[m.Name] = where.Falling
		}
	}
	if !where.Lasts(s.Having, spec.Schema(), trends) {
		return setting.Errorf("having", "a later event could make this false again, and a row cannot be taken back. "+
			"Ask whether a count, sum or max is above a value, or a min below one; or leave it out, and query the rows")
	}
	return nil
}
