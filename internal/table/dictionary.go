package table

import (
	"bytes"
	"encoding/binary"

	"weblog-agent/internal/event"
)

// Dictionary numbers the distinct values of a column in the order that they come. It
// holds no pointers, so the collector has nothing to scan.
type Dictionary struct {
	kind  event.Type
	data  []byte
	ends  []uint32 // of each entry, after a 0
	slots []slot   // open addressing, at most half full
}

type slot struct {
	key
	entryPlusOne int32
}

// NewDictionary makes an empty one.
func NewDictionary(kind event.Type) *Dictionary {
	return &Dictionary{kind: kind, ends: []uint32{0}, slots: make([]slot, 64)}
}

// Len is the number of entries.
func (d *Dictionary) Len() int { return len(d.ends) - 1 }

// Size is the bytes of all entries.
func (d *Dictionary) Size() int { return len(d.data) }

// Memory is what the dictionary takes.
func (d *Dictionary) Memory() int { return cap(d.data) + 4*cap(d.ends) + 24*len(d.slots) }

// Entry is a value by its number: a string's bytes, or another type's eight, lowest first.
func (d *Dictionary) Entry(n int32) []byte { return d.data[d.ends[n]:d.ends[n+1]] }

// Add appends the numbers of values that are not null, and widens bounds by those that are new.
func (d *Dictionary) Add(entries []int32, c *Chunk, values []event.Value, bounds *Bounds) []int32 {
	// In a piece, equal strings mostly have equal spans, which spares reading them.
	var recent [1 << 8]struct {
		value        event.Value
		entryPlusOne int32
	}
	for _, v := range values {
		const spread = 0x9e3779b97f4a7c15
		seen := &recent[uint64(v)*spread>>56]
		if seen.value != v || seen.entryPlusOne == 0 {
			seen.value, seen.entryPlusOne = v, d.find(c, v, bounds)+1
		}
		entries = append(entries, seen.entryPlusOne-1)
	}
	return entries
}

func (d *Dictionary) find(c *Chunk, v event.Value, bounds *Bounds) (entry int32) {
	k := key{low: uint64(v)}
	if d.kind == event.String {
		k = keyOf(c.Text(v))
	}
	for at, mask := k.hash(), len(d.slots)-1; ; at++ {
		s := &d.slots[at&mask]
		if s.entryPlusOne == 0 {
			return d.insert(s, k, c, v, bounds)
		}
		if s.key == k && (k.high != hashed || bytes.Equal(d.Entry(s.entryPlusOne-1), c.Text(v))) {
			return s.entryPlusOne - 1
		}
	}
}

func (d *Dictionary) insert(s *slot, k key, c *Chunk, v event.Value, bounds *Bounds) (entry int32) {
	if d.kind == event.String {
		d.data = append(d.data, c.Text(v)...)
		bounds.AddString(c.Text(v))
	} else {
		d.data = binary.LittleEndian.AppendUint64(d.data, uint64(v))
		bounds.AddNumber(d.kind, v)
	}
	entry, d.ends = int32(d.Len()), append(d.ends, uint32(len(d.data)))
	if *s = (slot{k, entry + 1}); 2*d.Len() > len(d.slots) {
		d.grow()
	}
	return entry
}

func (d *Dictionary) grow() {
	old := d.slots
	d.slots = make([]slot, 2*len(old))
	mask := len(d.slots) - 1
	for _, s := range old {
		if s.entryPlusOne == 0 {
			continue
		}
		at := s.hash()
		for d.slots[at&mask].entryPlusOne != 0 {
			at++
		}
		d.slots[at&mask] = s
	}
}
