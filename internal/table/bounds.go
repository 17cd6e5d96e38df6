package table

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"weblog-agent/internal/event"
)

// maxBound is how much of a string the statistics keep.
const maxBound = 256

// Bounds are a column's least and greatest value, by which a reader skips what cannot match.
// They need see each distinct value only once.
type Bounds struct {
	Known               bool
	Least, Most         event.Value
	first, last         []byte
	firstHead, lastHead uint64
}

// AddNumber takes a value of any type but String.
func (b *Bounds) AddNumber(t event.Type, v event.Value) {
	switch {
	case !b.Known:
		b.Least, b.Most, b.Known = v, v, true
	case t != event.Float:
		b.Least, b.Most = min(b.Least, v), max(b.Most, v)
	case v.Float() < b.Least.Float():
		b.Least = v
	case v.Float() > b.Most.Float():
		b.Most = v
	}
}

// AddString copies what it keeps.
func (b *Bounds) AddString(text []byte) {
	if len(text) >= 8 && headOf(text) > b.firstHead && headOf(text) < b.lastHead { // nearly all, and with no call
		return
	}
	text = text[:min(len(text), maxBound+1)]
	if !b.Known || bytes.Compare(text, b.first) < 0 {
		b.first = append(b.first[:0], text...)
	}
	if !b.Known || bytes.Compare(text, b.last) > 0 {
		b.last = append(b.last[:0], text...)
	}
	var first, last [8]byte
	copy(first[:], b.first)
	copy(last[:], b.last)
	b.Known, b.firstHead, b.lastHead = true, headOf(first[:]), headOf(last[:])
}

// headOf sorts as the first eight bytes do.
func headOf(text []byte) uint64 { return binary.BigEndian.Uint64(text) }

// Merge widens the bounds to hold others.
func (b *Bounds) Merge(t event.Type, other Bounds) {
	if other.Known && t == event.String {
		b.AddString(other.first)
		b.AddString(other.last)
	} else if other.Known {
		b.AddNumber(t, other.Least)
		b.AddNumber(t, other.Most)
	}
}

// Strings gives the bounds of strings. A long one is cut between characters, and still a bound. Both are nil if no short one is.
func (b *Bounds) Strings() (least, most []byte) {
	least, most = cut(b.first), cut(b.last)
	if len(most) == len(b.last) {
		return least, most
	}
	most = bytes.TrimRight(most, string(utf8.MaxRune))
	last, size := utf8.DecodeLastRune(most)
	if size == 0 {
		return nil, nil
	}
	for last++; !utf8.ValidRune(last); {
		last++
	}
	return least, utf8.AppendRune(most[:len(most)-size], last)
}

func cut(text []byte) []byte {
	end := min(len(text), maxBound)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return append([]byte{}, text[:end]...)
}
