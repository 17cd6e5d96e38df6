package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
)

// epoch is the time between two failed fsyncs.
type epoch struct {
	context.Context
	end    context.CancelCauseFunc
	synced int64 // guarded by Journal.mu
}

func newEpoch(synced Position) *epoch {
	ctx, end := context.WithCancelCause(context.Background())
	return &epoch{ctx, end, synced.Offset}
}

// Writer appends during one epoch. It is safe for concurrent use.
type Writer struct {
	j     *Journal
	epoch *epoch
	// Epoch ends when a failed fsync drops frames. Appending then takes a new
	// Writer, and a source with marks must go back to those that were kept.
	Epoch context.Context
}

// NewWriter waits for earlier appends, so that Marks covers them.
func (j *Journal) NewWriter() *Writer {
	j.appending.Lock()
	defer j.appending.Unlock()
	_ = j.settle() // a failure starts the new epoch that this writer joins
	j.mu.Lock()
	defer j.mu.Unlock()
	return &Writer{j, j.epoch, j.epoch}
}

// Append writes a batch and starts its fsync. It waits for room only while ctx lasts.
func (w *Writer) Append(ctx context.Context, b *event.Batch) error {
	_, err := w.appendBatch(ctx, b)
	w.j.syncAside()
	return err
}

// Commit is Append that returns once the batch is durable. After an error, the batch is not in the journal.
func (w *Writer) Commit(ctx context.Context, b *event.Batch) error {
	end, err := w.appendBatch(ctx, b)
	if err != nil {
		return err
	}
	if w.j.syncOnce() { // a lone sender is spared two changes of thread
		w.j.syncAside()
	}
	return w.await(end)
}

func (w *Writer) appendBatch(ctx context.Context, b *event.Batch) (Position, error) {
	j, buffers := w.j, scratches.Get().(*scratch)
	defer scratches.Put(buffers)
	h, payload := buffers.encode(b, j.diskIsBehind())
	j.appending.Lock()
	defer j.appending.Unlock()
	for {
		if err := j.makeRoom(ctx, headerSize+int64(h.size)); err != nil {
			return Position{}, err
		}
		err := w.append(h, b, payload)
		if !disk.IsFull(err) || w.Epoch.Err() != nil {
			return j.written(), err
		}
		if err := j.pushBack(ctx, nil, DiskLow, err.Error()); err != nil {
			return Position{}, err
		}
	}
}

func (w *Writer) append(h header, b *event.Batch, payload [][]byte) error {
	j := w.j
	j.mu.Lock()
	failed := context.Cause(w.Epoch)
	roll := j.active == nil || j.end.Offset-j.segments[len(j.segments)-1].Offset >= j.segmentSize()
	j.mu.Unlock()
	if failed != nil {
		return failed
	}
	if roll {
		if err := j.roll(); err != nil {
			return err
		}
	}
	mark := unsyncedMark{b.Source, b.Mark}
	mark.mark.State = bytes.Clone(b.Mark.State)
	return j.write(h, &mark, payload...)
}

// Sync returns once all that has been appended is durable.
func (w *Writer) Sync() error {
	return errors.Join(w.await(w.j.written()), context.Cause(w.Epoch))
}

func (w *Writer) await(end Position) (err error) {
	_ = w.j.await(context.Background(), func() bool {
		if w.epoch.synced < end.Offset {
			err = context.Cause(w.epoch)
			return err != nil
		}
		return true
	})
	return err
}

func (j *Journal) written() Position {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.end
}

