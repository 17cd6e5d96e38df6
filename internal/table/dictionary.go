package table

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"weblog-agent/internal/event"
)

// Dictionary numbers the distinct values of a column in the order that they come. It
// holds no pointers, so the collector has nothing to scan.
type Dictionary struct {
	kind  event.Type
	data  []byte
	ends  []uint32 // of each entry, after a 0
	slots []slot   // open addressing, at most half full
	keys  []key    // of the values that are being added
}

// key is a number, or a short string and its length. For a longer string it is a hash, and only then may two values share one.
type key struct{ low, high uint64 }

const (
	keySize = 16
	hashed  = 1 << 63 // in high
)

type slot struct {
	key
	entryPlusOne int32
}

// The seeds are secret, so that no sender can choose values that collide.
var (
	seed    = maphash.MakeSeed()
	keySeed = key{rand.Uint64(), rand.Uint64()}
)

// firstBytes[n] keeps n bytes of a key.
var firstBytes = func() (masks [keySize]key) {
	for n := range masks {
		masks[n] = key{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (k key) hash() int {
	high, low := bits.Mul64(k.low^keySeed.low, k.high^keySeed.high)
	return int(high ^ low)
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
	// With a loop of their own, the reads of many values wait for memory together.
	d.keys = slices.Grow(d.keys[:0], len(values))[:len(values)]
	d.fillKeys(c, values)
	for i, k := range d.keys {
		mask := len(d.slots) - 1
		for at := k.hash(); ; at++ {
			s := &d.slots[at&mask]
			if s.entryPlusOne == 0 {
				entries = append(entries, d.insert(s, k, c, values[i], bounds))
				break
			}
			if s.key == k && (k.high != hashed || bytes.Equal(d.Entry(s.entryPlusOne-1), c.Text(values[i]))) {
				entries = append(entries, s.entryPlusOne-1)
				break
			}
		}
	}
	return entries
}

func (d *Dictionary) fillKeys(c *Chunk, values []event.Value) {
	keys := d.keys[:len(values)]
	if d.kind != event.String {
		for i, v := range values {
			keys[i] = key{low: uint64(v)}
		}
		return
	}
	for i, v := range values {
		text := c.Text(v)
		n := len(text)
		if n >= keySize {
			keys[i] = key{maphash.Bytes(seed, text), hashed}
			continue
		}
		if cap(text) < keySize {
			text = append(make([]byte, 0, keySize), text...)
		}
		text, mask := text[:keySize], firstBytes[n]
		keys[i] = key{binary.LittleEndian.Uint64(text) & mask.low, binary.LittleEndian.Uint64(text[8:])&mask.high | uint64(n)<<56}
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
