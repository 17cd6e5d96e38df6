package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"weblog-agent/agent"
	"weblog-agent/conf"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/printable"
	"weblog-agent/internal/setting"
)

// trialPrinter shows what becomes of one source's sample.
type trialPrinter struct {
	out    *bufio.Writer
	source conf.Source
	limit  int

	events, removed, unparsed, parsed int
	sinks                             []string
	taken                             map[string]int
}

func newTrialPrinter(out io.Writer, source conf.Source, limit int) *trialPrinter {
	return &trialPrinter{out: bufio.NewWriter(out), source: source, limit: limit, taken: map[string]int{}}
}

// line keeps logged text from acting on the terminal.
func (p *trialPrinter) line(format string, args ...any) {
	_, _ = p.out.WriteString(shown(fmt.Sprintf(format, args...)) + "\n") // Flush has the error
}

func shown(text string) string {
	return strings.NewReplacer("\t", `\t`, `\u000a`, `\n`).Replace(printable.String(text))
}

// sample is one event in a batch. Its batch is nil if the event was removed.
type sample struct {
	*event.Batch
	row int
}

func find(b *event.Batch, end int64) sample {
	if row, found := slices.BinarySearch(b.Ends, end); found {
		return sample{b, row}
	}
	return sample{}
}

func (s sample) fault() string {
	if s.Batch == nil {
		return ""
	}
	faults := s.Column(event.ParseErrorField)
	return string(s.AppendText(nil, faults.Type, faults.At(s.row)))
}

// value shows a field, a string in quotes.
func (s sample) value(name string) string {
	c := s.Column(name)
	text := string(s.AppendText(nil, c.Type, c.At(s.row)))
	if c.At(s.row) == event.Null {
		return "null"
	} else if c.Type == event.String {
		return `"` + text + `"`
	}
	return text
}

// print gives the number of events so far.
func (p *trialPrinter) print(t agent.Trial) int {
	for row, end := range t.Read.Ends {
		if p.events == maxTried {
			break
		}
		stored := find(t.Stored, end)
		unparsed := stored.fault() != ""
		for _, s := range t.Sinks {
			if p.events == 0 {
				p.sinks = append(p.sinks, s.Name)
			}
			unparsed = unparsed || find(s.Intercepted, end).fault() != ""
			if find(s.Written, end).Batch != nil {
				p.taken[s.Name]++
			}
		}
		alike := &p.parsed
		if stored.Batch == nil {
			alike = &p.removed
		} else if unparsed {
			alike = &p.unparsed
		}
		p.events++
		*alike++
		if *alike <= p.limit {
			p.printEvent(t, row)
		}
	}
	return p.events
}

func (p *trialPrinter) printEvent(t agent.Trial, row int) {
	defer p.line("")
	end := t.Read.Ends[row]
	p.line("source %s, event %d: %s", p.source.Name, p.events, excerpt(t.Read.Body(row)))
	stored := find(t.Stored, end)
	if stored.Batch == nil {
		p.line("  removed by an interceptor")
		return
	}
	p.printFields("  ", stored, sample{&event.Batch{Data: t.Read.Data, Bodies: t.Read.Bodies}, row})
	for _, s := range t.Sinks {
		intercepted, written := find(s.Intercepted, end), find(s.Written, end)
		if intercepted.Batch == nil {
			p.line("  sink %s: removed by an interceptor", s.Name)
			continue
		}
		switch {
		case written.Batch == nil:
			p.line("  sink %s: left out by where", s.Name)
		case written.Chosen:
			encoder := format.NewJSON(time.UTC)
			encoder.Bind(written.Batch)
			p.line("  sink %s: takes %s", s.Name, excerpt(bytes.TrimSpace(encoder.AppendRow(nil, written.row))))
		default:
			p.line("  sink %s: takes it", s.Name)
		}
		p.printFields("    ", intercepted, stored)
	}
}

// printFields shows what has changed since an earlier stage, but not the nulls of a line that did not parse.
func (p *trialPrinter) printFields(indent string, s, before sample) {
	fault, width := s.fault(), 0
	columns := slices.DeleteFunc(append(slices.Clone(s.Columns), s.Column(event.BodyField)), func(c event.Column) bool {
		old := c.Name == event.BodyField || before.Has(c.Name)
		return c.Name == event.ParseErrorField || old && s.value(c.Name) == before.value(c.Name) || c.At(s.row) == event.Null && (c.Sparse || fault != "")
	})
	for _, c := range columns {
		width = max(width, min(len(c.Name), 40))
	}
	for _, c := range columns {
		p.line("%s%-*s  %s", indent, width, c.Name, excerpt([]byte(s.value(c.Name))))
	}
	if fault == before.fault() {
		return
	}
	p.line("%sdoes not parse: %s", indent, fault)
	if place := columnOfFault.FindStringSubmatch(fault); place != nil && bytes.Equal(s.Body(s.row), before.Body(before.row)) {
		column, _ := strconv.Atoi(place[1])
		text := []rune(string(s.Body(s.row)))
		at := min(max(column-1, 0), len(text))
		left := shown(string(text[max(at-50, 0):at]))
		p.line("%s  %s%s", indent, left, string(text[at:min(at+25, len(text))]))
		p.line("%s  %*s", indent, utf8.RuneCountInString(left)+1, "^")
	}
}

var columnOfFault = regexp.MustCompile(`^column (\d+):`)

func excerpt(text []byte) string {
	const most = 1000
	if len(text) > most {
		return fmt.Sprintf("%s... (%s in all)", text[:most], setting.Size(len(text)))
	}
	return string(text)
}

func (p *trialPrinter) summarize() error {
	comma := func(n int) string { return number(int64(n)) }
	p.line("source %s: events read %s, removed %s, not parsed %s", p.source.Name, comma(p.events), comma(p.removed), comma(p.unparsed))
	for _, name := range p.sinks {
		p.line("sink %s: takes %s", name, comma(p.taken[name]))
	}
	if p.events == maxTried {
		p.line("Only the first %s events were tried.", comma(maxTried))
	}
	if p.source.Kind != "tail" && p.source.Kind != "files" {
		p.line("Each line was taken as a body. Fields that the %s source itself would add are missing.", p.source.Kind)
	}
	return p.out.Flush()
}
