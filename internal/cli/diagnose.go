package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"weblog-agent/agent"
	"weblog-agent/internal/setting"
)

// health is the exit code of status, as Nagios and its kin read one.
type health int

const (
	well health = iota
	warning
	failing
	unknown
)

func (h health) String() string { return [...]string{"ok", "warning", "failing", "unknown"}[h] }

func (h health) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

const (
	// A warning stands for the rest of a run, but counts only while it keeps coming.
	recently = 15 * time.Minute
	// To be full within this time is worth a warning, even though nothing fails.
	soon = 6 * time.Hour
	// A start reads what has piled up, at a pace that says nothing of the hours ahead.
	settling = time.Minute
	// More findings of one component would bury those of the others.
	maxShown = 5
)

// finding is one thing to tell, in plain words. One that is well is a note.
type finding struct {
	Health    health `json:"health"`
	Component string `json:"component,omitempty"`
	Text      string `json:"text"`
	Outlook   string `json:"outlook,omitempty"` // what follows from it, or what to do
}

// diagnose puts the worst first, and a cause before what it brings about: sinks, channels, sources.
func diagnose(r agent.Report) diagnosis {
	d := diagnosis{Report: &r}
	if !r.Running {
		d.Findings = append(d.Findings, stoppedFinding(r))
	}
	for _, s := range r.Sinks {
		d.Findings = append(d.Findings, sinkFindings(r, s)...)
	}
	for _, c := range r.Channels {
		found := conditionFindings(r, "channel "+c.Name, c.ComponentReport)
		if c.Failing() && r.Running {
			found[0].Outlook = "Files and Kafka keep what is not read yet, while rotation and retention allow. Senders are made to wait."
		}
		d.Findings = append(d.Findings, found...)
	}
	for _, s := range r.Sources {
		d.Findings = append(d.Findings, conditionFindings(r, "source "+s.Name, s.ComponentReport)...)
	}
	if c := r.Config; c.LastError != "" {
		text := fmt.Sprintf("a reload was refused %s ago: %s", span(r.Time.Sub(c.LastAt)), c.LastError)
		d.Findings = append(d.Findings, finding{warning, "config", text, "The config from before stays in force until a reload succeeds."})
	}
	if comesSoon(r, r.Disk.FullIn) {
		d.Findings = append(d.Findings, finding{Health: warning, Component: "disk", Text: diskOutlook(r)})
	}
	d.Findings = merged(d.Findings)
	slices.SortStableFunc(d.Findings, func(a, b finding) int { return cmp.Compare(b.Health, a.Health) })
	if len(d.Findings) > 0 {
		d.Health = d.Findings[0].Health
	}
	return d
}

// merged says once what several components say alike, as every sink does of a line that does not parse.
func merged(all []finding) []finding {
	once := []finding{}
	for _, f := range all {
		if i := slices.IndexFunc(once, func(o finding) bool { return o.Text == f.Text && o.Outlook == f.Outlook && o.Health == f.Health }); i >= 0 {
			once[i].Component += ", " + f.Component
		} else {
			once = append(once, f)
		}
	}
	return once
}

func comesSoon(r agent.Report, in *agent.Seconds) bool {
	return in != nil && in.Duration() < soon && (*in == 0 || r.Time.Sub(r.Started) >= settling)
}

func stoppedFinding(r agent.Report) finding {
	f := finding{Health: failing, Text: "no agent is running with data_dir " + r.DataDir, Outlook: "What is queued below is delivered at the next start."}
	if len(r.Sinks) == 0 {
		f.Outlook = "None has ever run there. Is this the right config?"
	} else if !slices.ContainsFunc(r.Sinks, func(s agent.SinkReport) bool { return s.Total.Queued > 0 }) {
		f.Outlook = "Nothing is queued. Sources go on from where they were at the next start."
	}
	return f
}

