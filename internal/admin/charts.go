package admin

import (
	"math"
	"time"

	"weblog-agent/internal/count"
	"weblog-agent/internal/printable"
)

// chart is a count.Chart as the page reads it. Times and the step are in milliseconds, and no list is null.
type chart struct {
	Name     string     `json:"name"`
	Kind     string     `json:"kind"`
	GroupBy  []string   `json:"group_by"`
	Measures []measure  `json:"measures"`
	Groups   int        `json:"groups"`
	Total    []*float64 `json:"total"`
	Rows     []row      `json:"rows"`
	Since    int64      `json:"since,omitempty"`
	Step     int64      `json:"step"`
	Times    []int64    `json:"times"`
	Series   []series   `json:"series"`
	All      []float64  `json:"all"`
}

type measure struct {
	Name string `json:"name"`
	Time bool   `json:"time"`
}

type row struct {
	Labels []*string  `json:"labels"`
	Values []*float64 `json:"values"`
}

type series struct {
	Labels []*string `json:"labels"`
	Counts []float64 `json:"counts"`
}

func chartsOf(charts []count.Chart) []chart {
	return each(charts, func(c count.Chart) chart {
		shown := chart{
			Name: c.Name, Kind: c.Kind, GroupBy: append([]string{}, c.GroupBy...), Groups: c.Groups, Total: each(c.Total, finite),
			Measures: each(c.Measures, func(m count.Column) measure { return measure(m) }),
			Rows:     each(c.Rows, func(r count.Row) row { return row{each(r.Labels, label), each(r.Values, finite)} }),
			Step:     max(c.Step, c.Window).Milliseconds(), Times: each(c.Times, time.Time.UnixMilli), All: append([]float64{}, c.All...),
			Series: each(c.Series, func(s count.Series) series { return series{each(s.Labels, label), s.Counts} }),
		}
		if !c.Since.IsZero() {
			shown.Since = c.Since.UnixMilli()
		}
		return shown
	})
}

func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}

const maxLabel = 300 // characters

// label spells out what would be invisible or turn text around, and bounds what a long value costs the page.
func label(value *string) *string {
	if value == nil {
		return nil
	}
	text, n := *value, 0
	for at := range text {
		n++
		if n > maxLabel {
			text = text[:at] + "…"
			break
		}
	}
	return new(printable.String(text))
}

// finite makes null of what JSON has no number for.
func finite(value *float64) *float64 {
	if value == nil || math.IsNaN(*value) || math.IsInf(*value, 0) {
		return nil
	}
	return value
}
