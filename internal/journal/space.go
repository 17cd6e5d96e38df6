package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/setting"
)

// Sinks need disk to drain the channel, so it leaves as much free as it takes, within these bounds.
const (
	minReserve = 16 << 20
	maxReserve = 1 << 30
)

// FullKey is the condition of a channel that makes its sources wait.
const FullKey = "full"

// Hold keeps a sink's unsent frames from being deleted.
type Hold struct {
	j      *Journal
	yields bool // gives way when the channel is full
	cursor Position
	extra  int64
}

// NewHold holds all from cursor on. Every sink takes its hold before any of them advances.
func (j *Journal) NewHold(cursor Position, yields bool) *Hold {
	j.mu.Lock()
	defer j.mu.Unlock()
	h := &Hold{j: j, yields: yields, cursor: cursor}
	j.holds = append(j.holds, h)
	return h
}

// Holds is the number of sinks that read the journal.
func (j *Journal) Holds() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.holds)
}

// Release ends a hold. What only it kept is deleted with the next Advance.
func (h *Hold) Release() {
	h.j.mu.Lock()
	defer h.j.mu.Unlock()
	h.j.holds = slices.DeleteFunc(h.j.holds, func(other *Hold) bool { return other == h })
	h.j.notify()
}

// Advance follows a stored checkpoint, and deletes the segments that no sink
// needs. The sink's extra bytes on disk count toward the capacity.
func (h *Hold) Advance(cursor Position, extra int64) error {
	h.j.mu.Lock()
	h.cursor, h.extra = cursor, extra
	h.j.mu.Unlock()
	_, err := h.j.retire(false)
	h.j.mu.Lock()
	defer h.j.mu.Unlock()
	h.j.notify()
	return err
}

// Pressure is why a source waits for room, if one does.
type Pressure int32

// The kinds of pressure.
const (
	Roomy Pressure = iota
	AtCapacity
	DiskLow
)

// Pressure tells sinks to give back what they can.
func (j *Journal) Pressure() Pressure {
	p := DiskLow
	for p > Roomy && j.waiting[p].Load() == 0 {
		p--
	}
	return p
}

// passed reports that every sink, or every one that does not yield, is at or beyond p.
func (j *Journal) passed(p Position, overrule bool) bool {
	return !slices.ContainsFunc(j.holds, func(h *Hold) bool {
		return h.cursor.Offset < p.Offset && (!overrule || !h.yields)
	})
}

// spent reports that the journal holds events, and that no sink needs any of them.
func (j *Journal) spent(overrule bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.start().Events < j.end.Events && j.passed(j.end, overrule)
}

// retire deletes the segments that all sinks have passed, or with overrule one
// that only yielding sinks need. The newest stays: it has the marks.
func (j *Journal) retire(overrule bool) (deleted bool, err error) {
	j.mu.Lock()
	var old []Position
	for len(j.segments) > 1 && j.passed(j.segments[1], overrule && len(old) == 0) {
		old, j.segments = append(old, j.segments[0]), j.segments[1:]
	}
	j.mu.Unlock()
	for _, start := range old {
		err = errors.Join(err, disk.Discard(j.FS, j.path(start)))
	}
	return len(old) > 0, err
}

// makeRoom returns when size more bytes fit. The caller holds appending.
func (j *Journal) makeRoom(ctx context.Context, size int64) error {
	for {
		j.mu.Lock()
		changed := j.changed
		used, extra := j.end.Offset-j.start().Offset, int64(0)
		for _, h := range j.holds {
			extra += h.extra
		}
		empty := j.start().Events == j.end.Events
		j.mu.Unlock()

		free, err := j.FS.Free(j.Dir)
		if err != nil {
			return err
		}
		var reason string
		pressure := AtCapacity
		switch {
		case extra >= j.Capacity():
			reason = fmt.Sprintf("dead letters take all of its capacity of %s; replay or discard them", setting.Size(j.Capacity()))
		case free-size < min(max(used, minReserve), maxReserve):
			pressure = DiskLow
			reason = fmt.Sprintf("only %s is free on the disk of %s", setting.Size(free), j.Dir)
		case used+extra+size > j.Capacity() && !empty: // a batch above the capacity passes alone
			reason = fmt.Sprintf("it holds its capacity of %s", setting.Size(j.Capacity()))
		default:
			j.status.Clear(FullKey)
			return nil
		}

		if j.spent(true) { // only a successor lets the newest segment go
			if err := j.roll(); disk.IsFull(err) {
				j.OnDiskFull()
			} else if err != nil {
				return err
			}
		}
		deleted, err := j.retire(true)
		if err == nil && !deleted {
			err = j.pushBack(ctx, changed, pressure, reason)
		}
		if err != nil {
			return err
		}
	}
}

// pushBack waits for a change, or a while for free space. A short wait is a sink
// setting the pace, and goes unreported.
func (j *Journal) pushBack(ctx context.Context, changed <-chan struct{}, pressure Pressure, reason string) error {
	j.waiting[pressure].Add(1)
	defer j.waiting[pressure].Add(-1)
	j.appending.Unlock() // others may have less patience
	defer j.appending.Lock()
	select {
	case <-changed:
	case <-time.After(2 * time.Second):
		j.status.Failf(FullKey, "full, so sources wait: %s", reason)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
