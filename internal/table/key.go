package table

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// key is a number, or a short string and its length. For a longer string it is a hash, and only then may two values share one.
type key struct{ low, high uint64 }

const (
	keySize = 16
	hashed  = 1 << 63 // in high
)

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

func keyOf(text []byte) key {
	n := len(text)
	if n >= keySize {
		return key{maphash.Bytes(seed, text), hashed}
	}
	if cap(text) < keySize {
		text = append(make([]byte, 0, keySize), text...)
	}
	text, mask := text[:keySize], firstBytes[n]
	return key{binary.LittleEndian.Uint64(text) & mask.low, binary.LittleEndian.Uint64(text[8:])&mask.high | uint64(n)<<56}
}

func (k key) hash() int {
	high, low := bits.Mul64(k.low^keySeed.low, k.high^keySeed.high)
	return int(high ^ low)
}
