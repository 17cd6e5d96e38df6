package conf

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"weblog-agent/internal/component"
)

// Borrow builds something from the settings C as a source or sink of a config has them, with what the top level gives it.
// It takes the component whose path or paths ranks highest, or if none is above 0, only the top level. Nothing else is loaded.
func Borrow[C any](path string, kinds Kinds, flags component.FlumeFlags, rank func(path string) int, build func(C, component.Env) error) error {
	_, err := read(path, kinds, component.Env{Flume: flags}, nil, func(l *loader, body *hclsyntax.Body) {
		top := newBlock(body, "the top level", hcl.Range{Filename: l.path, Start: hcl.InitialPos})
		l.takeShared(top)
		b, best := newBlock(&hclsyntax.Body{}, top.title, top.header), 0
		for _, raw := range top.Blocks {
			for _, path := range l.pathsOf(raw) {
				if r := rank(path); r > best {
					b, best = open(raw), r
				}
			}
		}
		foreign := func(name string) bool {
			return !slices.ContainsFunc(SettingsOf(reflect.TypeFor[C]()), func(s Setting) bool { return s.Name == name })
		}
		maps.DeleteFunc(b.Attributes, func(name string, _ *hclsyntax.Attribute) bool { return foreign(name) })
		l.inherit(b, reflect.TypeFor[C]())
		var settings C
		l.decode(b, reflect.ValueOf(&settings).Elem())
		if len(l.problems) == 0 {
			l.reportBuild(b, build(settings, l.env))
		}
	})
	return err
}

func (l *loader) pathsOf(raw *hclsyntax.Block) (paths []string) {
	for _, name := range []string{"path", "paths"} {
		if attr := raw.Body.Attributes[name]; attr != nil && len(raw.Labels) > 0 {
			value, _ := attr.Expr.Value(l.functions) // a mistake is for validate to report
			_ = cty.Walk(value, func(_ cty.Path, v cty.Value) (bool, error) {
				if v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
					paths = append(paths, v.AsString())
				}
				return true, nil
			})
		}
	}
	return paths
}
