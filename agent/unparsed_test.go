package agent

import (
	"strings"
	"testing"
)

func TestMostLinesFailingIsSaidOnce(t *testing.T) {
	for name, c := range map[string]struct {
		good, bad              int
		most                   int
		says, onSource, onSink string
	}{
		"a few":                        {good: 9000, bad: 20, says: "lines that do not parse are delivered"},
		"all":                          {bad: 20_000, most: 1, says: "this looks like an error log): 2024/03/05 07:08:09 [error] junk"},
		"all, and filtered":            {bad: 9000, most: 1, says: "then filtered out", onSource: `interceptor "filter" { pattern = "GET" }`},
		"all, and not chosen":          {bad: 9000, most: 1, says: "then filtered out", onSink: `where = "status > 400"`},
		"a few, and only those chosen": {good: 9000, bad: 20, says: "are delivered", onSink: `where = "parse_error != nil"`},
		"counted":                      {good: 90, bad: 1, says: "are counted, with null", onSink: `group_by = ["status"]`},
		"in columns":                   {good: 90, bad: 1, says: "without their text", onSink: `columns = ["status"]`},
		"in columns, with the body":    {good: 90, bad: 1, says: "with their text, and null", onSink: `columns = ["status", "body as line"]`},
		"with a field to hide":         {good: 90, bad: 1, says: "without their text, which", onSource: `interceptor "remove" { fields = ["user"] }`},
		"lately":                       {good: 20_000, bad: 9000, most: 1, says: "probably not that of the log"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, strings.Replace(tailWeb, "{}", "{}\n"+c.onSource, 1)+`sink "null" "out" { `+c.onSink+" }")
			r.addLines(c.good)
			r.addText("access.log", strings.Repeat("2024/03/05 07:08:09 [error] junk\n", c.bad))
			r.finish()
			if log := r.log.String(); strings.Count(log, "most lines") != c.most || strings.Count(log, c.says) != 1 {
				t.Errorf("want most lines %d times, and %q once", c.most, c.says)
			}
		})
	}
}
