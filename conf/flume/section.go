package flume

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"weblog-agent/internal/setting"
)

// value is what a key holds. For a key that is left out, the origin is its component's type.
type value struct {
	origin
	text      string
	given     bool
	failed    bool              // and reported
	variables map[string]string // of the environment, that went into the text
}

// or supplies a default.
func (v value) or(text string) value {
	v.text = cmp.Or(v.text, text)
	return v
}

// with is other text from the same key.
func (v value) with(text string) value {
	v.text = text
	return v
}

func (v value) is(choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(v.text, choice) })
}

func (v value) words() []string {
	var words []string
	seen := map[string]bool{}
	for word := range strings.FieldsSeq(v.text) {
		if !seen[word] {
			seen[word], words = true, append(words, word)
		}
	}
	return words
}

// items splits at commas.
func (v value) items() []string { return strings.Fields(strings.ReplaceAll(v.text, ",", " ")) }

// section is the keys of the agent or of a component.
type section struct {
	*translator
	name   string
	prefix string
	at     origin
	asked  map[string]bool // keys that it may have
}

func (t *translator) section(prefix string) section {
	s := section{t, last(prefix), prefix + ".", origin{prefix, 1}, map[string]bool{}}
	if keys := s.under(""); len(keys) > 0 {
		s.at.line = cmp.Or(t.properties[s.prefix+"type"], t.properties[s.prefix+keys[0]]).line
	}
	return s
}

func (s section) sub(name string) section { return s.section(s.prefix + name) }

// under lists the rest of each key that starts so.
func (s section) under(start string) (rests []string) {
	from, _ := slices.BinarySearch(s.keys, s.prefix+start)
	for _, key := range s.keys[from:] {
		rest, found := strings.CutPrefix(key, s.prefix+start)
		if !found {
			break
		}
		rests = append(rests, rest)
	}
	return rests
}

// get takes the first of a key and its older names that is set. As in Flume, an empty one is not.
func (s section) get(keys ...string) value {
	found := value{origin: s.at}
	for _, key := range keys {
		s.asked[key] = true
		if p := s.properties[s.prefix+key]; p != nil {
			p.read = true
			if v := s.expand(p); v.text != "" && found.given {
				s.note(Ignored, v.origin, "%s takes its place", strings.TrimPrefix(found.key, s.prefix))
			} else if v.text != "" {
				found, found.given = v, true
				s.checkSlips(v)
			}
		}
	}
	return found
}

var (
	freeText = regexp.MustCompile(`(?i)(regex|pattern|matching|command|shell|value|string|separator|type)$`)
	slip     = regexp.MustCompile(`^".*"$|\s#`)
)

// checkSlips warns of what other formats would not take for part of a value.
func (s section) checkSlips(v value) {
	if slip.MatchString(v.text) && !freeText.MatchString(v.key) && !isSecret(v.key) {
		s.warn(v, "quotes, and a comment on the same line, are part of a value, as in Flume")
	}
}

func (s section) need(keys ...string) value {
	v := s.get(keys...)
	if !v.given {
		s.fail(v, "needs the key %s", keys[0])
		v.failed = true
	}
	return v
}

// flag is true only for the word true, as in Flume.
func (s section) flag(key string, otherwise bool) bool {
	v := s.get(key).or(strconv.FormatBool(otherwise))
	if !v.is("true", "false") {
		s.warn(v, "%s counts as false", quote(v))
	}
	return v.is("true")
}

func (s section) number(key string, otherwise int64) (int64, value) {
	v := s.get(key).or(strconv.FormatInt(otherwise, 10))
	n, err := strconv.ParseInt(v.text, 10, 64)
	if err != nil {
		s.fail(v, "%s is not a whole number", quote(v))
		return otherwise, v
	}
	return n, v
}

func (s section) address(host, port value) value {
	if _, err := strconv.ParseUint(port.text, 10, 16); err != nil {
		s.fail(port, "%s is not a port", quote(port))
	}
	return port.with(net.JoinHostPort(strings.Trim(host.text, "[]"), port.text))
}

// peek gives a number that only Flume has a use for, and leaves its key to be reported.
func (s section) peek(key string, otherwise int64) int64 {
	if p := s.properties[s.prefix+key]; p != nil {
		if n, err := strconv.ParseInt(p.text, 10, 64); err == nil {
			return n
		}
	}
	return otherwise
}

