package json

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"

	"github.com/valyala/fastjson"

	"weblog-agent/internal/event"
	"weblog-agent/internal/extract"
)

// flattener lists the values of one object after another, under dotted names.
type flattener struct {
	batch    *event.Batch
	maxDepth int

	leaves []leaf
	names  []byte // of the leaves, end to end
	path   []byte
	fault  string

	// The parser works on a copy. Rest follows it in the original, so that a value without escapes needs no second copy.
	rest    event.Value
	scratch []byte
}

type leaf struct {
	nameEnd int
	text    event.Value
}

func (f *flattener) flatten(parser *fastjson.Parser, text event.Value) (fault string) {
	line := f.batch.Text(text)
	if len(line) > maxValues && countValues(line) > maxValues {
		return fmt.Sprintf("the JSON has over %d values", maxValues)
	}
	root, err := parser.ParseBytes(line)
	if err != nil {
		return explain(line)
	}
	if root.Type() != fastjson.TypeObject {
		return extract.Place(nil, "expected a JSON object")
	}
	f.leaves, f.names, f.path, f.rest, f.fault = f.leaves[:0], f.names[:0], f.path[:0], text, ""
	f.visit(root.GetObject(), 1)
	return f.fault
}

func countValues(text []byte) (n int) {
	quoted := false
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			at++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

// explain asks the standard library, as fastjson's errors have no place and quote the text.
func explain(text []byte) string {
	if bad, ok := errors.AsType[*stdjson.SyntaxError](stdjson.Unmarshal(text, new(stdjson.RawMessage))); ok {
		return extract.Place(text[:max(bad.Offset-1, 0)], bad.Error())
	}
	return fmt.Sprintf("the JSON is nested over %d deep", fastjson.MaxDepth)
}

func (f *flattener) visit(object *fastjson.Object, depth int) {
	prefix := len(f.path)
	object.Visit(func(key []byte, v *fastjson.Value) {
		switch {
		case f.fault != "":
			return
		case prefix+len(key) > maxName:
			f.fault = fmt.Sprintf("a key is over %d bytes long", maxName)
			return
		case len(f.leaves) == maxKeys:
			f.fault = fmt.Sprintf("the object has over %d keys; lower depth", maxKeys)
			return
		}
		f.path = append(f.path[:prefix], key...)
		f.skipKey(key)
		var text event.Value
		switch kind := v.Type(); {
		case kind == fastjson.TypeObject && depth < f.maxDepth && v.GetObject().Len() > 0:
			f.path = append(f.path, '.')
			f.visit(v.GetObject(), depth+1)
			return
		case kind == fastjson.TypeNull:
			text = event.Null
		case kind == fastjson.TypeString:
			text = f.locate(v.GetStringBytes(), `"`)
		default:
			f.scratch = v.MarshalTo(f.scratch[:0])
			text = f.locate(f.scratch, "")
		}
		f.names = append(f.names, f.path...)
		f.leaves = append(f.leaves, leaf{len(f.names), text})
	})
}

// skipKey moves rest to the key's value, or empties it if the key is not written as it reads.
func (f *flattener) skipKey(key []byte) {
	rest := f.batch.Text(f.rest)
	at := bytes.IndexByte(rest, '"') + 1
	if !bytes.HasPrefix(rest[at:], key) || !bytes.HasPrefix(rest[at+len(key):], []byte(`"`)) {
		f.rest = 0
		return
	}
	for at += len(key) + 1; at < len(rest) && (rest[at] == ':' || rest[at] <= ' '); {
		at++
	}
	f.rest += event.Span(at, 0)
}

// locate gives the span of the value that rest starts with, or of a copy.
func (f *flattener) locate(value []byte, quote string) event.Value {
	rest, q := f.batch.Text(f.rest), len(quote)
	if len(rest) < len(value)+2*q || !bytes.Equal(rest[q:q+len(value)], value) || string(rest[q+len(value):][:q]) != quote || bytes.HasSuffix(value, []byte(`\`)) {
		f.skipValue()
		return event.Store(f.batch, value)
	}
	start, _ := f.rest.Bounds()
	f.rest += event.Span(len(value)+2*q, 0)
	return event.Span(start+q, start+q+len(value))
}

// skipValue moves rest past the string, array or object that it starts with, or empties it if there is none.
func (f *flattener) skipValue() {
	rest := f.batch.Text(f.rest)
	opens := len(rest) > 0 && (rest[0] == '"' || rest[0] == '[' || rest[0] == '{')
	depth, quoted := 0, false
	for at := 0; opens && at < len(rest); at++ {
		switch c := rest[at]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			at++
		case !quoted && (c == '[' || c == '{'):
			depth++
		case !quoted && (c == ']' || c == '}'):
			depth--
		}
		if depth == 0 && !quoted {
			f.rest += event.Span(at+1, 0)
			return
		}
	}
	f.rest = 0
}
