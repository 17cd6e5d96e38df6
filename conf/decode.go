package conf

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"weblog-agent/internal/setting"
)

// Setting is what a struct field's tags declare.
type Setting struct {
	Name     string
	Type     reflect.Type
	Required bool
	Default  string
	OneOf    []string
	Doc      string
	index    []int
}

// IsBlock reports a group of settings in a block of its own. It is declared as a pointer, nil when left out.
func (s Setting) IsBlock() bool { return s.Type.Kind() == reflect.Pointer }

// SettingsOf lists the settings of a struct, with those of the structs that it embeds.
func SettingsOf(t reflect.Type) (settings []Setting) {
	for _, f := range reflect.VisibleFields(t) {
		if tag, ok := f.Tag.Lookup("hcl"); ok {
			name, required := strings.CutSuffix(tag, ",required")
			oneOf := strings.FieldsFunc(f.Tag.Get("oneof"), func(r rune) bool { return r == ',' })
			settings = append(settings, Setting{name, f.Type, required, f.Tag.Get("default"), oneOf, f.Tag.Get("doc"), f.Index})
		}
	}
	return settings
}

// block is a body being decoded.
type block struct {
	*hclsyntax.Body
	title  string // such as: sink "lake"
	header hcl.Range
	failed map[string]bool  // settings that have been reported
	inner  map[string]block // blocks of settings, with no body where one is left out
}

// known lists the blocks of settings that may stand in b.
func (b block) known() []string { return slices.Sorted(maps.Keys(b.inner)) }

func newBlock(body *hclsyntax.Body, title string, header hcl.Range) block {
	own := *body // decoding changes it, and a shared block is decoded several times
	own.Attributes, own.Blocks = hclsyntax.Attributes{}, slices.Clone(body.Blocks)
	maps.Copy(own.Attributes, body.Attributes)
	return block{&own, title, header, map[string]bool{}, map[string]block{}}
}

// at is where a setting's value stands, or else the block.
func (b block) at(name string) hcl.Range {
	if attr := b.Attributes[name]; attr != nil {
		return attr.Expr.Range()
	}
	return b.header
}

// decode fills structs from a block's attributes. A setting that fails keeps its default.
func (l *loader) decode(b block, targets ...reflect.Value) {
	var names, required []string
	for _, target := range targets {
		for _, s := range SettingsOf(target.Type()) {
			names = append(names, s.Name)
			if s.Required {
				required = append(required, s.Name)
			}
			if field := target.FieldByIndex(s.index); s.IsBlock() {
				l.decodeBlock(b, s, field)
			} else {
				l.decodeSetting(b, s, field)
			}
		}
	}
	l.reportStrays(b, names)
	for _, name := range required {
		if b.Attributes[name] == nil && !b.failed[name] {
			l.reportf(b.header, "%s needs the setting %q", b.title, name)
			b.failed[name] = true
		}
	}
}

// reportStrays reports what is not among a block's settings. The setting that
// was probably meant counts as failed, so that it is not reported as missing too.
func (l *loader) reportStrays(b block, names []string) {
	for name, attr := range b.Attributes {
		if slices.Contains(names, name) {
			continue
		}
		if meant := setting.Nearest(name, names); meant != "" && b.Attributes[meant] == nil {
			b.failed[meant] = true
		}
		if role := strings.TrimSuffix(name, "s"); examples[role] != "" && !b.failed[role] {
			l.reportf(attr.NameRange, "each %s is a block of its own, as in: %s", role, examples[role])
			l.lostBlock = true
		} else {
			l.reportf(attr.NameRange, "%s has no setting %q. %s", b.title, name, setting.Suggest(name, names))
		}
	}
	for _, inner := range b.Blocks {
		if slices.Contains(names, inner.Type) {
			l.reportf(inner.TypeRange, "%s is a setting here, so it needs an equals sign: %[1]s = ...", inner.Type)
			b.failed[inner.Type] = true
		}
	}
}

// decodeBlock takes a block of settings out of its parent.
func (l *loader) decodeBlock(parent block, s Setting, field reflect.Value) {
	if attr := parent.Attributes[s.Name]; attr != nil {
		l.reportf(attr.NameRange, "%s is a block, so it takes no equals sign: %[1]s { ... }", s.Name)
	}
	parent.inner[s.Name] = newBlock(&hclsyntax.Body{}, s.Name, parent.header)
	parent.Blocks = slices.DeleteFunc(parent.Blocks, func(raw *hclsyntax.Block) bool {
		switch {
		case raw.Type != s.Name:
			return false
		case !field.IsNil() || len(raw.Labels) > 0:
			l.reportf(raw.TypeRange, "%s takes one %s block, with no name", parent.title, s.Name)
			return true
		}
		b := newBlock(raw.Body, s.Name, raw.TypeRange)
		field.Set(reflect.New(s.Type.Elem()))
		l.note(s.Name)
		l.inherit(b, s.Type.Elem())
		l.decode(b, field.Elem())
		l.children(b, 0)
		parent.inner[s.Name] = b
		return true
	})
}

