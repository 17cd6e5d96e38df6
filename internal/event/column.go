package event

import (
	"math"
	"slices"
)

// Type says how to read a Value. The numbers are part of the channel's format.
type Type uint8

// The types of fields.
const (
	String Type = iota // a span of Batch.Data
	Int
	Time // microseconds since 1970
	Float
	Bool // 0 or 1
)

// ValidType reports whether a stored number is that of a type.
func ValidType(n int64) bool { return n >= 0 && n <= int64(Bool) }

// Value is one cell. Every type fits 64 bits, so a column is one flat slice.
type Value int64

// Null is the missing value of every type.
const Null Value = math.MinInt64

// Span is the string Data[start:end].
func Span(start, end int) Value { return Value(start)<<32 | Value(end) }

// Bounds undoes Span.
func (v Value) Bounds() (start, end int) { return int(v >> 32), int(uint32(v)) }

// Within reports whether a span is part of another, and how far into it.
func (v Value) Within(outer Value) (offset int, within bool) {
	start, end := v.Bounds()
	outerStart, outerEnd := outer.Bounds()
	return start - outerStart, start >= outerStart && end <= outerEnd
}

// FromFloat is the Value of a number, or Null for one that JSON cannot hold.
func FromFloat(f float64) Value {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return Null
	case f == 0: // minus zero has the bits of Null
		return 0
	}
	return Value(math.Float64bits(f))
}

// Float undoes FromFloat.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v)) }

// FromBool is the Value of a truth.
func FromBool(truth bool) Value {
	if truth {
		return 1
	}
	return 0
}

// Field names and types a column.
type Field struct {
	Name   string
	Type   Type
	Sparse bool // rarely set, so row formats leave it out where it is null
	Cut    bool // out of the body, by a parser; only a Schema knows
}

// Column holds a value for each event of a batch, or one that they all share.
type Column struct {
	Field
	Values []Value
}

// At is the value of one event.
func (c *Column) At(row int) Value {
	if len(c.Values) == 1 {
		return c.Values[0]
	}
	return c.Values[row]
}

// Empty reports a column that is null in every event.
func (c *Column) Empty() bool {
	return !slices.ContainsFunc(c.Values, func(v Value) bool { return v != Null })
}
