package flume

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	secretKey = regexp.MustCompile(`(?i)pas+w|pwd|secret|token|jaas|credential|user\.info`)
	// A stray backslash joins a line with a secret to the value above it, and a URL can hold one.
	secretText = regexp.MustCompile(`(?i)((?:pas+w|secret|token|jaas)[\w.-]*\s*=\s*)(?:\\.|[^"])*|(://[^/:\s]*:)\S*(@)`)
)

// isSecret goes by the key alone, whatever its agent and component are called.
func isSecret(key string) bool { return secretKey.MatchString(key[len(componentKey.FindString(key)):]) }

// hide takes secrets out of a message.
func (t *Translation) hide(message string) string {
	for _, secret := range t.secrets {
		message = strings.ReplaceAll(message, secret, "(secret)")
	}
	return secretText.ReplaceAllString(message, "$1$2(secret)$3")
}

// Shorter text turns up by chance, so hiding it would garble messages, and so give it away.
const shortestSecret = 6

func (t *translator) keepSecret(text string) {
	const most = 1000
	if len(text) >= shortestSecret && len(t.secrets) < most {
		t.secrets = append(t.secrets, text)
	}
}

// secret is a setting's value that Public takes from a variable.
type secret struct{ text, variable string }

var notInVariable = regexp.MustCompile(`\W`)

// setSecret sets a value that only Text may hold, unless it comes from the environment anyway.
func (s section) setSecret(b *block, name string, v value) {
	s.keepSecret(v.text)
	for variable, text := range v.variables {
		if text == v.text {
			b.put(name, secret{v.text, variable}, v)
			return
		}
	}
	variable := s.variableFor(s.name+"_"+name, v.text)
	b.put(name, secret{v.text, variable}, v)
	s.change(v, "import prints no secret. Its HCL takes %s from the environment variable %s", name, variable)
}

// variableFor never gives two secrets one variable, though a source and a sink may have the same name.
func (t *translator) variableFor(name, text string) string {
	name = strings.ToUpper(notInVariable.ReplaceAllString(name, "_"))
	for n, variable := 2, name; ; n, variable = n+1, fmt.Sprint(name, "_", n) {
		if held, taken := t.secretIn[variable]; !taken || held == text {
			t.secretIn[variable] = text
			return variable
		}
	}
}
