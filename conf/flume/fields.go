package flume

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"weblog-agent/internal/event"
)

// timeHeader is Flume's name for the event's time.
const timeHeader = "timestamp"

// aliasPrefix goes before the name of a header when a field has that name already.
const aliasPrefix = "header_"

// headers is those that events may have at some point. The key "*" means that senders name more.
type headers map[string]bool

func (h headers) has(name string) bool { return h[name] || h["*"] }

func (h headers) add(names ...string) {
	for _, name := range names {
		h[name] = true
	}
}

func union(all ...headers) headers {
	sum := headers{}
	for _, h := range all {
		maps.Copy(sum, h)
	}
	return sum
}

// field is the name that a header has here.
func field(header string) string {
	if slices.Contains([]string{event.TimeField, event.BodyField, event.ParseErrorField}, header) {
		return aliasPrefix + header
	}
	return header
}

// newField adds the header that a key names.
func (h headers) newField(name value) value {
	h.add(name.text)
	return name.with(field(name.text))
}

var pathToken = regexp.MustCompile(`%\{[\w.-]+\}|%\[\w+\]|%[\w%]?|\$?\{[^{}]*\}|[{}]`)

// template rewrites Flume's escapes. What Flume would replace by nothing is taken out.
func (s section) template(v value, known headers) value {
	return v.with(pathToken.ReplaceAllStringFunc(v.text, func(token string) string {
		header := strings.Trim(token, "%{}")
		switch {
		case token[0] == '$':
			s.fail(v, "%s is neither a key of this file nor set in the environment", token)
		case token[0] != '%':
			s.fail(v, "braces are supported only around a header's name, as in %%{host}")
		case token == "%":
			return "%%"
		case token == "%{"+timeHeader+"}":
			return "%t"
		case token[1] == '{' && known.has(header):
			return "{" + field(header) + "}"
		case token[1] == '{':
			s.warn(v, "no source or interceptor sets the header %s, so %s stands for nothing, as in Flume", header, token)
		case token[1] == '[' || strings.Contains("%YymnbBdejDaApHkIlMScstz", token[1:]):
			return token
		default:
			s.warn(v, "%s is no escape, and stands for nothing, as in Flume", token)
		}
		return ""
	}))
}
