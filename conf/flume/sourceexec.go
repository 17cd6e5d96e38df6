package flume

import (
	"path/filepath"
	"regexp"
	"strings"

	"weblog-agent/internal/glob"
)

func execSource(in *inlet) *block {
	command, shell := in.need("command"), in.get("shell")
	in.ignore("restartThrottle", "the wait before a restart grows from 1 s to 1 min")
	in.ignore("logStdErr", "stderr always goes to the agent's log")
	if b := followed(in, command, shell); b != nil {
		in.ignore("restart", "no command is run")
		return b
	}
	words := strings.Fields(command.text)
	if shell.given {
		words = append(strings.Fields(shell.text), command.text)
	} else if strings.ContainsAny(command.text, "|<>") {
		in.warn(command, "without the key shell, | < and > are plain arguments, as in Flume. Add shell = /bin/sh -c")
	}
	if len(words) > 0 && strings.Contains(words[0], "/") {
		words[0] = absolute(words[0])
	}
	b := in.block("source", "exec").put("command", words, command)
	if !in.flag("restart", false) {
		b.put("restart", false, in.here())
	}
	in.needUTF8("charset")
	in.change(command, "the command runs in the working directory; from an HCL file, in that file's folder")
	return b
}

var (
	// An option of tail that leaves the lines as they are.
	tailOption = regexp.MustCompile(`^(?:-[qFf]*(?:[nc] ?(\+?)(\d+)|s ?[\d.]+)|-\d*[qFf]*|--(?:lines|bytes)[= ](\+?)(\d+)|(\+)(\d+)[fF]?|` +
		`--follow(?:=name|=descriptor)?|--retry|--quiet|--silent|--(?:sleep-interval|max-unchanged-stats)=[\d.]+)(?: |$)`)
	follows = regexp.MustCompile(`^(?:-[^-]*[fF]|--follow|\+\d+[fF])`)
	// Under another, such as ssh or docker exec, a path names some other file than the agent sees.
	plainShell = regexp.MustCompile(`^((\S*/)?(env|busybox)\s+)?(\S*/)?(a|ba|da|z|k|mk|c|tc|fi)?sh(\s|$)`)
	plainPath  = regexp.MustCompile(`^[\pL\pN_/.*?\[][\pL\pN_/.*?\[\]@:+,=%-]*$`)
)

// followed gives a tail source for a command that only follows files, or else nil.
func followed(in *inlet, command, shell value) *block {
	program, rest, _ := strings.Cut(strings.Join(strings.Fields(command.text), " "), " ")
	if filepath.Base(program) != "tail" || shell.given && !plainShell.MatchString(shell.text) {
		return nil
	}
	var paths []string
	following, whole := false, false
	for rest != "" {
		if option := tailOption.FindStringSubmatch(rest); option != nil {
			switch start := strings.Join(option[1:], ""); {
			case start == "+0" || start == "+1":
				whole = true
			case strings.HasPrefix(start, "+"):
				return nil
			}
			following, rest = following || follows.MatchString(option[0]), rest[len(option[0]):]
			continue
		}
		var path string
		if path, rest, _ = strings.Cut(rest, " "); !plainPath.MatchString(path) {
			return nil
		}
		path = in.local(command.with(path)).text
		if !shell.given {
			path = glob.Literal(path)
		}
		paths = append(paths, path)
	}
	if !following || len(paths) == 0 {
		return nil
	}
	b, start := in.block("source", "tail").put("paths", paths, command), "start"
	if !whole {
		start = "end"
		b.put("start_at", start, command)
	}
	in.change(command, "the agent follows the file itself, and keeps its position across restarts. Flume's tail has none to take over, so the first run begins at the file's %s", start)
	return in.setEncoding(b, "charset")
}
