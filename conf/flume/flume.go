// Package flume translates one agent of a Flume properties file into HCL, and reports what differs.
//
// Each component's function reads its keys from a section and returns a block. A key that no
// function asked for is reported, so none is dropped in silence.
package flume

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"weblog-agent/internal/component"
	"weblog-agent/internal/flumestate"
	"weblog-agent/internal/setting"
)

// Translation is an agent in HCL.
type Translation struct {
	Agent string
	// Text holds the file's secrets, and is for loading. Public takes them from the environment, and is for showing.
	Text, Public []byte
	Notes        []Note // in the order of their lines

	origins      []origin // for each line of Text
	secrets      []string
	dir          string
	fileChannels []fileChannelDirs
}

// origin is a key of the properties file, and its line.
type origin struct {
	key  string
	line int
}

type translator struct {
	Translation
	flags      component.FlumeFlags
	path       string
	system     map[string]string // Java's system properties
	properties map[string]*property
	keys       []string // of the agent, sorted
	noted      map[Note]bool
	secretIn   map[string]string // by the variable that Public names
	stateDirs  []value           // where Flume keeps its own state, best first
}

var declaration = regexp.MustCompile(`(?m)(?:^|\r)[ \t\f]*[^\s.#!=:"]+\.(?:sources|sinks|channels)[\s.=:]`)

// Is tells a Flume file from HCL.
func Is(path string, text []byte) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".properties" || extension != ".hcl" && declaration.Match(text)
}

// Translate reads the file's text. It looks at local files, but changes none, runs nothing and connects to nothing.
func Translate(path string, text []byte, flags component.FlumeFlags) *Translation {
	t := &translator{flags: flags, path: path, noted: map[Note]bool{}, secretIn: map[string]string{}}
	t.readProperties(text)
	t.readSystemProperties()
	if t.chooseAgent() {
		agent := t.section(t.Agent)
		blocks := t.wire(agent)
		top := &block{blocks: blocks}
		dir := t.dataDir(agent)
		if !dir.failed {
			t.dir = dir.text
		}
		top.set("data_dir", dir)
		if t.system["flume.monitoring.type"] != "" {
			agent.warn(agent.here(), "-Dflume.monitoring.type has no effect. In HCL, an admin block serves metrics to Prometheus")
		}
		t.reportUnread()
		t.Text, t.origins = top.render(false)
		t.Public, _ = top.render(true)
	}
	t.sortNotes()
	for i, n := range t.Notes {
		t.Notes[i].Text = t.hide(n.Text)
	}
	return &t.Translation
}

func (t *translator) chooseAgent() bool {
	declared := map[string]bool{}
	for key := range t.properties {
		if agent, rest, _ := strings.Cut(key, "."); rest == "sources" || rest == "channels" || rest == "sinks" {
			declared[agent] = true
		}
	}
	agents, top := slices.Sorted(maps.Keys(declared)), origin{line: 1}
	switch t.Agent = t.flags.Agent; {
	case len(agents) == 0:
		t.note(Error, top, "the file declares no Flume agent, as a line such as a1.sources = r1 would")
	case t.Agent == "" && len(agents) > 1:
		t.note(Error, top, "the file has several agents: %s. Choose one with -n", strings.Join(agents, ", "))
	case t.Agent != "" && !declared[t.Agent]:
		t.note(Error, top, "the file has no agent %q. %s", t.Agent, setting.Suggest(t.Agent, agents))
	default:
		t.Agent = cmp.Or(t.Agent, agents[0])
		for _, key := range slices.Sorted(maps.Keys(t.properties)) {
			if agent, _, _ := strings.Cut(key, "."); agent == t.Agent {
				t.keys = append(t.keys, key)
			} else if p := t.properties[key]; declared[agent] {
				p.read = true
			}
		}
		return true
	}
	return false
}

type fileChannelDirs struct {
	at   origin
	dirs []string
}

// CheckDrained warns of each file channel of Flume's that may still hold events.
func (t *Translation) CheckDrained() {
	for _, c := range t.fileChannels {
		if warning := flumestate.ChannelWarning(c.dirs); warning != "" {
			t.Notes = append(t.Notes, Note{Warning, c.at.line, c.at.key, warning})
		}
	}
	t.sortNotes()
}

// DataDir is the agent's, whatever is wrong with its components.
func (t *Translation) DataDir() (string, error) {
	if t.dir == "" {
		return "", errors.New(strings.TrimSuffix(t.Notes[slices.IndexFunc(t.Notes, Note.isError)].Text, "."))
	}
	return t.dir, nil
}

// Blame notes a problem with a line of Text at the key that the line came from.
func (t *Translation) Blame(line int, problem string) {
	from := t.origins[min(max(line, 1), len(t.origins))-1]
	if n := (Note{Error, max(from.line, 1), from.key, t.hide(problem)}); !slices.Contains(t.Notes, n) {
		t.Notes = append(t.Notes, n)
		t.sortNotes()
	}
}

func (t *Translation) sortNotes() {
	slices.SortStableFunc(t.Notes, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
}

// Level says how much a note matters.
type Level string

// The levels.
const (
	Error   Level = "error"   // the agent does not start
	Warning Level = "warning" // probably a mistake, or something to do before the switch
	Changed Level = "changed" // the key means something else here
	Ignored Level = "ignored" // the key has no effect here
)

// Note is a line of the report.
type Note struct {
	Level Level
	Line  int
	Key   string // may be empty
	Text  string
}

// Sentence is the note without its level and line.
func (n Note) Sentence() string {
	text := strings.TrimPrefix(n.Key+": "+n.Text, ": ")
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// In gives the note as a compiler would.
func (n Note) In(path string) string {
	return fmt.Sprintf("%s:%d: %s: %s", path, n.Line, n.Level, n.Sentence())
}

// Failed reports whether a note is an error. Without a translation, none is.
func (t *Translation) Failed() bool { return t != nil && slices.ContainsFunc(t.Notes, Note.isError) }

func (n Note) isError() bool { return n.Level == Error }

func (t *translator) note(level Level, at origin, format string, args ...any) {
	if n := (Note{level, max(at.line, 1), at.key, fmt.Sprintf(format, args...)}); !t.noted[n] {
		t.noted[n], t.Notes = true, append(t.Notes, n)
	}
}