// conditionFindings has the failures first.
func conditionFindings(r agent.Report, name string, c agent.ComponentReport) (found []finding) {
	for _, condition := range c.Conditions {
		f := finding{Component: name, Text: condition.Text}
		switch quiet := r.Time.Sub(condition.At); {
		case condition.Level >= slog.LevelError:
			f.Health = failing
			if !condition.Since.IsZero() {
				f.Text = fmt.Sprintf("for %s: %s", span(r.Time.Sub(condition.Since)), f.Text)
			}
		case condition.Level >= slog.LevelWarn && quiet < recently:
			f.Health = warning
		case condition.Level >= slog.LevelWarn:
			f.Text = fmt.Sprintf("%s ago: %s", span(quiet), f.Text)
		}
		found = append(found, f)
	}
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(b.Health, a.Health) })
	if more := len(found) - maxShown; more > 1 {
		found = append(found[:maxShown], finding{Health: found[maxShown].Health, Component: name, Text: fmt.Sprintf("and %d more, which --json lists", more)})
	}
	if last := c.LastError; last != nil && !c.Failing() {
		found = append(found, finding{Component: name, Text: fmt.Sprintf("has recovered from a failure %s ago: %s", span(r.Time.Sub(last.At)), last.Text)})
	}
	return found
}

func sinkFindings(r agent.Report, s agent.SinkReport) []finding {
	name := "sink " + s.Name
	found := conditionFindings(r, name, s.ComponentReport)
	switch {
	case !r.Running:
	case s.Failing():
		found[0].Outlook = backlogOutlook(s)
	case s.Stuck():
		text := fmt.Sprintf("for %s: nothing has reached %s, and no error has come; it hangs or is very slow", span(s.Stalled.Duration()), cmp.Or(s.Destination, "the destination"))
		found = append(found, finding{failing, name, text, backlogOutlook(s)})
	case comesSoon(r, s.Backlog.FullIn):
		found = append(found, finding{warning, name, "it is slower than its sources, and falls behind", backlogOutlook(s)})
	}
	if s.DeadBytes > 0 {
		text := fmt.Sprintf("the destination has refused %s, kept as dead letters (%s)", count(s.Total.DeadLetters, "event"), setting.Size(s.DeadBytes))
		found = slices.DeleteFunc(found, func(f finding) bool { return strings.Contains(f.Text, agent.Refusals) })
		found = append(found, finding{warning, name, text, "weblog-agent dead-letters list says why; then replay or discard them."})
	}
	if n := s.Total.Replaying; n > 0 {
		found = append(found, finding{Component: name, Text: "a replay has " + count(n, "dead letter") + " to go"})
	}
	return found
}

func backlogOutlook(s agent.SinkReport) string {
	b := s.Backlog
	if b.Events == 0 {
		return "No event is waiting for it."
	}
	text := fmt.Sprintf("Queued: %s (%s), the oldest for %s. ", count(b.Events, "event"), setting.Size(b.Bytes), span(b.Age.Duration()))
	what, then := "channel "+s.Channel, "sources wait"
	if b.FullBy == agent.ByDisk {
		what = "the disk"
	}
	if s.Skips {
		then = `this sink loses its oldest events, as when_full is "skip"`
	}
	switch {
	case b.FullIn == nil:
		return text + "At this pace there is room for a month or more."
	case *b.FullIn == 0:
		return text + fmt.Sprintf("Now %s is full, so %s.", what, then)
	}
	return text + fmt.Sprintf("At this pace %s is full in %s, and then %s.", what, span(b.FullIn.Duration()), then)
}

func diskOutlook(r agent.Report) string {
	text := setting.Size(r.Disk.Free).String() + " free"
	switch in := r.Disk.FullIn; {
	case !r.Running:
		return text
	case in == nil:
		return text + "; at this pace that lasts a month or more"
	case *in == 0:
		return text + ", which is too little for the channel to take more"
	}
	return fmt.Sprintf("%s and falling by %s/s; at this pace sources wait for room in %s", text, setting.Size(r.Disk.Fall), span(r.Disk.FullIn.Duration()))
}

// span is a length of time, in two units at most.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}
