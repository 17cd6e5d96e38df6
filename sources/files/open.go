package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"weblog-agent/internal/decode"
	"weblog-agent/internal/store"
)

// small is the size up to which files are fetched whole, ahead of their turn.
const small = 512 << 10

var (
	errInUse   = errors.New("it is still open for writing")
	errChanged = fmt.Errorf("it has changed: %w", fs.ErrNotExist)
)

// storeError is a failure that says nothing about the file's content.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// content is a file's bytes as they were listed.
type content struct {
	io.ReaderAt
	*file
	close  func()
	failed error // kept here, as not every codec hands it on
}

// ReadAt is asked only for what lies within the listed size.
func (c *content) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	} else if errors.Is(err, io.EOF) {
		err = errChanged
	}
	c.failed = storeError{err}
	return n, c.failed
}

func (f *file) open(ctx context.Context) (*content, error) {
	opened, err := f.place.tree.Open(ctx, f.Entry)
	if err != nil {
		return nil, storeError{err}
	}
	c := &content{ReaderAt: opened, file: f, close: func() { _ = opened.Close() }} // it is only read
	if watched, ok := opened.(store.Watched); ok && watched.InUse() {
		err = errInUse
	} else if f.place.isLocal() { // its turn may come long after the listing, and a look costs little
		err = f.unchanged(ctx)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (f *file) unchanged(ctx context.Context) error {
	now, err := f.place.tree.Stat(ctx, f.Name)
	if err != nil {
		return storeError{err}
	} else if newFile(f.place, now).stamp != f.stamp {
		return errChanged
	}
	return nil
}

// openSynced keeps a power cut from taking back text that has been sent, which would make the file look like another.
func (f *file) openSynced(ctx context.Context) (*content, error) {
	c, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	if local, ok := c.ReaderAt.(interface{ Sync() error }); ok {
		_ = local.Sync() // read-only file systems refuse, and have nothing to lose
	}
	return c, nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// fetch opens a small file, which then needs its store no more.
func (f *file) fetch(ctx context.Context) (*content, error) {
	c, err := f.openSynced(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Grow(int(f.Size))
	data := buffer.AvailableBuffer()[:f.Size]
	if _, err := c.ReadAt(data, 0); err != nil {
		return nil, err
	}
	return &content{ReaderAt: bytes.NewReader(data), file: f, close: func() { buffers.Put(buffer) }}, nil
}

// opener opens a file when its turn has come.
type opener func() (*content, error)

// openAhead starts to fetch a small file.
func (f *file) openAhead(ctx context.Context, group *sync.WaitGroup) opener {
	if f.Size > small || f.done() {
		return func() (*content, error) { return f.openSynced(ctx) }
	}
	fetch := sync.OnceValues(func() (*content, error) { return f.fetch(ctx) })
	group.Go(func() { _, _ = fetch() })
	return fetch
}

// headSize is how much of a text tells which stream it may be.
const headSize = 4096

// text is a file unpacked, from its start.
type text struct {
	*bufio.Reader
	io.Closer
	head []byte // until the first read
}

// unpacker has the buffers for one text at a time.
type unpacker struct{ packed, plain *bufio.Reader }

func newUnpacker() unpacker {
	return unpacker{bufio.NewReaderSize(nil, 256<<10), bufio.NewReaderSize(nil, headSize)}
}

func (u unpacker) text(c *content) (text, error) {
	if c.Size == 0 { // whatever its name
		u.plain.Reset(bytes.NewReader(nil))
		return text{Reader: u.plain, Closer: io.NopCloser(nil)}, nil
	}
	u.packed.Reset(io.NewSectionReader(c, 0, c.Size))
	start, _ := u.packed.Peek(4) // a failure is in c
	if err := refuseRecords(c, start); err != nil {
		return text{}, err
	}
	unpacked, err := decode.Text(c.Name, u.packed)
	if err != nil {
		return text{}, err
	}
	u.plain.Reset(&sticky{Reader: unpacked})
	t := text{Reader: u.plain, Closer: unpacked}
	t.head, _ = t.Peek(headSize) // a failure comes again with the read
	if err := refuseRecords(c, t.head); err != nil {
		return text{}, errors.Join(err, t.Close())
	}
	return t, nil
}

// sticky repeats its first error, so that damage is never followed by what looks like an end.
type sticky struct {
	io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

func refuseRecords(c *content, head []byte) error {
	const tarMarkAt = 257
	format := decode.Container(c.Name, head, c, c.Size)
	if mark := head[min(len(head), tarMarkAt):]; bytes.HasPrefix(mark, []byte("ustar\x00")) || bytes.HasPrefix(mark, []byte("ustar  \x00")) {
		return errors.New("it is a tar archive; unpack it, or add it to exclude")
	} else if format != "" {
		return fmt.Errorf("its format is %s, and only lines of text are read; convert it with weblog-agent cat, or add it to exclude", format)
	}
	return c.failed
}