func (l *loader) decodeSetting(b block, s Setting, field reflect.Value) {
	if s.Default != "" {
		if err := assign(field, cty.StringVal(s.Default), s); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", s.Name, err))
		}
	}
	attr := b.Attributes[s.Name]
	if attr == nil {
		return
	}
	if field.Type() == reflect.TypeFor[setting.Secret]() {
		l.secrets = append(l.secrets, attr.Expr.Range())
	}
	value, diagnostics := attr.Expr.Value(l.functions)
	if word := hcl.ExprAsKeyword(attr.Expr); word != "" && field.Kind() == reflect.Bool { // True, or yes
		value, diagnostics = cty.StringVal(word), nil
	}
	if at := attr.Expr.Range(); at.End.Line > at.Start.Line && value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
		value = cty.StringVal(strings.TrimSuffix(value.AsString(), "\n")) // a heredoc's last line end is no part of a pattern
	}
	if diagnostics.HasErrors() {
		l.reportHCL(diagnostics)
		b.failed[s.Name] = true
	} else if err := assign(field, value, s); err != nil {
		l.reportf(attr.Expr.Range(), "%s: %v", s.Name, err)
		b.failed[s.Name] = true
	} else {
		l.noteSetting(s, value)
	}
}

var plainTypes = map[reflect.Kind]struct {
	cty.Type
	expected string
}{
	reflect.String: {cty.String, "text in double quotes"},
	reflect.Bool:   {cty.Bool, "true or false"},
	reflect.Int:    {cty.Number, "a whole number, 0 or more"},
	reflect.Slice:  {cty.List(cty.String), `a list, such as ["a", "b"]`},
	reflect.Map:    {cty.Map(cty.String), `names with values, such as { site = "shop" }`},
}

func assign(field reflect.Value, value cty.Value, s Setting) error {
	fresh := reflect.New(field.Type())
	parser, parsed := reflect.TypeAssert[encoding.TextUnmarshaler](fresh)
	want := plainTypes[field.Kind()]
	if parsed {
		want = plainTypes[reflect.String]
	} else if field.Kind() == reflect.Slice && value.Type() == cty.String {
		value = cty.ListVal([]cty.Value{value})
	} else if field.Kind() == reflect.Bool && value.Type() == cty.String && !value.IsNull() {
		value = cty.StringVal(strings.ToLower(value.AsString()))
	}
	wrongType := errors.New("must be " + want.expected)
	value, err := convert.Convert(value, want.Type)
	switch {
	case err != nil || value.IsNull():
		return wrongType
	case parsed:
		if err := parser.UnmarshalText([]byte(value.AsString())); err != nil {
			return err
		}
	case len(s.OneOf) > 0:
		choice := strings.ToLower(value.AsString())
		if !slices.Contains(s.OneOf, choice) {
			return fmt.Errorf("%q is not known. %s", value.AsString(), setting.Suggest(choice, s.OneOf))
		}
		fresh.Elem().SetString(choice)
	case gocty.FromCtyValue(value, fresh.Interface()) != nil, field.Kind() == reflect.Int && fresh.Elem().Int() < 0:
		return wrongType
	}
	if err := cty.Walk(value, refuseShellPath); err != nil && field.Type() != reflect.TypeFor[setting.Secret]() {
		return err
	}
	field.Set(fresh.Elem())
	return nil
}

var shellPath = regexp.MustCompile(`^(~|\$[A-Z_]+)/`)

// refuseShellPath keeps ~/logs from quietly meaning a folder named ~.
func refuseShellPath(_ cty.Path, value cty.Value) (bool, error) {
	if value.Type() == cty.String {
		if match := shellPath.FindStringSubmatch(value.AsString()); match != nil {
			name := cmp.Or(match[1][1:], "HOME")
			return false, fmt.Errorf(`only a shell expands %s. Write ${env(%q)} in its place`, match[1], name)
		}
	}
	return true, nil
}

// reportBuild places a constructor's errors at the settings that they blame.
func (l *loader) reportBuild(b block, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			l.reportBuild(b, err)
		}
	} else if blamed, ok := errors.AsType[*setting.Error](err); ok {
		name := blamed.Name
		if outer, inner, nested := strings.Cut(name, "."); nested {
			b, name = b.inner[outer], inner
		}
		unsure := errors.Is(err, setting.ErrNoField) && (l.lostBlock || l.lostFields)
		if !b.failed[name] && !unsure {
			l.reportf(b.at(name), "%v", err)
		}
	} else if err != nil {
		l.reportf(b.header, "%s: %v", b.title, err)
	}
}
