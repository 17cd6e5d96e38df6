package flume

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	systemProperty = regexp.MustCompile(`(?:^|[\s"'=])-D([\w.-]+)=([^\s"'$]+)(?:$|[\s"'])`)
	exported       = regexp.MustCompile(`^\s*export\s+(\w+)=`)
	forJava        = regexp.MustCompile(`JAVA|JRE|FLUME|CLASSPATH|^PATH$|_HOME$`)
	filterCall     = regexp.MustCompile(`^(\w+)\[['"]?([\w-]+)['"]?\]$`)
)

// readSystemProperties takes the -D options of flume-env.sh, which it does not run, and then those of the command line.
func (t *translator) readSystemProperties() {
	t.system = map[string]string{}
	defer maps.Copy(t.system, t.flags.Properties)
	if t.flags.ConfDir == "" {
		return
	}
	path := filepath.Join(t.flags.ConfDir, "flume-env.sh")
	script, _ := os.ReadFile(path) // Flume does without it too
	for line := range strings.Lines(string(script)) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			if found := systemProperty.FindStringSubmatch(word); found != nil {
				t.system[found[1]] = found[2]
			}
		}
		if found := exported.FindStringSubmatch(line); found != nil && !forJava.MatchString(found[1]) && os.Getenv(found[1]) == "" {
			t.note(Warning, origin{}, "%s is not run, so %s is not set. Set it in the agent's environment", path, found[1])
		}
	}
}

// expansion fills in the variables of one value.
type expansion struct {
	*translator
	value *value
	steps int
}

const maxExpansions = 200

func (t *translator) expand(p *property) value {
	v := value{origin: p.origin}
	e := expansion{translator: t, value: &v}
	if v.text = trim(e.text(p.text)); isSecret(p.key) && v.text != p.text {
		t.keepSecret(v.text)
	}
	return v
}

func (e *expansion) text(text string) string {
	var out strings.Builder
	for {
		before, inner, after, found := cutVariable(text)
		if !found {
			return out.String() + text
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out.WriteString(literal + "${" + inner + "}")
		} else if e.steps++; e.steps > maxExpansions || out.Len() > 1<<16 {
			e.fail("its variables refer to themselves, or there are over %d of them", maxExpansions)
			return ""
		} else {
			out.WriteString(before + e.variable(e.text(inner)))
		}
		text = after
	}
}

// cutVariable finds the first ${...}, which may hold others.
func cutVariable(text string) (before, inner, after string, found bool) {
	before, rest, _ := strings.Cut(text, "${")
	depth := 1
	for i := range len(rest) {
		if strings.HasPrefix(rest[i:], "${") {
			depth++
		} else if rest[i] == '}' {
			depth--
			if depth == 0 {
				return before, rest[:i], rest[i+1:], true
			}
		}
	}
	return "", "", "", false
}

func (e *expansion) variable(inner string) string {
	name, fallback, hasFallback := strings.Cut(inner, ":-")
	scope, short, _ := strings.Cut(name, ":")
	if call := filterCall.FindStringSubmatch(name); call != nil {
		if !strings.EqualFold(e.filterType(call[1]), "env") {
			e.fail("of Flume's config filters, only env is supported. Write ${env:NAME}, and set that variable")
			return ""
		}
		scope, short = "env", call[2]
	}
	text, found := "", false
	switch p := e.properties[name]; {
	case scope == "env":
		if text, found = e.environment(short); !found && !hasFallback {
			e.fail("the environment variable %s is not set", short)
		}
	case scope == "sys":
		if text, found = e.systemProperty(short); !found && !hasFallback {
			e.fail("the system property %s is not set. Add -D%[1]s=VALUE", short)
		}
	case scope == "java" || scope == "date":
		e.fail("${%s:...} is not supported. Write the value itself, or in a path an escape such as %%Y", scope)
	case p != nil:
		p.read = true
		return e.text(p.text)
	default:
		text, found = e.environment(name)
	}
	switch {
	case found:
		return text
	case hasFallback:
		return fallback
	case strings.HasSuffix(e.system["propertiesImplementation"], "EnvVarResolverProperties"):
		return ""
	}
	return "${" + inner + "}" // for a shell or a pattern
}

func (e *expansion) fail(format string, args ...any) {
	e.note(Error, e.value.origin, format, args...)
	e.value.failed = true
}

// filterType reads no variable, as that could lead back here.
func (e *expansion) filterType(name string) string {
	p := e.properties[e.Agent+".configfilters."+name+".type"]
	if p == nil {
		return ""
	}
	return strings.Replace(p.text, "org.apache.flume.configfilter.EnvironmentVariableConfigFilter", "env", 1)
}

func (e *expansion) environment(name string) (string, bool) {
	text, found := os.LookupEnv(name)
	if text != "" {
		if e.value.variables == nil {
			e.value.variables = map[string]string{}
		}
		e.value.variables[name] = text
	}
	return text, found
}

func (t *translator) systemProperty(name string) (string, bool) {
	text, found := t.system[name]
	switch {
	case found:
	case name == "user.home":
		return t.home(), true
	case name == "user.dir":
		return absolute("."), true
	}
	return text, found
}
