package event

import (
	"encoding/binary"
	"math"
	"slices"

	"weblog-agent/internal/wire"
)

// A stored batch: | Data | index | length of Data, u32 |
// Data comes first, so it is written from and read into the batch without a copy.

// AppendIndex appends all that follows Data in a stored batch.
func (b *Batch) AppendIndex(dst []byte) []byte {
	dst = wire.AppendBytes(dst, b.Source)
	dst = b.Mark.appendTo(dst)
	dst = wire.AppendInt(dst, b.Arrival)
	dst = wire.AppendBool(dst, b.Parsed)
	dst = wire.AppendInt(dst, b.Len())
	dst = wire.AppendArray(dst, b.Bodies)
	dst = wire.AppendArray(dst, b.Ends)
	dst = wire.AppendInt(dst, len(b.Columns))
	for _, c := range b.Columns {
		dst = c.Append(dst)
	}
	if b.Header != "" {
		dst = wire.AppendBytes(dst, b.Header)
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(len(b.Data)))
}

// Append appends a column as a stored batch has it.
func (c *Column) Append(dst []byte) []byte {
	values := c.Values
	if uniform(values) {
		values = values[:1]
	}
	head := func(kind int) []byte {
		return wire.AppendInt(wire.AppendBool(wire.AppendInt(wire.AppendBytes(dst, c.Name), kind), c.Sparse), len(values))
	}
	if c.Type != Time && c.Type != Float {
		if short, fits := appendPacked(wire.AppendInt(head(packed+int(c.Type)), 4*len(values)), c.Type, values); fits {
			return short
		}
	}
	return wire.AppendArray(head(int(c.Type)), values)
}

func uniform(values []Value) bool {
	for _, v := range values {
		if v != values[0] {
			return false
		}
	}
	return len(values) > 0
}

// Decode turns the stored batch in Data, of an otherwise empty batch, back into events.
func (b *Batch) Decode() error {
	indexEnd := len(b.Data) - 4
	if indexEnd < 0 {
		return wire.ErrMalformed
	}
	size := int(binary.LittleEndian.Uint32(b.Data[indexEnd:]))
	if size > indexEnd {
		return wire.ErrMalformed
	}
	r := wire.NewReader(b.Data[size:indexEnd])
	b.Data = b.Data[:size]
	b.Source = string(r.Bytes())
	b.Mark.read(r)
	b.Arrival, b.Parsed = Value(r.Int()), r.Bool()
	events := r.Count()
	b.Bodies = wire.Array(r, b.Bodies, events)
	b.Ends = wire.Array(r, b.Ends, events)
	for range r.Count() {
		if _, sound := ReadColumn(r, events, b.resize); !sound {
			return wire.ErrMalformed
		}
	}
	if r.More() {
		b.Header = string(r.Bytes())
	}
	return r.Err()
}

// ReadColumn undoes Column.Append for so many events. Room gives the place for its n values.
func ReadColumn(r *wire.Reader, events int, room func(f Field, n int) []Value) (c Column, sound bool) {
	name, kind, sparse, n := string(r.Bytes()), r.Int(), r.Bool(), r.Count()
	if r.Err() != nil || !ValidType(kind&^packed) || n != 1 && n != events {
		return c, false
	}
	c.Field = Field{Name: name, Type: Type(kind &^ packed), Sparse: sparse}
	if kind&packed == 0 {
		c.Values = wire.Array(r, room(c.Field, n), n)
	} else if in := r.Bytes(); len(in) == 4*n {
		c.Values = room(c.Field, n)
		unpack(c.Values, c.Type, in)
	} else {
		return c, false
	}
	return c, r.Err() == nil
}

// Most columns are stored in half the room: a small number as it is, and a span as its start and its length.
const (
	packed     = 32 // added to the column's type
	packedNull = math.MaxUint32
	lengthBits = 12
)

// appendPacked reports whether all values fit. If not, what it appended is of no use.
func appendPacked(dst []byte, t Type, values []Value) ([]byte, bool) {
	at := len(dst)
	dst = slices.Grow(dst, 4*len(values))[:at+4*len(values)]
	if t == String {
		return dst, packSpans(dst[at:], values)
	}
	return dst, packNumbers(dst[at:], values)
}

// packSpans has no branch for nulls, which come at random.
func packSpans(out []byte, spans []Value) (fit bool) {
	var excess uint64
	for i, v := range spans {
		start, null := uint64(v)>>32, uint64(v>>63) // all ones for Null, the only negative one
		length := uint64(uint32(v)) - start
		excess |= (length>>lengthBits | (start+1)>>(32-lengthBits)) &^ null
		binary.LittleEndian.PutUint32(out[4*i:4*i+4], uint32(start<<lengthBits|length|null))
	}
	return excess == 0
}

func packNumbers(out []byte, numbers []Value) (fit bool) {
	for i, v := range numbers {
		if v == Null {
			v = packedNull
		} else if uint64(v) >= packedNull {
			return false
		}
		binary.LittleEndian.PutUint32(out[4*i:4*i+4], uint32(v))
	}
	return true
}

func unpack(values []Value, t Type, in []byte) {
	for i := range len(in) / 4 {
		n := int(binary.LittleEndian.Uint32(in[4*i:]))
		v := Value(n)
		if t == String {
			v = Span(n>>lengthBits, n>>lengthBits+n&(1<<lengthBits-1))
		}
		if n == packedNull {
			v = Null
		}
		values[i] = v
	}
}
