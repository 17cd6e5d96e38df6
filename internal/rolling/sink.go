package rolling

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/hive"
	"weblog-agent/internal/status"
	"weblog-agent/internal/template"
)

const (
	// A bucket that has ended closes after this long without an event.
	idleAfterEnd = 10 * time.Second
	// A late file waits longer, so that a trickle of late events does not make a file each.
	idleWhenLate   = 10 * time.Minute
	idleWhenBehind = 2 * time.Minute

	maxOpenFiles = 5000
	maxOpenBytes = 8 << 30
	maxBuffered  = 4 << 20
	gatherBelow  = 32 << 10
	writeBehind  = 1 << 20
	syncBehind   = 16 << 20
)

// Sink implements component.Spooler.
type Sink struct {
	cfg      Config
	dest     Destination
	template template.Template
	format   format.Format
	suffix   string
	layout   string // changes with any setting that open files cannot follow
	runID    string
	status   *status.Board
	files    hive.Files
	table    *hive.Registrar // nil without a metastore

	fs  disk.FS
	dir string

	open      map[string]*spool // by bucket
	values    map[string]int    // open files for each combination of field values
	openBytes int64
	buffered  int
	closed    []*spool // since the last Publish
	nextID    int64
	syncedID  int64 // spools below it have durable names
	ended     event.Value
	squeezed  bool // the disk is too full for spools to wait

	syncing *errgroup.Group // of syncAhead
	outbox  outbox
	shown   atomic.Pointer[component.Spools]
}

// state is the sink's part of a checkpoint.
type state struct {
	Root   string      `json:"root"`
	Layout string      `json:"layout"`
	NextID int64       `json:"next_id"`
	Ended  event.Value `json:"ended"` // the latest period whose file closed for being over
	Spools []*spool    `json:"spools"`
	// Unregistered holds the folders with visible files that the metastore may not know.
	Unregistered []string `json:"unregistered,omitempty"`
}

// newRunID keeps the names of two agents apart, even if one's data_dir is a copy of the other's.
func newRunID() string { return strings.ToLower(rand.Text()[:10]) }

// Open implements component.Sink.
func (s *Sink) Open(ctx context.Context, dir string, saved []byte) error {
	st := state{Root: s.dest.Root, Layout: s.layout, Ended: event.Null}
	if saved != nil {
		if err := json.Unmarshal(saved, &st); err != nil {
			return err
		}
	}
	if s.dir == "" { // set once, as Ship reads it
		s.dir = filepath.Join(dir, "spool")
	}
	_ = s.awaitSyncs() // what failed is beyond the checkpoint, and is cut
	s.open, s.values, s.closed = map[string]*spool{}, map[string]int{}, nil
	s.openBytes, s.buffered, s.squeezed = 0, 0, false
	s.nextID, s.syncedID, s.ended = st.NextID, st.NextID, st.Ended
	if err := disk.MkdirAll(s.fs, s.dir, disk.PrivateDir); err != nil {
		return err
	}
	if err := s.removeStrays(st.Spools); err != nil {
		return err
	}
	for _, f := range st.Spools {
		f.synced, f.written = f.Size, time.Now()
		var err error
		if f.Name != "" {
			err = s.reopenClosed(f, st.Root != s.dest.Root)
		} else if err = s.reopen(f); err == nil && st.Layout != s.layout {
			s.close(f)
			s.keepOutOfTable(f)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(s.fs.SyncDir(s.dir), s.openTable(ctx, st))
}

// removeStrays deletes the spools that were begun after the checkpoint.
func (s *Sink) removeStrays(known []*spool) error {
	keep := map[string]bool{}
	for _, f := range known {
		keep[s.spoolPath(f)] = true
	}
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if path := filepath.Join(s.dir, name); !keep[strings.TrimSuffix(path, sentSuffix)] {
			err = errors.Join(err, disk.Discard(s.fs, path))
		}
	}
	return err
}

func (s *Sink) reopen(f *spool) error {
	path := s.spoolPath(f)
	size, err := s.fs.Size(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && size < f.Size {
		return fmt.Errorf("%s should hold %d events in %d bytes, but something removed or cut it; "+
			"restore it, or give up this sink's state with weblog-agent state forget", path, f.Events, f.Size)
	}
	if err != nil {
		return err
	}
	s.add(f)
	return disk.Cut(s.fs, path, f.Size)
}

// reopenClosed queues a closed spool, unless it is queued or has been published.
func (s *Sink) reopenClosed(f *spool, moved bool) error {
	if s.outbox.has(f.ID) {
		return nil
	}
	path := s.spoolPath(f)
	_, err := s.fs.Size(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = s.fs.Size(path + sentSuffix); err == nil && moved {
			err = s.fs.Rename(path+sentSuffix, path) // its hidden copy is at the old destination
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		if !moved {
			s.revealed(f)
		}
		return nil
	}
	if moved {
		s.keepOutOfTable(f)
	}
	s.closed = append(s.closed, f)
	return err
}

func (s *Sink) add(f *spool) {
	s.open[f.Bucket] = f
	s.openBytes += f.Size
	if f.Values != "" {
		s.values[f.Values]++
	}
}

// close names a file. The name becomes final with the next checkpoint.
func (s *Sink) close(f *spool) {
	delete(s.open, f.Bucket)
	s.openBytes -= f.Size
	if s.values[f.Values]--; s.values[f.Values] <= 0 {
		delete(s.values, f.Values)
	}
	start := f.Bucket
	if _, prefix := path.Split(start); prefix != "" {
		start += "."
	}
	f.Name = fmt.Sprintf("%s%s-%s-%06d%s", start, f.Opened.UTC().Format("20060102T150405Z"), s.runID, f.ID, f.Suffix)
	s.closed = append(s.closed, f)
}

// over reports that a file's period has ended and that its events have stopped coming.
func (f *spool) over(now time.Time) bool {
	idle := idleAfterEnd
	if f.Late {
		idle = idleWhenLate
	}
	return f.End != event.Null && now.Sub(f.End.Time()) >= idleAfterEnd && now.Sub(f.written) >= idle
}

// closeIdlest makes room by closing the tenth of the files that were written longest ago.
func (s *Sink) closeIdlest() {
	files := slices.SortedFunc(maps.Values(s.open), func(a, b *spool) int {
		return cmp.Or(a.written.Compare(b.written), cmp.Compare(a.ID, b.ID))
	})
	for _, f := range files[:1+len(files)/10] {
		s.close(f)
	}
}

// unpublished lists the spools that are not yet in the outbox.
func (s *Sink) unpublished() []*spool {
	return slices.AppendSeq(slices.Clone(s.closed), maps.Values(s.open))
}

// Tick implements component.Spooler.
func (s *Sink) Tick(caughtUp bool) {
	now, interval, idle := time.Now(), s.cfg.RollInterval.Duration, s.cfg.RollIdle.Duration
	for _, f := range s.open {
		// Behind a backlog, a quiet bucket may only be waiting its turn.
		quiet := caughtUp || now.Sub(f.written) >= idleWhenBehind
		over := quiet && f.over(now)
		if over {
			s.ended = max(s.ended, f.End)
		}
		if over || interval > 0 && now.Sub(f.Opened) >= interval || quiet && idle > 0 && now.Sub(f.written) >= idle {
			s.close(f)
		}
	}
	s.showSpools()
}

// Due implements component.Spooler.
func (s *Sink) Due() bool {
	return len(s.closed) > 0 || s.squeezed
}

// Prepare implements component.Sink.
func (s *Sink) Prepare(_ context.Context, flush bool) ([]byte, error) {
	if flush || s.squeezed {
		for _, f := range s.open {
			s.close(f)
		}
	}
	s.squeezed = false
	// All are written before any is synced, so that the disk works on them together.
	if err := errors.Join(s.flushBuffers(), s.awaitSyncs()); err != nil {
		return nil, err
	}
	spools := s.unpublished()
	for _, f := range spools {
		if f.synced < f.Size {
			if err := s.flush(f, nil, true); err != nil {
				return nil, err
			}
		}
	}
	if s.syncedID < s.nextID {
		if err := s.fs.SyncDir(s.dir); err != nil {
			return nil, err
		}
		s.syncedID = s.nextID
	}
	spools = append(spools, s.outbox.list()...)
	return json.Marshal(state{s.dest.Root, s.layout, s.nextID, s.ended, spools, s.unregistered()})
}

// Publish implements component.Sink.
func (s *Sink) Publish(context.Context) error {
	closed := s.closed
	s.closed = nil
	s.showSpools()
	s.outbox.add(closed)
	return nil
}

// Held implements component.Spooler.
func (s *Sink) Held() (events int64) {
	for _, f := range append(s.unpublished(), s.outbox.list()...) {
		events += f.Events
	}
	return events
}

// Destination implements component.Spooler.
func (s *Sink) Destination() string { return s.dest.Root }

// Close releases the store's connections.
func (s *Sink) Close() error { return errors.Join(s.awaitSyncs(), s.dest.Store.Close()) }
