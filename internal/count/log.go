package count

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/wire"
)

// log:   | magic | chunk | chunk | ...
// chunk: | length u32 | crc32c u32 | heading | rows |
// Only what a checkpoint covers is ever read, and that was synced before it.
const (
	magic      = "weblog-agent counts 1\n"
	filePrefix = "counts-"
	frameSize  = 8
	chunkSize  = 256 << 10 // it may be over by a row
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// heading says whose rows follow, and how the page stands. With no groups, it is gone.
type heading struct {
	start   event.Value
	shard   int
	touched time.Time
	unsent  int64
	groups  int
	rows    int
}

type extent struct{ at, size int64 }

// log is a file of chunks, in which a later row replaces an earlier one of the same group.
type log struct {
	fs     disk.FS
	dir    string
	number int64
	length int64 // with the buffer

	buffer, chunk []byte
	synced        int64
	tidy          bool // there is no other log
}

func (l *log) name() string { return fmt.Sprintf("%s%d", filePrefix, l.number) }
func (l *log) path() string { return filepath.Join(l.dir, l.name()) }

// append takes as many of a table's rows as fit in a chunk, and sets h.rows.
func (l *log) append(h *heading, t *table, rows []int) (extent, error) {
	l.chunk = l.chunk[:0]
	for ; h.rows < len(rows) && len(l.chunk) < chunkSize; h.rows++ {
		l.chunk = wire.AppendBytes(l.chunk, t.key(rows[h.rows]))
		for _, v := range t.at(rows[h.rows]) {
			l.chunk = wire.AppendInt(l.chunk, v)
		}
	}
	if l.length == 0 {
		l.buffer, l.length = append(l.buffer, magic...), int64(len(magic))
	}
	start := len(l.buffer)
	l.buffer = append(l.buffer, make([]byte, frameSize)...)
	for _, n := range [...]int64{int64(h.start), int64(h.shard), h.touched.Unix(), h.unsent, int64(h.groups), int64(h.rows)} {
		l.buffer = wire.AppendInt(l.buffer, n)
	}
	l.buffer = append(l.buffer, l.chunk...)
	frame, content := l.buffer[start:], l.buffer[start+frameSize:]
	binary.LittleEndian.PutUint32(frame, uint32(len(content)))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(content, castagnoli))
	at := extent{l.length, int64(len(frame))}
	if l.length += at.size; len(l.buffer) < 4*chunkSize {
		return at, nil
	}
	return at, l.write()
}

func (l *log) write() error {
	if len(l.buffer) == 0 {
		return nil
	}
	defer func() { l.buffer = l.buffer[:0] }()
	return disk.Use(l.fs, l.path(), os.O_WRONLY|os.O_CREATE, func(f disk.File) error {
		at := l.length - int64(len(l.buffer))
		_, err := f.WriteAt(l.buffer, at)
		f.WriteBehind(at, int64(len(l.buffer)))
		return err
	})
}

func (l *log) sync() error {
	if l.synced == l.length {
		return nil
	}
	if err := l.write(); err != nil {
		return err
	}
	err := disk.Use(l.fs, l.path(), os.O_WRONLY, func(f disk.File) error { return errors.Join(f.Truncate(l.length), f.Sync()) })
	if err == nil && l.synced == 0 {
		err = l.fs.SyncDir(l.dir)
	}
	l.synced = l.length
	return err
}

func (l *log) removeOthers() error {
	if l.tidy {
		return nil
	}
	l.tidy = true
	names, err := l.fs.List(l.dir)
	for _, name := range names {
		if strings.HasPrefix(name, filePrefix) && name != l.name() {
			err = errors.Join(err, disk.Discard(l.fs, filepath.Join(l.dir, name)))
		}
	}
	return err
}

// scan checks each chunk up to the log's length, and passes on its heading.
func (l *log) scan(each func(heading, extent)) error {
	if l.synced = l.length; l.length == 0 {
		return nil
	}
	return l.use(func(f disk.File) error {
		in := bufio.NewReaderSize(io.NewSectionReader(f, 0, l.length), chunkSize)
		if line, _ := in.ReadSlice('\n'); string(line) != magic {
			return fmt.Errorf("it starts with %.30q, so it is damaged or from a newer weblog-agent", line)
		}
		for at := (extent{at: int64(len(magic))}); at.at < l.length; at.at += at.size {
			frame, err := in.Peek(frameSize)
			if err != nil {
				return err
			}
			at.size = min(frameSize+int64(binary.LittleEndian.Uint32(frame)), l.length-at.at)
			h, _, err := l.readChunk(in, at)
			if err != nil {
				return err
			}
			each(h, at)
		}
		return nil
	})
}

// read puts the rows of some chunks in a table.
func (l *log) read(chunks []extent, t *table) error {
	if len(chunks) == 0 {
		return nil
	}
	if last := chunks[len(chunks)-1]; last.at >= l.length-int64(len(l.buffer)) {
		if err := l.write(); err != nil {
			return err
		}
	}
	return l.use(func(f disk.File) error {
		for _, at := range chunks {
			h, r, err := l.readChunk(io.NewSectionReader(f, at.at, at.size), at)
			if err != nil {
				return err
			}
			for n := 0; n < h.rows && r.Err() == nil; n++ {
				key := r.Bytes()
				values := t.at(t.row(key, hashOf(key)))
				for i := range values {
					values[i] = event.Value(r.Int())
				}
			}
			if r.Err() != nil {
				return r.Err()
			}
		}
		return nil
	})
}

func (l *log) readChunk(in io.Reader, at extent) (heading, *wire.Reader, error) {
	l.chunk = slices.Grow(l.chunk[:0], int(at.size))[:at.size]
	if _, err := io.ReadFull(in, l.chunk); err != nil {
		return heading{}, nil, err
	}
	content := l.chunk[frameSize:]
	if len(content) != int(binary.LittleEndian.Uint32(l.chunk)) || crc32.Checksum(content, castagnoli) != binary.LittleEndian.Uint32(l.chunk[4:]) {
		return heading{}, nil, fmt.Errorf("it is damaged at byte %d", at.at)
	}
	r := wire.NewReader(content)
	h := heading{event.Value(r.Int()), int(r.Int()), time.Unix(r.Int(), 0), r.Int(), int(r.Int()), int(r.Int())}
	return h, r, r.Err()
}

func (l *log) use(do func(disk.File) error) error {
	if err := disk.Use(l.fs, l.path(), os.O_RDONLY, do); err != nil {
		return fmt.Errorf("cannot read the counts in %s: %w; restore it, or give up the sink's state with weblog-agent state forget", l.path(), err)
	}
	return nil
}
