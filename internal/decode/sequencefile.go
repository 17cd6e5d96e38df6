package decode

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"weblog-agent/internal/event"
	"weblog-agent/internal/push"
)

var codecClasses = map[string]string{
	"GzipCodec": ".gz", "BZip2Codec": ".bz2", "ZStandardCodec": ".zst", "DefaultCodec": ".deflate", "DeflateCodec": ".deflate",
	"SnappyCodec": ".snappy", "Lz4Codec": ".lz4",
}

// sequenceFile reads what Flume writes: times for keys, bodies for values, and any compression by the block.
type sequenceFile struct {
	r       *bufio.Reader
	events  *push.Builder
	text    bool
	unpack  Unpacker
	sync    [16]byte
	scratch bytes.Buffer
	parts   [4]bytes.Buffer
}

func readSequenceFile(r *bufio.Reader, events *push.Builder) error {
	f := &sequenceFile{r: r, events: events}
	err := f.readHeader()
	for err == nil && !atEnd(r) && events.Dropped == 0 {
		marker, _ := r.Peek(4)
		switch {
		case string(marker) == "\xff\xff\xff\xff":
			_, _ = r.Discard(4)
			if err = checkSync(r, f.sync); err == nil && f.unpack != nil && !atEnd(r) {
				err = f.readBlock()
			}
		case f.unpack == nil:
			err = f.readRecord()
		default:
			err = errDamaged
		}
	}
	return err
}

func readVInt(r io.ByteReader) (int64, error) {
	first, err := r.ReadByte()
	if err != nil || first < 128 {
		return int64(first), err
	}
	if first < 0x8c || first > 0x8f {
		return 0, errDamaged // negative, or beyond any length
	}
	var n int64
	for range 0x90 - first {
		b, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		n = n<<8 | int64(b)
	}
	return n, nil
}

func (f *sequenceFile) readCounted() ([]byte, error) {
	size, err := readVInt(f.r)
	if err != nil {
		return nil, err
	}
	return readBlock(f.r, &f.scratch, size)
}

func (f *sequenceFile) readClass() (string, error) {
	name, err := f.readCounted()
	return string(name[bytes.LastIndexByte(name, '.')+1:]), err
}

func (f *sequenceFile) readHeader() error {
	_, _ = f.r.Discard(4)
	key, err := f.readClass()
	if err != nil {
		return err
	}
	value, err := f.readClass()
	if err != nil {
		return err
	}
	f.text = value == "Text"
	if key != "LongWritable" || !f.text && value != "BytesWritable" {
		return fmt.Errorf("it is a SequenceFile of %.40s and %.40s, not one as Flume writes", key, value)
	}
	var compressed [2]byte // at all, and by the block
	if _, err := io.ReadFull(f.r, compressed[:]); err != nil {
		return err
	}
	if compressed[0] != 0 {
		class, err := f.readClass()
		if err != nil {
			return err
		}
		f.unpack = hadoopCodecs[codecClasses[class]]
		if f.unpack == nil || compressed[1] == 0 {
			return fmt.Errorf("it is compressed with %.40s, and not in blocks of gzip, deflate, bzip2, zstd, snappy or lz4", class)
		}
	}
	entries, err := readLength(f.r)
	for i := 0; i < 2*entries && err == nil; i++ {
		_, err = f.readCounted()
	}
	if err == nil {
		_, err = io.ReadFull(f.r, f.sync[:])
	}
	return err
}

func (f *sequenceFile) readRecord() error {
	size, err := readLength(f.r)
	if err != nil {
		return err
	}
	record, err := readBlock(f.r, &f.scratch, 4+int64(size))
	if err != nil {
		return err
	}
	if size < 8 || binary.BigEndian.Uint32(record) != 8 {
		return errDamaged
	}
	return f.add(record[4:12], record[12:])
}

func (f *sequenceFile) readBlock() error {
	count, err := readVInt(f.r)
	var parts [4][]byte // the keys' lengths, keys, the values' lengths, values
	for i := 0; i < len(parts) && err == nil; i++ {
		if parts[i], err = f.readCounted(); err == nil {
			parts[i], err = unpackAll(f.unpack, &f.parts[i], parts[i])
		}
	}
	keys, lengths, values := parts[1], bytes.NewReader(parts[2]), parts[3]
	if err == nil && int64(len(keys)) != 8*count {
		return errDamaged
	}
	for ; err == nil && len(keys) > 0; keys = keys[8:] {
		size, sizeErr := readVInt(lengths)
		if sizeErr != nil || size > int64(len(values)) {
			return errDamaged
		}
		err, values = f.add(keys[:8], values[:size]), values[size:]
	}
	return err
}

func (f *sequenceFile) add(key, value []byte) error {
	r, size := bytes.NewReader(value), int64(-1)
	if f.text {
		size, _ = readVInt(r)
	} else if n, err := readLength(r); err == nil {
		size = int64(n)
	}
	if len(value) == 0 || size != int64(r.Len()) {
		return errDamaged
	}
	f.events.Event(value[len(value)-r.Len():])
	f.events.Time(event.FromUnixMilli(int64(binary.BigEndian.Uint64(key))))
	return nil
}