// choice gives one of some words, of which the first is the default.
func (s section) choice(key string, choices ...string) value {
	v := s.get(key).or(choices[0])
	i := slices.IndexFunc(choices, func(choice string) bool { return v.is(choice) })
	if i < 0 {
		s.fail(v, "%s is not supported. %s", quote(v), setting.Suggest(short(v.text), choices))
	}
	return v.with(choices[max(i, 0)])
}

// quote shows a value in a message, and points out the commonest slip.
func quote(v value) string {
	if strings.Contains(v.text, "#") {
		return fmt.Sprintf("%.100q (a comment needs a line of its own)", v.text)
	}
	return fmt.Sprintf("%.200q", v.text)
}

// all finds the keys that are set among some, where a final * stands for any rest. It fills in no variable.
func (s section) all(keys string) (found []*property) {
	for key := range strings.FieldsSeq(keys) {
		start, open := strings.CutSuffix(key, "*")
		s.asked[key] = !open
		for _, rest := range s.under(start) {
			if p := s.properties[s.prefix+start+rest]; !p.read && (open || rest == "") {
				p.read, found = true, append(found, p)
			}
		}
	}
	return found
}

// ignore reports keys that have no effect, and that were not read before.
func (s section) ignore(keys, why string) {
	for _, p := range s.all(keys) {
		s.note(Ignored, p.origin, "%s", why)
	}
}

// refuse reports keys whose effect cannot be had.
func (s section) refuse(keys, why string) {
	for _, p := range s.all(keys) {
		s.note(Error, p.origin, "%s", why)
	}
}

// The usual reasons to ignore a key.
const (
	selfTuning = "the agent tunes this itself"
	noLimit    = "the agent has no such limit, and keeps a long line whole"
)

func (s section) fail(v value, format string, args ...any) {
	if !v.failed {
		s.note(Error, v.origin, format, args...)
	}
}

func (s section) warn(v value, format string, args ...any) {
	s.note(Warning, v.origin, format, args...)
}

func (s section) change(v value, format string, args ...any) {
	s.note(Changed, v.origin, format, args...)
}

// here stands for the component as a whole.
func (s section) here() value { return value{origin: s.at} }

func last(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

// short keeps the search for a near name quick.
func short(name string) string { return name[:min(len(name), 100)] }

// finish warns of the keys that nothing asked for.
func (s section) finish() {
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(s.asked)), func(key string) bool { return !s.asked[key] })
	var lasts []string
	for _, key := range known {
		lasts = append(lasts, last(key))
	}
	for _, p := range s.all("*") {
		key := strings.TrimPrefix(p.key, s.prefix)
		meant := setting.Nearest(short(key), known)
		if i := slices.Index(lasts, setting.Nearest(short(last(key)), lasts)); meant == "" && i >= 0 && known[i] != "type" { // hdfs.serializer, or fileType
			meant = known[i]
		}
		if meant != "" {
			meant = fmt.Sprintf(". Did you mean %q?", meant)
		}
		s.note(Warning, p.origin, "Flume has no such key here and ignores it, as does this agent%s", meant)
	}
}

var componentKey = regexp.MustCompile(`^([^.]+)\.(sources|channels|sinks|sinkgroups)\.([^.]+)\.`)

// reportUnread warns of the keys outside the listed components, once for each component.
func (t *translator) reportUnread() {
	unread := slices.DeleteFunc(slices.Collect(maps.Values(t.properties)), func(p *property) bool { return p.read })
	slices.SortFunc(unread, func(a, b *property) int { return a.line - b.line })
	seen := map[string]bool{}
	for _, p := range unread {
		switch parts := componentKey.FindStringSubmatch(p.key); {
		case parts != nil && seen[parts[0]]:
		case parts != nil && parts[1] == t.Agent:
			seen[parts[0]] = true
			t.note(Warning, origin{strings.TrimSuffix(parts[0], "."), p.line}, "%s.%s does not list %s, so it is left out, as in Flume", parts[1], parts[2], parts[3])
		case parts != nil || strings.HasPrefix(p.key, t.Agent+"."):
			t.note(Warning, p.origin, "this is no key of a component of %s, so it is ignored, as in Flume", t.Agent)
		default: // it may be the rest of a secret
			t.note(Warning, origin{line: p.line}, "this line belongs to no agent, so it is ignored, as in Flume")
		}
	}
}
