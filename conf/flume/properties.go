package flume

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const maxFileSize = 4 << 20

type property struct {
	origin
	text string // with its variables
	read bool   // by the translation
}

var (
	lineEnd    = regexp.MustCompile(`\r\n?|\n`)
	keyAndRest = regexp.MustCompile(`(?s)^((?:\\.|[^\\=: \t\f])*)[ \t\f]*[=:]?(.*)$`)
	javaEscape = regexp.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\.?`)
	controls   = map[string]string{`\t`: "\t", `\n`: "\n", `\r`: "\r", `\f`: "\f"}
)

// readProperties follows java.util.Properties and Flume's trimming. Unlike the libraries for that, it keeps each key's line.
func (t *translator) readProperties(text []byte) {
	t.properties = map[string]*property{}
	if len(text) > maxFileSize {
		t.note(Error, origin{}, "the file is over %d MiB, which no Flume config is", maxFileSize>>20)
		return
	}
	if !utf8.Valid(text) {
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text) // every byte has a meaning
	}
	lines := lineEnd.Split(string(text), -1)
	for i := 0; i < len(lines); i++ {
		first, line := i+1, strings.TrimLeft(lines[i], " \t\f")
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var whole strings.Builder
		for ; (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 && i+1 < len(lines); i++ {
			whole.WriteString(line[:len(line)-1])
			line = strings.TrimLeft(lines[i+1], " \t\f")
		}
		if parts := keyAndRest.FindStringSubmatch(whole.String() + line); parts != nil {
			t.addProperty(origin{unescape(parts[1]), first}, unescape(parts[2]))
		}
	}
}

func (t *translator) addProperty(at origin, text string) {
	p := &property{origin: at, text: text}
	if isSecret(at.key) && !strings.Contains(text, "${") {
		t.keepSecret(text)
	}
	if earlier := t.properties[at.key]; earlier != nil && earlier.text != text && componentKey.MatchString(at.key) && t.mayBeOurs(at.key) {
		t.note(Warning, earlier.origin, "line %d sets this key again, and the last one counts", at.line)
	}
	t.properties[at.key] = p
}

// mayBeOurs is asked before the agent is chosen.
func (t *translator) mayBeOurs(key string) bool {
	return t.flags.Agent == "" || strings.HasPrefix(key, t.flags.Agent+".")
}

func unescape(text string) string {
	return trim(javaEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) < len(`\u0000`) {
			return cmp.Or(controls[escape], escape[1:])
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern has checked them
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	}))
}

// trim is Java's, which takes off control characters too.
func trim(text string) string { return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }) }
