package decode

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/hamba/avro/v2"

	"weblog-agent/internal/avroipc"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/push"
	"weblog-agent/internal/table"
)

const maxDepth = 64

// records turns Avro datums into events: Flume's by their headers and body, and any others into a
// column for each field. What is no single value becomes JSON text.
type records struct {
	targets
	flume   bool
	schemas []avro.Schema
	columns []event.Field
	chunk   table.Chunk
}

func newRecords(schema avro.Schema, to targets) *records {
	r := &records{targets: to, schemas: []avro.Schema{schema}, columns: []event.Field{{Name: "value"}}}
	if record, ok := schema.(*avro.RecordSchema); ok && len(record.Fields()) > 0 {
		r.schemas, r.columns = nil, nil
		for _, f := range record.Fields() {
			r.schemas, r.columns = append(r.schemas, f.Type()), append(r.columns, event.Field{Name: f.Name()})
		}
		r.flume = len(r.columns) == 2 && r.columns[0].Name == "headers" && r.schemas[0].String() == `{"type":"map","values":"string"}` &&
			r.columns[1].Name == event.BodyField && r.schemas[1].Type() == avro.Bytes
	}
	for i, s := range r.schemas {
		r.columns[i].Type = typeOf(s)
	}
	r.chunk.Values = make([][]event.Value, len(r.columns))
	return r
}

// typeOf is String for all that has no type of ours.
func typeOf(s avro.Schema) event.Type {
	if union, ok := s.(*avro.UnionSchema); ok && union.Nullable() {
		_, other := union.Indices()
		s = union.Types()[other]
	}
	if microsPer(s) > 0 {
		return event.Time
	}
	return map[avro.Type]event.Type{avro.Int: event.Int, avro.Long: event.Int, avro.Float: event.Float, avro.Double: event.Float, avro.Boolean: event.Bool}[s.Type()]
}

func microsPer(s avro.Schema) int64 {
	if p, ok := s.(*avro.PrimitiveSchema); ok && p.Logical() != nil {
		if unit := p.Logical().Type(); unit == avro.TimestampMicros {
			return 1
		} else if unit == avro.TimestampMillis {
			return 1000
		}
	}
	return 0
}

// read takes one block.
func (r *records) read(d *avroipc.Decoder, count int64) error {
	if count < 0 || count > int64(len(d.Rest)) {
		return errDamaged
	}
	c := &r.chunk
	for ; count > 0 && d.Err == nil; count-- {
		if r.flume {
			r.readFlume(d)
			continue
		}
		for i, s := range r.schemas {
			c.Values[i] = append(c.Values[i], r.value(d, s, r.columns[i].Type))
		}
		if d.Err == nil && (count == 1 || c.Len() == event.MaxEvents) {
			if err := r.chunks(r.columns, c); err != nil {
				return err
			}
			c.Reset()
		}
	}
	if d.Err != nil || len(d.Rest) > 0 {
		return errDamaged
	}
	return nil
}

func (r *records) readFlume(d *avroipc.Decoder) {
	headers := *d
	at := event.FromMillis(d.Lookup(avroipc.TimestampHeader))
	if body := d.Bytes(); d.Err == nil {
		r.events.Event(body)
		r.events.Time(at)
		count := 0
		headers.Map(func(name, value []byte) {
			count++
			if count <= push.MaxFields && (at == event.Null || string(name) != avroipc.TimestampHeader) {
				r.events.Header(name, value)
			}
		})
	}
}

// branch steps into a union or a reference.
func branch(d *avroipc.Decoder, s avro.Schema) avro.Schema {
	if union, ok := s.(*avro.UnionSchema); ok {
		i := d.Long()
		if i < 0 || i >= int64(len(union.Types())) {
			d.Fail()
			return &avro.NullSchema{}
		}
		s = union.Types()[i]
	}
	if ref, ok := s.(*avro.RefSchema); ok {
		return ref.Schema()
	}
	return s
}

func (r *records) value(d *avroipc.Decoder, s avro.Schema, t event.Type) event.Value {
	c, start := &r.chunk, len(r.chunk.Data)
	switch s = branch(d, s); {
	case s.Type() == avro.Null:
		return event.Null
	case t == event.Time:
		return event.Value(d.Long() * microsPer(s))
	case t == event.Int:
		return event.Value(d.Long())
	case t == event.Float:
		return event.FromFloat(readFloat(d, s))
	case t == event.Bool:
		return event.FromBool(string(d.Fixed(1)) != "\x00")
	}
	if text, ok := readText(d, s); ok {
		c.Data = append(c.Data, text...)
	} else {
		c.Data = appendJSON(c.Data, d, s, 0)
	}
	return event.Span(start, len(c.Data))
}

func readFloat(d *avroipc.Decoder, s avro.Schema) float64 {
	var bits [8]byte
	if s.Type() == avro.Float {
		copy(bits[:], d.Fixed(4))
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(bits[:])))
	}
	copy(bits[:], d.Fixed(8))
	return math.Float64frombits(binary.LittleEndian.Uint64(bits[:]))
}

func readText(d *avroipc.Decoder, s avro.Schema) (text []byte, isText bool) {
	switch s := s.(type) {
	case *avro.FixedSchema:
		return d.Fixed(int64(s.Size())), true
	case *avro.EnumSchema:
		symbol, ok := s.Symbol(int(d.Long()))
		if !ok {
			d.Fail()
		}
		return []byte(symbol), true
	}
	if s.Type() == avro.String || s.Type() == avro.Bytes {
		return d.Bytes(), true
	}
	return nil, false
}

func appendJSON(dst []byte, d *avroipc.Decoder, s avro.Schema, depth int) []byte {
	if depth > maxDepth || len(dst) > maxBlock {
		d.Fail()
	}
	if d.Err != nil {
		return dst
	}
	if text, ok := readText(d, s); ok {
		return format.AppendJSONString(dst, text)
	}
	member := func(first bool, name []byte, s avro.Schema) {
		if !first {
			dst = append(dst, ',')
		}
		if name != nil {
			dst = append(format.AppendJSONString(dst, name), ':')
		}
		dst = appendJSON(dst, d, branch(d, s), depth+1)
	}
	items := func(s avro.Schema, named bool) {
		for n, first := d.Block(), true; n > 0; n = d.Block() {
			for ; n > 0 && d.Err == nil; n, first = n-1, false {
				var name []byte
				if named {
					name = d.Bytes()
				}
				member(first, name, s)
			}
		}
	}
	switch s := s.(type) {
	case *avro.RecordSchema:
		dst = append(dst, '{')
		for i, f := range s.Fields() {
			member(i == 0, []byte(f.Name()), f.Type())
		}
		return append(dst, '}')
	case *avro.MapSchema:
		dst = append(dst, '{')
		items(s.Values(), true)
		return append(dst, '}')
	case *avro.ArraySchema:
		dst = append(dst, '[')
		items(s.Items(), false)
		return append(dst, ']')
	}
	switch s.Type() {
	case avro.Int, avro.Long:
		return strconv.AppendInt(dst, d.Long(), 10)
	case avro.Boolean:
		return strconv.AppendBool(dst, string(d.Fixed(1)) != "\x00")
	case avro.Float, avro.Double:
		if f := readFloat(d, s); event.FromFloat(f) != event.Null {
			return strconv.AppendFloat(dst, f, 'g', -1, 64)
		}
	default:
	}
	return append(dst, "null"...)
}
