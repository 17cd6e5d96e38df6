package conf

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"weblog-agent/internal/setting"
)

// resolveChannel gives the channel that a block means, or nothing after reporting it.
func (l *loader) resolveChannel(b block, name string) string {
	var names []string
	for _, c := range l.config.Channels {
		names = append(names, c.Name)
	}
	switch {
	case slices.Contains(names, name):
		return name
	case name == "" && len(names) == 1:
		return names[0]
	case b.failed["channel"], name != "" && l.lostBlock:
	case slices.Equal(names, []string{DefaultChannel}):
		l.reportf(b.at("channel"), "%s uses unknown channel %q. Leave the setting out, or add: channel \"file\" %[2]q {}", b.title, name)
	case name == "":
		l.reportf(b.header, "%s must name its channel, as there are several: %s", b.title, strings.Join(names, ", "))
	default:
		l.reportf(b.at("channel"), "%s uses unknown channel %q. %s", b.title, name, setting.Suggest(name, names))
	}
	return ""
}

// resolveFrom leaves in From the sources that the sink reads. If it is wrong, that is all
// of them, so that the sink's fields do not seem wrong too.
func (l *loader) resolveFrom(b block, s *Sink) {
	var all, reachable []string
	for _, source := range l.config.Sources {
		all = append(all, source.Name)
		if source.Channel == s.Channel || source.Channel == "" || s.Channel == "" {
			reachable = append(reachable, source.Name)
		}
	}
	sound := len(l.problems)
	for _, name := range s.From {
		switch {
		case slices.Contains(reachable, name):
		case slices.Contains(all, name):
			l.reportf(b.at("from"), "%s reads source %q, which is not on its channel %q. Give both the same channel", b.title, name, s.Channel)
		case !l.lostBlock:
			l.reportf(b.at("from"), "%s reads unknown source %q. %s", b.title, name, setting.Suggest(name, all))
		}
	}
	if b.Attributes["from"] != nil && len(s.From) == 0 && !b.failed["from"] {
		l.reportf(b.at("from"), "from: is empty, so the sink would get nothing. Leave it out to take every source")
	}
	if s.FromAll = len(s.From) == 0; s.FromAll || len(l.problems) > sound {
		s.From = reachable
	}
}

// checkAllRead refuses a source whose events would go nowhere.
func (l *loader) checkAllRead(blocks hclsyntax.Blocks) {
	for i, source := range l.config.Sources {
		if !slices.ContainsFunc(l.config.Sinks, func(s Sink) bool { return slices.Contains(s.From, source.Name) }) {
			l.reportf(blocks[i].TypeRange, "no sink reads source %q, so its events would be dropped. Add a sink on channel %q, or name it in a from",
				source.Name, source.Channel)
		}
	}
}
