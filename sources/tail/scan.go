package tail

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"weblog-agent/internal/glob"
	"weblog-agent/internal/heap"
	"weblog-agent/internal/setting"
)

// With so many, what is known of the files is most of the heap.
const manyFiles = 5000

// scan looks at every file that is watched, or that holds a stream.
func (t *tailer) scan(now time.Time) {
	t.scans++
	t.needScan, t.byPath = false, make(map[string]*file, len(t.byPath))
	paths, dirs := t.discover()
	if len(paths) >= manyFiles {
		heap.CollectSooner()
	}
	for _, path := range paths {
		t.sight(path, now, false)
	}
	for _, f := range t.files {
		if f.seenIn == t.scans {
			continue
		}
		if found, err := stat(f.path); err == nil && found.id == f.id && (f.stream != nil || f.stray) {
			t.sight(f.path, now, true)
		} else if f.fd == nil || f.stream == nil {
			t.forget(f)
		} else if found, err := f.fstat(); err == nil { // deleted, or renamed out of sight
			t.observe(f, found, now)
		}
	}
	t.findGenerations(dirs, now)
	t.searchMissing(now)
	if t.flume != nil && t.scans == 1 {
		t.takeOver(now)
	}
	t.watch.set(dirs)
	t.scannedAt = time.Now()
	t.scanCost = t.scannedAt.Sub(now)
}

// sight notes the file under a path.
func (t *tailer) sight(path string, now time.Time, stray bool) *file {
	found, err := stat(path)
	if err != nil || !found.regular {
		switch {
		case stray || errors.Is(err, fs.ErrNotExist):
		case err != nil:
			t.status.Failf(path, "cannot read %s: %v", path, reason(err))
		case found.dir:
		default:
			t.status.Warnf(path, "%s is a pipe or a device, not a file, and is not read", path)
		}
		return nil
	}
	f := t.files[found.id]
	if f == nil {
		f = &file{info: found, firstSeen: now, observedAt: now, changedAt: time.Unix(0, min(found.modified, now.UnixNano()))}
		afresh := t.in.Rewound && t.progress.first.IsZero()
		if t.StartAt == "end" && !afresh && t.flume == nil && t.scans == 1 && !stray && !glob.MatchAny(t.progress.paths, path) {
			f.skipTo = found.size
		}
		t.files[found.id], t.unknown[f] = f, true
		t.status.Clear(path)
	}
	if f.seenIn != t.scans { // of several names, the first counts
		renamed := f.path != path
		if renamed {
			t.clearReports(f)
			if f.name = lineageOf(path); f.fd == nil {
				t.detach(f) // renamed, or a new file on a freed inode
			}
		}
		if f.path, f.stray, f.seenIn = path, stray, t.scans; renamed && f.stream != nil && t.locate(f) {
			t.notices = append(t.notices, f.stream)
		}
	}
	t.byPath[path] = f
	t.observe(f, found, now)
	t.noteCopy(f, now)
	if f.broken && f.archive == nil && !t.in.Once { // a damaged archive stays so until it changes
		t.unknown[f] = true
	}
	return f
}

// observe acts on a fresh stat.
func (t *tailer) observe(f *file, found info, now time.Time) {
	changed := found.stamp != f.stamp
	// A closed file's inode can be given to a new one of the same size and time.
	touched := f.fd == nil && !found.touched.Equal(f.touched)
	if f.info = found; changed {
		f.changedAt, f.observedAt, f.heldOn = now, now, false
	}
	switch {
	case !changed && !touched:
	case f.stream == nil || f.archive != nil:
		t.detach(f)
	default:
		t.attempt(f, now, func() error {
			err := t.verify(f)
			if f.stream != nil {
				t.enqueue(f)
			}
			return err
		})
	}
}

func (t *tailer) forget(f *file) {
	t.detach(f)
	t.closeFile(f)
	t.clearReports(f)
	delete(t.unknown, f)
	if t.files[f.id] == f {
		delete(t.files, f.id)
	}
	if t.byPath[f.path] == f {
		delete(t.byPath, f.path)
	}
}

func (t *tailer) clearReports(f *file) {
	for _, kind := range []string{"", "copy ", "held ", "binary "} {
		t.status.Clear(kind + f.path)
	}
}

// apply acts on what the kernel reported.
func (t *tailer) apply(c changes) {
	t.needScan = t.needScan || c.overflow
	for path, renamed := range c.paths {
		f := t.byPath[path]
		found, err := stat(path)
		switch {
		case f != nil && err == nil && found.id == f.id:
			t.observe(f, found, time.Now())
		case err == nil && t.files[found.id] != nil && !renamed: // under another name, as through a link
			t.observe(t.files[found.id], found, time.Now())
		case f != nil || renamed && err == nil && (found.dir || t.watches(path)):
			t.needScan = true
		}
	}
}

// pollOpen covers what the kernel does not report, and lets go of files that are over.
func (t *tailer) pollOpen(now time.Time) {
	budget := 16 // of many, a random few have their turn, so that idling stays cheap
	for f := range t.open {
		if budget--; budget < 0 {
			break
		}
		if found, err := f.fstat(); err == nil {
			t.observe(f, found, now)
		} else { // as on NFS, once another machine has deleted it
			t.forget(f)
		}
		if f.fd != nil && (f.unlinked || f.seenIn != t.scans) && !f.queued && !t.held[f] && t.finished(f, now) {
			if found, err := f.fstat(); f.stream != nil && (err != nil || found.stamp == f.stamp) {
				f.stream.rotated = true // it was seen to its end
				t.forget(f)
			}
		}
		t.relax(f, now)
	}
}

// limitPinned reports the deleted files that wait for the channel, and releases the oldest beyond the cap.
func (t *tailer) limitPinned(now time.Time) {
	var pinned []*file
	var size int64
	for _, f := range t.queue {
		if f.unlinked && f.fd != nil {
			pinned, size = append(pinned, f), size+f.size
		}
	}
	slices.SortFunc(pinned, func(a, b *file) int { return a.changedAt.Compare(b.changedAt) })
	for ; t.MaxPinned > 0 && size > int64(t.MaxPinned); pinned = pinned[1:] {
		size -= pinned[0].size
		t.forget(pinned[0])
	}
	t.status.Set("pinned bytes", size)
	if size == 0 {
		t.status.Clear("pinned")
	} else if now.Sub(t.fedAt) >= t.timing.settle {
		t.status.Warnf("pinned", "%d deleted files keep %s of disk until the channel has room for them; max_pinned sets a limit", len(pinned), setting.Size(size))
	}
}
