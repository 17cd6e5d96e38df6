package flume

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"weblog-agent/internal/service"
)

// absolute starts a path where Flume does, at the working directory.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// local makes a key's path absolute.
func (s section) local(v value) value {
	if v.text == "" {
		return v
	}
	if !filepath.IsAbs(v.text) {
		s.change(v, "a relative path starts at the working directory, which is now %s", absolute("."))
	}
	return v.with(absolute(v.text))
}

// home is Java's, which comes from the user database before it comes from HOME.
func (t *translator) home() string {
	me, err := user.Current()
	if err != nil {
		me = &user.User{}
	}
	return cmp.Or(t.system["user.home"], me.HomeDir, os.Getenv("HOME"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// dataDir is where the file says that Flume's own state goes, as that disk is writable, lasting and this agent's alone.
// A folder that an earlier run made comes first, so that adding a key or changing user does not move it.
func (t *translator) dataDir(agent section) value {
	if chosen := agent.get("data_dir"); chosen.given {
		return agent.local(chosen)
	}
	file, agentName := absolute(t.path), strings.ReplaceAll(t.Agent, "/", "-")
	name := strings.TrimSuffix(file, filepath.Ext(file)) + "." + agentName + ".data"
	beside := agent.here().with(service.MoveToState(name))
	atHome := agent.here().with(filepath.Join(t.home(), ".flume", "weblog-agent", name))
	choices := slices.Concat(t.stateDirs, []value{beside, atHome})
	if beside.text == name && (strings.HasPrefix(file, "/etc/") || unix.Access(filepath.Dir(file), unix.W_OK) != nil) {
		choices = slices.Concat(t.stateDirs, []value{atHome, beside})
	}
	dir := choices[max(0, slices.IndexFunc(choices, func(v value) bool { return exists(v.text) }))]
	agent.change(dir, "positions and queued events are kept in %s. Do not delete it with Flume's files. The key %s.data_dir names another folder", dir.text, t.Agent)
	return dir
}

// siteDir finds the folder with a file such as core-site.xml, where flume-ng would: in Flume's own, or the service's.
func (t *translator) siteDir(file, service string) string {
	variable := strings.ToUpper(service)
	dirs := []string{t.flags.ConfDir, os.Getenv(variable + "_CONF_DIR")}
	if home := os.Getenv(variable + "_HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, "etc", service), filepath.Join(home, "conf"))
	}
	for _, dir := range append(dirs, filepath.Join("/etc", service, "conf")) {
		if dir != "" && exists(filepath.Join(dir, file)) {
			return absolute(dir)
		}
	}
	return ""
}

// zone is the JVM's.
func (s section) zone() value { return ianaZone(s.here().with(s.system["user.timezone"]).or("Local")) }

var javaOffset = regexp.MustCompile(`^GMT([+-])0?(\d|1[0-4])(?::?00)?$`)

// ianaZone rewrites Java's GMT+8, whose name in the IANA database has the other sign.
func ianaZone(v value) value {
	if parts := javaOffset.FindStringSubmatch(v.text); parts != nil {
		return v.with("Etc/GMT" + map[string]string{"+": "-", "-": "+"}[parts[1]] + parts[2])
	}
	return v
}
