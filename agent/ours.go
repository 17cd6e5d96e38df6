package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
)

// ours keeps a source from reading what the agent writes, which would never end. The config may name a local folder through a link.
func (a *Agent) ours(path string) bool {
	within := func(dir string) bool { return strings.HasPrefix(path, dir+"/") }
	return within(a.data.path) || within(a.realData()) || slices.ContainsFunc(a.now().config.Sinks, func(s conf.Sink) bool {
		spooler, ok := s.Sink.(component.Spooler)
		if !ok {
			return false
		}
		root := spooler.Destination()
		return spooler.Owns(path) || filepath.IsAbs(root) && spooler.Owns(root+"/"+filepath.Base(path)) && within(withoutLinks(root))
	})
}

func withoutLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
