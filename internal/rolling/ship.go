package rolling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/format"
)

// Store is where finished files go. Names are relative to the destination's
// root. Several goroutines use it at once.
type Store interface {
	// Put writes a whole file durably, with its folders, in place of any of that name.
	Put(ctx context.Context, name string, content Content) error
	// Reveal renames a file durably. If the new name exists, it is this file from
	// an earlier try, and stays. With neither name, the error is fs.ErrNotExist.
	Reveal(ctx context.Context, hidden, name string) error
	// Adopts reports whether Put usually takes a verbatim spool without reading it.
	Adopts() bool
	component.Prober
	io.Closer
}

// Content is what a finished file holds.
type Content struct {
	Spool   string // set if this local file holds exactly the content
	MaxSize int64
	// WriteTo may be called again for another try.
	WriteTo func(io.Writer) error
}

const (
	maxOutboxFiles = 2000
	maxOutboxBytes = 512 << 20
	uploads        = 4
	// A pass ends after this many failures, so that a dead store does not cost a time-out for each file.
	maxFailures = 2 * uploads
)

// outbox holds the closed spools that a checkpoint has recorded.
type outbox struct {
	mu    sync.Mutex
	files map[int64]*spool
	bytes int64
}

func (o *outbox) add(files []*spool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.files == nil {
		o.files = map[int64]*spool{}
	}
	for _, f := range files {
		o.files[f.ID], o.bytes = f, o.bytes+f.Size
	}
}

func (o *outbox) remove(f *spool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.files, f.ID)
	o.bytes -= f.Size
}

func (o *outbox) has(id int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.files[id] != nil
}

func (o *outbox) list() []*spool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.files))
}

func (o *outbox) load() (files int, bytes int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.files), o.bytes
}

// Shipping implements component.Spooler.
func (s *Sink) Shipping() bool {
	files, _ := s.outbox.load()
	return files > 0
}

// Ship implements component.Spooler. Files that failed go last, so they do not hold up the others.
func (s *Sink) Ship(ctx context.Context) error {
	files := s.outbox.list()
	slices.SortFunc(files, func(a, b *spool) int { return cmp.Or(cmp.Compare(a.failures, b.failures), cmp.Compare(a.ID, b.ID)) })
	var g errgroup.Group
	var failures atomic.Int32
	g.SetLimit(uploads)
	for _, f := range files {
		if failures.Load() >= maxFailures {
			break
		}
		g.Go(func() error {
			if err := s.ship(ctx, f); err != nil {
				f.failures++
				failures.Add(1)
				return fmt.Errorf("cannot publish %s/%s: %w", s.dest.Root, f.Name, err)
			}
			s.revealed(f)
			s.outbox.remove(f)
			s.status.Add(component.CountFiles, 1)
			return nil
		})
	}
	return g.Wait()
}

// ship moves one file on from wherever a crash left it. The spool's own name is
// the record: ID until the hidden copy is whole, then ID.sent until it is visible.
func (s *Sink) ship(ctx context.Context, f *spool) error {
	spool := s.spoolPath(f)
	// Hive and Spark skip the dot; DuckDB's globs need another extension too.
	hidden := path.Join(path.Dir(f.Name), "."+path.Base(f.Name)+".tmp")
	if s.dest.Atomic {
		hidden = f.Name
	}

	_, err := s.fs.Size(spool)
	fresh := err == nil
	if fresh {
		if err = s.put(ctx, f, hidden); err == nil {
			err = s.fs.Rename(spool, spool+sentSuffix)
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err = errors.Join(err, s.fs.SyncDir(s.dir)); err != nil {
		return err
	}

	err = s.dest.Store.Reveal(ctx, hidden, f.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && fresh:
		return errors.Join(fmt.Errorf("something removed the unfinished file: %w", err), s.fs.Rename(spool+sentSuffix, spool))
	case errors.Is(err, fs.ErrNotExist):
		s.status.Log.Warn(fmt.Sprintf("%s/%s is gone; taking it that it was published before an interruption and moved since", s.dest.Root, f.Name))
	case err != nil:
		return err
	}
	return disk.Discard(s.fs, spool+sentSuffix)
}

func (s *Sink) put(ctx context.Context, f *spool, name string) error {
	content := Content{MaxSize: f.MaxSize(f.plainSize(), f.Events)}
	if f.Verbatim() {
		content.Spool = s.spoolPath(f)
	}
	content.WriteTo = func(w io.Writer) error {
		return disk.Use(s.fs, s.spoolPath(f), os.O_RDONLY, func(spool disk.File) error {
			finish := func() error { return f.Finish(ctx, w, format.Spool{ReaderAt: spool, Size: f.Size, Schema: f.Schema}) }
			if f.Verbatim() {
				return finish()
			}
			return encoding.take(ctx, finish)
		})
	}
	return s.dest.Store.Put(ctx, name, content)
}
