package journal

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/pierrec/lz4/v4"

	"weblog-agent/internal/event"
)

// A packed batch: | length of the text u32 | length of the block u32 | the text as an LZ4 block | index |
//
// Log lines shrink to a sixth. That costs more CPU time than writing them whole, so it is done only while the disk is behind.
const (
	packedHead = 8
	// A smaller text saves the disk nothing, as an fsync costs more than its bytes.
	packFrom = 64 << 10
	// The disk is behind when this many frames wait for an fsync.
	behind = 4
)

// scratch holds a frame's parts on their way to or from the disk.
type scratch struct{ index, packed []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (j *Journal) diskIsBehind() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.Volatile && len(j.unsynced) >= behind
}

// encode gives a batch's frame. Its payload lasts as long as the batch and s.
func (s *scratch) encode(b *event.Batch, mayPack bool) (header, [][]byte) {
	s.index = b.AppendIndex(s.index[:0])
	kind, text := batchFrame, b.Data
	if mayPack && len(text) >= packFrom && !b.Oversized() {
		room := packedHead + len(text)/2 // text that needs more is not worth unpacking
		s.packed = slices.Grow(s.packed[:0], room)[:room]
		if n, err := lz4.CompressBlock(text, s.packed[packedHead:], nil); n > 0 && err == nil {
			binary.LittleEndian.PutUint32(s.packed, uint32(len(text)))
			binary.LittleEndian.PutUint32(s.packed[4:], uint32(n))
			kind, text = packedFrame, s.packed[:packedHead+n]
		}
	}
	return newHeader(kind, b.Len(), text, s.index), [][]byte{text, s.index}
}

// unpack turns a packed batch into a plain one, in dst's buffer.
func unpack(dst, packed []byte) ([]byte, error) {
	if len(packed) < packedHead {
		return dst, errDamaged
	}
	size, blockSize := int(binary.LittleEndian.Uint32(packed)), int(binary.LittleEndian.Uint32(packed[4:]))
	if packed = packed[packedHead:]; blockSize > len(packed) || size > 255*blockSize { // more than LZ4 can make of it
		return dst, errDamaged
	}
	block, index := packed[:blockSize], packed[blockSize:]
	dst = slices.Grow(dst[:0], size+len(index))[:size]
	if n, err := lz4.UncompressBlock(block, dst); err != nil || n != size {
		return dst, errDamaged
	}
	return append(dst, index...), nil
}
