package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"weblog-agent/internal/disk"
)

// A segment is a run of frames; docs/formats.md draws them.
const (
	magic         = "WL"
	formatVersion = 2
	headerSize    = 44
)

type frameKind byte

const (
	batchFrame  frameKind = 'b'
	packedFrame frameKind = 'z' // a batch with its text compressed
	marksFrame  frameKind = 'm' // every live mark, at the head of a segment
	sealFrame   frameKind = 's' // empty; proves that all before it was synced
)

// version is the lowest that knows a kind, so that the release before can take over a drained channel.
func (k frameKind) version() byte {
	if k == packedFrame {
		return 2
	}
	return 1
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged frame")
)

type header struct {
	kind     frameKind
	size     uint32 // of the payload
	events   uint32
	checksum uint32 // of the payload
	at       Position
	synced   int64 // how much of the journal was durable when this was written
}

func (h header) end() Position {
	return Position{h.at.Offset + headerSize + int64(h.size), h.at.Events + int64(h.events)}
}

func newHeader(kind frameKind, events int, payload ...[]byte) header {
	h := header{kind: kind, events: uint32(events)}
	for _, part := range payload {
		h.size += uint32(len(part))
		h.checksum = crc32.Update(h.checksum, castagnoli, part)
	}
	return h
}

func (h header) encode() []byte {
	le := binary.LittleEndian
	b := append(append(make([]byte, 0, headerSize), magic...), h.kind.version(), byte(h.kind))
	b = le.AppendUint32(le.AppendUint32(le.AppendUint32(b, h.size), h.events), h.checksum)
	b = le.AppendUint64(le.AppendUint64(le.AppendUint64(b, uint64(h.at.Offset)), uint64(h.at.Events)), uint64(h.synced))
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// decodeHeader accepts only a header that was written at offset.
func decodeHeader(b []byte, offset int64) (header, error) {
	le := binary.LittleEndian
	if len(b) < headerSize || string(b[:2]) != magic || le.Uint32(b[40:]) != crc32.Checksum(b[:40], castagnoli) ||
		int64(le.Uint64(b[16:])) != offset {
		return header{}, errDamaged
	}
	if b[2] > formatVersion {
		return header{}, fmt.Errorf("the channel has format version %d, which only a newer weblog-agent reads", b[2])
	}
	return header{
		kind: frameKind(b[3]), size: le.Uint32(b[4:]), events: le.Uint32(b[8:]), checksum: le.Uint32(b[12:]),
		at: Position{offset, int64(le.Uint64(b[24:]))}, synced: int64(le.Uint64(b[32:])),
	}, nil
}

// segmentFile reads the frames of one segment, by journal offset.
type segmentFile struct {
	disk.File
	start Position
}

func (s segmentFile) readFull(b []byte, offset int64) error {
	n, err := s.ReadAt(b, offset-s.start.Offset)
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return errDamaged
	}
	return err
}

// frame reads the frame at offset, which must end by limit, into payload. A packed batch comes out as a plain one.
func (s segmentFile) frame(offset, limit int64, payload *[]byte) (header, error) {
	var raw [headerSize]byte
	if err := s.readFull(raw[:], offset); err != nil {
		return header{}, err
	}
	h, err := decodeHeader(raw[:], offset)
	if err != nil {
		return h, err
	}
	if h.end().Offset > limit {
		return h, errDamaged
	}
	if h.kind != packedFrame {
		return h, s.payload(h, payload)
	}
	buffers := scratches.Get().(*scratch)
	defer scratches.Put(buffers)
	if err = s.payload(h, &buffers.packed); err == nil {
		h.kind = batchFrame
		*payload, err = unpack(*payload, buffers.packed)
	}
	return h, err
}

func (s segmentFile) payload(h header, into *[]byte) error {
	*into = slices.Grow((*into)[:0], int(h.size))[:h.size]
	if err := s.readFull(*into, h.at.Offset+headerSize); err != nil {
		return err
	}
	if crc32.Checksum(*into, castagnoli) != h.checksum {
		return errDamaged
	}
	return nil
}

// nextHeader finds the first sound header after a damaged offset, or gives io.EOF.
func (s segmentFile) nextHeader(damaged, limit int64) (header, error) {
	const step = 64 << 10
	window := make([]byte, step+headerSize)
	for base := damaged + 1; base < limit; base += step {
		n, err := s.ReadAt(window[:min(int64(len(window)), limit-base)], base-s.start.Offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return header{}, err
		}
		for at := 0; ; at++ {
			skip := bytes.Index(window[at:n], []byte(magic))
			if skip < 0 {
				break
			}
			at += skip
			if h, err := decodeHeader(window[at:n], base+int64(at)); !errors.Is(err, errDamaged) {
				return h, err
			}
		}
	}
	return header{}, io.EOF
}
