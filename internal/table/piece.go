package table

import (
	"bytes"
	"encoding/binary"
	"slices"

	"weblog-agent/internal/event"
	"weblog-agent/internal/wire"
)

// A piece is a run of rows, by column: | plain size u32 | rows u32 | length of the text u32 | text | columns |
// The columns are those of a stored batch. A string that repeats, or is part of the one before it, is mostly in the text once.
const pieceHead = 12

// PlainSize is about what a piece's rows would take one by one, and at least a byte for each value.
func PlainSize(piece []byte) int {
	if len(piece) < pieceHead {
		return 0
	}
	return int(binary.LittleEndian.Uint32(piece))
}

// PieceWriter keeps its buffers from one piece to the next.
type PieceWriter struct {
	out     []byte // ends in the text
	textAt  int
	columns []byte
	values  []event.Value
	latest  []move // for each row
	recent  [1 << 10]struct {
		key
		at event.Value
	}
}

// move is where a string of the batch went in the text.
type move struct{ from, to event.Value }

// Append appends some rows, in rising order, of columns whose strings are spans of data.
func (w *PieceWriter) Append(dst, data []byte, columns []event.Column, rows []int32) []byte {
	w.out, w.columns = append(dst, make([]byte, pieceHead)...), w.columns[:0]
	w.textAt = len(w.out)
	w.latest = append(w.latest[:0], make([]move, len(rows))...)
	clear(w.recent[:]) // each is then the empty string
	const lengthAndNull, usualNumber = 2, 4
	plain := 0
	for _, c := range columns {
		w.values = slices.Grow(w.values[:0], len(rows))[:len(rows)]
		gather(w.values, c, rows)
		if c.Type == event.String {
			plain += w.moveStrings(data) + lengthAndNull*len(rows)
		} else {
			plain += usualNumber * len(rows)
		}
		w.columns = (&event.Column{Type: c.Type, Values: w.values}).Append(w.columns)
	}
	for i, n := range []int{plain, len(rows), len(w.out) - w.textAt} {
		binary.LittleEndian.PutUint32(w.out[len(dst)+4*i:], uint32(n))
	}
	return append(w.out, w.columns...)
}

func gather(values []event.Value, c event.Column, rows []int32) {
	if len(rows) == len(c.Values) { // as a rule, a batch goes to one file
		copy(values, c.Values)
		return
	}
	for i, row := range rows {
		values[i] = c.At(int(row))
	}
}

// moveStrings points values into the text, and gives the sum of their lengths.
func (w *PieceWriter) moveStrings(data []byte) (size int) {
	latest := w.latest[:len(w.values)]
	for i, v := range w.values {
		if v == event.Null {
			continue
		}
		start, end := v.Bounds()
		size += end - start
		if offset, within := v.Within(latest[i].from); within {
			base, _ := latest[i].to.Bounds()
			w.values[i] = event.Span(base+offset, base+offset+end-start)
			continue
		}
		text := data[start:end]
		k := keyOf(text)
		seen := &w.recent[k.hash()&(len(w.recent)-1)]
		if from, to := seen.at.Bounds(); seen.key != k || k.high == hashed && !bytes.Equal(text, w.out[w.textAt+from:w.textAt+to]) {
			seen.key, seen.at = k, event.Span(len(w.out)-w.textAt, len(w.out)-w.textAt+len(text))
			w.out = append(w.out, text...)
		}
		w.values[i], latest[i] = seen.at, move{v, seen.at}
	}
	return size
}

// AddPiece appends the rows of the piece at Data[at:end]. It reports whether that is sound, and has these types.
func (c *Chunk) AddPiece(at, end int, fields []event.Field) bool {
	if end-at < pieceHead {
		return false
	}
	rows, textSize := int(binary.LittleEndian.Uint32(c.Data[at+4:])), int(binary.LittleEndian.Uint32(c.Data[at+8:]))
	if at += pieceHead; rows == 0 || rows > event.MaxEvents || textSize > end-at {
		return false
	}
	r := wire.NewReader(c.Data[at+textSize : end])
	for i, field := range fields {
		had := len(c.Values[i])
		c.Values[i] = slices.Grow(c.Values[i], rows)[:had+rows]
		values := c.Values[i][had:]
		stored, sound := event.ReadColumn(r, rows, func(_ event.Field, n int) []event.Value { return values[:n] })
		if !sound || stored.Type != field.Type || field.Type == event.String && !shift(stored.Values, at, textSize) {
			return false
		}
		for row := len(stored.Values); row < rows; row++ { // one value that all share
			values[row] = values[0]
		}
	}
	return !r.More()
}

// shift moves spans of a text to where that starts. It reports whether all lie within its size.
func shift(spans []event.Value, at, size int) bool {
	by := event.Span(at, at)
	for i, v := range spans {
		if v == event.Null {
			continue
		}
		if start, end := v.Bounds(); start < 0 || start > end || end > size {
			return false
		}
		spans[i] = v + by
	}
	return true
}