// write puts a frame at the end of the active segment. The caller holds appending.
func (j *Journal) write(h header, mark *unsyncedMark, payload ...[]byte) error {
	j.mu.Lock()
	h.at, h.synced = j.end, j.synced.Offset
	at := j.end.Offset - j.segments[len(j.segments)-1].Offset
	j.mu.Unlock()
	if err := writeFrame(j.active, at, h, payload...); err != nil {
		return errors.Join(err, j.active.Truncate(at))
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.end = h.end()
	if mark != nil {
		j.unsynced = append(j.unsynced, *mark)
	}
	j.dirty = j.active
	return nil
}

func writeFrame(f disk.File, at int64, h header, payload ...[]byte) error {
	parts := append([][]byte{h.encode()}, payload...)
	if h.size < 8<<10 { // a copy costs less than a call
		parts = [][]byte{slices.Concat(parts...)}
	}
	for _, part := range parts {
		if _, err := f.WriteAt(part, at); err != nil {
			return err
		}
		at += int64(len(part))
	}
	return nil
}

// syncOnce is the group commit: unless an fsync is under way, it makes one for all
// that has been written. It reports whether more came meanwhile, which its caller must see to.
func (j *Journal) syncOnce() (more bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.syncing || j.syncFailed != nil || j.synced == j.end { // a failed fsync is never tried again
		return false
	}
	f, end, marks := j.dirty, j.end, len(j.unsynced)
	j.syncing = true
	j.mu.Unlock()
	err := f.Sync()
	j.mu.Lock()
	defer j.notify()
	if j.syncing = false; err != nil {
		j.syncFailed = fmt.Errorf("the channel could not sync: %w", err)
		j.epoch.end(j.syncFailed)
		return false
	}
	for _, m := range j.unsynced[:marks] {
		j.marks.Advance(m.source, m.mark)
	}
	j.synced, j.epoch.synced, j.unsynced = end, end.Offset, append(j.unsynced[:0], j.unsynced[marks:]...)
	return j.synced != j.end
}

func (j *Journal) syncAside() {
	go func() {
		for j.syncOnce() {
		}
	}()
}

// settle syncs all that is written. If that fails, the frames that it covered
// are dropped and the segment is given up. The caller holds appending.
func (j *Journal) settle() error {
	j.syncOnce() // or else the one under way is followed by another
	_ = j.await(context.Background(), func() bool { return j.synced == j.end || j.syncFailed != nil })
	j.mu.Lock()
	defer j.mu.Unlock()
	failed := j.syncFailed
	if failed == nil {
		return nil
	}
	// The page cache may now show bytes that the disk lacks. If the cut fails
	// too, the next segment's name still says where this one ends.
	_ = j.active.Truncate(j.synced.Offset - j.segments[len(j.segments)-1].Offset)
	_ = j.closeActive()
	j.end, j.unsynced, j.syncFailed = j.synced, nil, nil
	j.epoch = newEpoch(j.synced)
	return failed
}

func (j *Journal) closeActive() error {
	f := j.active
	if j.active = nil; f == nil {
		return nil
	}
	return f.Close()
}

// maxCached is how much of a backlog stays in the page cache. More would push out the web server's own.
const maxCached = 512 << 20

// roll starts a segment. The last one is synced first, so only the newest can
// end mid-frame. The caller holds appending.
func (j *Journal) roll() error {
	if err := j.settle(); err != nil {
		return err
	}
	start := j.written()
	if j.active != nil && start.Offset-j.Start().Offset > maxCached {
		j.active.Uncache()
	}
	if err := j.closeActive(); err != nil {
		return err
	}
	f, err := disk.Create(j.FS, j.path(start))
	if err != nil {
		return err
	}
	end, err := j.writeHead(f, start)
	if err != nil {
		return errors.Join(err, f.Close())
	}
	j.active, j.headSize = f, end.Offset-start.Offset
	j.mu.Lock()
	defer j.mu.Unlock()
	if n := len(j.segments); n == 0 || j.segments[n-1] != start {
		j.segments = append(j.segments, start)
	}
	j.end, j.synced, j.epoch.synced = end, end, end.Offset
	j.notify()
	return nil
}

// writeHead repeats the live marks, so that older segments can go.
func (j *Journal) writeHead(f disk.File, start Position) (Position, error) {
	if j.Volatile {
		return start, nil
	}
	marks := j.Marks().Append(nil)
	h := newHeader(marksFrame, 0, marks)
	h.at, h.synced = start, start.Offset
	if err := writeFrame(f, 0, h, marks); err != nil {
		return start, err
	}
	if err := f.Sync(); err != nil {
		return start, err
	}
	return h.end(), j.FS.SyncDir(j.Dir)
}
