// Package where keeps the events for which an expression in expr's language is true.
//
// Nulls work as in SQL. The usual operators run on whole columns; expr's own machine, which
// takes an event at a time and boxes its values, runs any comparison that uses more.
package where

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"weblog-agent/internal/event"
)

// Condition is a checked expression. It is safe for concurrent use.
type Condition struct{ root term }

// Compile checks an expression against the fields that events will have.
func Compile(text string, schema event.Schema) (*Condition, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("is empty. Leave it out to keep every event")
	}
	c := compiler{schema}
	tree, err := c.parse(text)
	if err != nil {
		return nil, err
	}
	root, err := c.truth(tree)
	if err != nil {
		return nil, err
	}
	return &Condition{root}, nil
}

func (c compiler) parse(text string) (ast.Node, error) {
	tree, err := parser.Parse(c.quoteNames(text))
	if err != nil {
		return nil, fmt.Errorf("%s%s", message(err), hint(text))
	}
	ast.Walk(&tree.Node, visitor(c.simplify))
	return tree.Node, nil
}

// Intercept removes the events for which the condition is false or null.
func (c *Condition) Intercept(b *event.Batch) {
	truths := event.Column{Values: c.root.eval(b)}
	b.Keep(func(row int) bool { return truths.At(row) == yes })
}

var (
	wordOrString = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`" + `|\d[\w.]*|[\pL_@$#.][\pL\w@]*([.-][\pL\w@]+)*\(?`)
	sqlWord      = regexp.MustCompile(`(?i)\b(like|is|between)\b|\b(?-i:AND|OR|NOT|IN)\b|<>|[^=!<>]=[^=]|\bin \(`)
)

// quoteNames lets a field's name have the characters . - and @, which expr would read as operators.
func (c compiler) quoteNames(text string) string {
	return wordOrString.ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsAny(word[:1], "\"'`$#.0123456789") || strings.HasSuffix(word, "(") || !strings.ContainsAny(word, ".-@") {
			return word
		}
		first, _, _ := strings.Cut(word, "-")
		_, declared := c.schema.Find(word)
		if f, _ := c.schema.Find(first); !declared && first != word && f.Type != event.String { // such as bytes-1
			return c.quoteNames(first) + " - " + c.quoteNames(word[len(first)+1:])
		}
		return fmt.Sprintf("$env[%q]", word)
	})
}

// simplify makes an identifier of each $env["name"], and nil of null.
func (c compiler) simplify(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		env, _ := n.Node.(*ast.IdentifierNode)
		if name, ok := n.Property.(*ast.StringNode); ok && env != nil && env.Value == "$env" {
			*node = &ast.IdentifierNode{Value: name.Value}
			(*node).SetLocation(quoted)
		}
	case *ast.IdentifierNode:
		if strings.EqualFold(n.Value, "null") {
			*node = &ast.NilNode{}
		}
	}
}

// quoted marks an identifier that is surely meant as a field.
var quoted = file.Location{From: -1}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// message leaves out expr's copy of the text, which is not quite the user's.
func message(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

func hint(text string) string {
	switch {
	case sqlWord.MatchString(text):
		return `. This is not SQL: write ==, !=, and, or, not, == nil, in [1, 2], contains, startsWith or matches`
	case strings.Contains(text, `\`):
		return ". Put a pattern in backticks, where a backslash is not special"
	}
	return ""
}
