package flume

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// block is a block of HCL that knows which key each line came from.
type block struct {
	role, kind, name string // as in: sink "hdfs" "lake". A block of settings has only a role.
	from             origin
	attributes       []attribute
	blocks           []*block
}

type attribute struct {
	name string
	// A string, bool, int64, []string, map[string]string, time.Duration, size or secret.
	value any
	from  value
}

// size is a number of bytes.
type size int64

func (s section) block(role, kind string) *block { return &block{role: role, kind: kind, from: s.at} }

// put adds a setting, or replaces it.
func (b *block) put(name string, content any, from value) *block {
	if i := slices.IndexFunc(b.attributes, func(a attribute) bool { return a.name == name }); i >= 0 {
		b.attributes[i] = attribute{name, content, from}
	} else {
		b.attributes = append(b.attributes, attribute{name, content, from})
	}
	return b
}

// extend adds to a list, and makes no empty one.
func (b *block) extend(name string, items []string, from value) *block {
	if len(items) > 0 {
		earlier, _ := b.get(name).([]string)
		b.put(name, slices.Concat(earlier, items), from)
	}
	return b
}

// set puts text, unless it is empty or one of the values that need no saying.
func (b *block) set(name string, v value, defaults ...string) *block {
	if v.text != "" && !slices.Contains(defaults, v.text) {
		b.put(name, v.text, v)
	}
	return b
}

// enable puts true, if so.
func (b *block) enable(name string, on bool) *block {
	if on {
		b.put(name, true, value{origin: b.from})
	}
	return b
}

// get gives a setting's value, or nil.
func (b *block) get(name string) any {
	for _, a := range b.attributes {
		if a.name == name {
			return a.value
		}
	}
	return nil
}

func (b *block) add(inner ...*block) *block {
	b.blocks = append(b.blocks, inner...)
	return b
}

type renderer struct {
	public  bool
	text    strings.Builder
	origins []origin
}

// render gives the text of a file whose top level is b, and the origin of each line.
func (b *block) render(public bool) ([]byte, []origin) {
	r := renderer{public: public}
	r.body(b)
	return hclwrite.Format([]byte(r.text.String())), r.origins
}

func (r *renderer) line(from origin, text string) {
	r.text.WriteString(text + "\n")
	r.origins = append(r.origins, from)
}

func (r *renderer) body(b *block) {
	for _, a := range b.attributes {
		r.line(a.from.origin, a.name+" = "+r.expression(a))
	}
	for _, inner := range b.blocks {
		if b.role == "" {
			r.line(inner.from, "")
		}
		head := inner.role
		for _, label := range []string{inner.kind, inner.name} {
			if label != "" {
				head += " " + quoted(label)
			}
		}
		switch {
		case len(inner.blocks)+len(inner.attributes) == 0:
			r.line(inner.from, head+" {}")
		case len(inner.blocks) == 0 && len(inner.attributes) == 1:
			only := inner.attributes[0]
			r.line(only.from.origin, head+" { "+only.name+" = "+r.expression(only)+" }")
		default:
			r.line(inner.from, head+" {")
			r.body(inner)
			r.line(inner.from, "}")
		}
	}
}

func (r *renderer) expression(a attribute) string {
	var items []string
	switch v := a.value.(type) {
	case string:
		return r.template(v, a.from)
	case secret:
		if r.public {
			return "env(" + quoted(v.variable) + ")"
		}
		return quoted(v.text)
	case []string:
		for _, item := range v {
			items = append(items, r.template(item, a.from))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]string:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			key := name
			if !hclsyntax.ValidIdentifier(name) || name == "for" {
				key = quoted(name)
			}
			items = append(items, key+" = "+r.template(v[name], a.from))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	case time.Duration:
		return inUnits(int64(v), []unit{{"h", int64(time.Hour)}, {"m", int64(time.Minute)}, {"s", int64(time.Second)}, {"ms", int64(time.Millisecond)}, {"ns", 1}})
	case size:
		return inUnits(int64(v), []unit{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1}})
	}
	return fmt.Sprint(a.value)
}

type unit struct {
	name string
	size int64
}

func inUnits(n int64, units []unit) string {
	if n == 0 {
		return `"0"`
	}
	u := units[slices.IndexFunc(units, func(u unit) bool { return n%u.size == 0 })]
	return fmt.Sprintf(`"%d%s"`, n/u.size, u.name)
}

// template quotes text. In what is shown, a part that came from the environment goes on doing so.
func (r *renderer) template(text string, from value) string {
	if !r.public {
		return quoted(text)
	}
	longestFirst := func(a, b string) int {
		return cmp.Or(len(from.variables[b])-len(from.variables[a]), strings.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(from.variables), longestFirst) {
		part, call := from.variables[name], "env("+quoted(name)+")"
		before, after, found := strings.Cut(text, part)
		byChance := len(part) < shortestSecret && strings.Count(text, part) > 1
		switch {
		case !found || byChance || strings.HasSuffix(before, "$"):
		case text == part:
			return call
		default:
			return `"` + r.inTemplate(before, from) + "${" + call + "}" + r.inTemplate(after, from) + `"`
		}
	}
	return quoted(text)
}

// inTemplate is template for a part of a quoted text.
func (r *renderer) inTemplate(text string, from value) string {
	expression := r.template(text, from)
	if expression[0] != '"' {
		return "${" + expression + "}"
	}
	return expression[1 : len(expression)-1]
}

func quoted(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }
