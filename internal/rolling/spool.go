package rolling

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
)

// spool is one output file, from its first event until it is visible. The exported fields are checkpointed.
type spool struct {
	ID      int64       `json:"id"`
	Bucket  string      `json:"bucket"`           // the expanded template: folders, then the file's prefix
	Values  string      `json:"values,omitempty"` // of the fields in Bucket
	End     event.Value `json:"end"`              // of the bucket's period
	Late    bool        `json:"late,omitempty"`   // the period had been closed before
	Opened  time.Time   `json:"opened"`
	Arrived event.Value `json:"arrived,omitempty"` // its first event, in the channel
	Size    int64       `json:"size"`
	Saved   int64       `json:"saved,omitempty"` // by pieces, beside single rows
	Events  int64       `json:"events"`
	Suffix  string      `json:"suffix"`
	Schema  string      `json:"schema,omitempty"` // of events that bring their own
	Name    string      `json:"name,omitempty"`   // below the destination's root; set at closing
	format.Shape

	written  time.Time // last
	buffered []byte    // the end of Size, not yet in the file
	synced   int64
	failures int // of shipping
}

// plainSize is what roll_size limits.
func (f *spool) plainSize() int64 { return f.Size + f.Saved }

const sentSuffix = ".sent"

func (s *Sink) spoolPath(f *spool) string {
	return filepath.Join(s.dir, strconv.FormatInt(f.ID, 10))
}

// append adds rows. Small pieces are gathered, so that a batch spread over many
// buckets does not cost as many writes. No descriptor stays open, which bounds them.
func (s *Sink) append(f *spool, rows []byte) error {
	f.Size += int64(len(rows))
	s.openBytes += int64(len(rows))
	if len(rows) < gatherBelow {
		s.buffered -= cap(f.buffered)
		f.buffered = append(f.buffered, rows...)
		s.buffered += cap(f.buffered)
		if len(f.buffered) < gatherBelow {
			return nil
		}
		rows = nil
	}
	return s.flush(f, rows, false)
}

// flush writes what is buffered and then rows, which Size already counts.
func (s *Sink) flush(f *spool, rows []byte, sync bool) error {
	buffered := f.buffered
	s.buffered, f.buffered = s.buffered-cap(buffered), nil
	return disk.Use(s.fs, s.spoolPath(f), os.O_WRONLY|os.O_CREATE, func(file disk.File) error {
		start := f.Size - int64(len(buffered)+len(rows))
		if _, err := file.WriteAt(buffered, start); err != nil {
			return err
		}
		if _, err := file.WriteAt(rows, f.Size-int64(len(rows))); err != nil {
			return err
		}
		if !sync {
			if from, to := start/writeBehind*writeBehind, f.Size/writeBehind*writeBehind; to > from {
				file.WriteBehind(from, to-from)
			}
			if f.Size/syncBehind > start/syncBehind {
				s.syncAhead(f)
			}
			return nil
		}
		if err := file.Sync(); err != nil {
			return err
		}
		if f.synced = f.Size; s.dest.Store.Adopts() && f.Verbatim() {
			file.Uncache() // nothing reads it again, and the web server has better use for the memory
		}
		return nil
	})
}

// syncAhead empties the disk's own cache beside the writing, or else the next checkpoint would stand still for that.
func (s *Sink) syncAhead(f *spool) {
	path := s.spoolPath(f)
	s.syncing.TryGo(func() error { return disk.Use(s.fs, path, os.O_WRONLY, disk.File.Sync) })
}

// awaitSyncs must precede a checkpoint, as the kernel reports a failure to only one fsync.
func (s *Sink) awaitSyncs() error {
	err := s.syncing.Wait()
	s.syncing = new(errgroup.Group)
	s.syncing.SetLimit(1)
	return err
}

func (s *Sink) flushBuffers() error {
	for _, f := range s.unpublished() {
		if len(f.buffered) > 0 {
			if err := s.flush(f, nil, false); err != nil {
				return err
			}
		}
	}
	return nil
}
