package table

import (
	"math/rand/v2"
	"testing"

	"weblog-agent/internal/event"
)

// The strings are around the length that fits a key, and differ in little, such as a NUL at the end.
func TestDictionaryNumbersLikeAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	d, want := NewDictionary(event.String), map[string]int32{}
	for range 200 {
		var c Chunk
		var values []event.Value
		for range 100 {
			start := len(c.Data)
			c.Data = append(c.Data, make([]byte, random.IntN(keySize+4))...)
			if size := len(c.Data) - start; size > 0 {
				c.Data[start+random.IntN(size)] = byte(random.IntN(3) << 6)
			}
			values = append(values, event.Span(start, len(c.Data)))
		}
		c.Data = c.Data[:len(c.Data):len(c.Data)]
		for i, entry := range d.Add(nil, &c, values, new(Bounds)) {
			text := string(c.Text(values[i]))
			if _, known := want[text]; !known {
				want[text] = int32(len(want))
			}
			if entry != want[text] || string(d.Entry(entry)) != text {
				t.Fatalf("%q has entry %d, want %d", text, entry, want[text])
			}
		}
	}
}
