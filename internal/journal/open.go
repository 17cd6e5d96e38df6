package journal

import (
	"errors"
	"fmt"
	"io"
	"os"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/status"
)

// Open recovers a journal. It reads only the newest segment, unless that lacks
// its marks. Delivered is the furthest cursor of any sink, and so was once durable.
func Open(opts Options, board *status.Board, delivered Position) (*Journal, error) {
	j := &Journal{Options: opts, status: board, changed: make(chan struct{}), marks: event.Marks{}}
	j.epoch = newEpoch(Position{})
	j.capacity.Store(opts.Capacity)
	if err := j.FS.SyncDir(j.Dir); err != nil {
		return nil, err
	}
	if err := j.listSegments(); err != nil {
		return nil, err
	}
	if len(j.segments) == 0 {
		return j, nil
	}
	if err := j.trimNewest(delivered.Offset); err != nil {
		return nil, err
	}
	j.synced, j.epoch.synced = j.end, j.end.Offset
	return j, j.loadMarks(len(j.segments) - 1)
}

// Peek finds where a journal ends without changing it, so another process may be writing it.
func Peek(fsys disk.FS, dir string) (end Position, err error) {
	j := &Journal{FS: fsys, Dir: dir}
	if err := j.listSegments(); err != nil || len(j.segments) == 0 {
		return end, err
	}
	end = j.segments[len(j.segments)-1]
	size, err := fsys.Size(j.path(end))
	if err != nil {
		return end, err
	}
	err = j.scan(end, end.Offset+size, func(h header, _ *event.Batch) error {
		end = h.end()
		return nil
	})
	return end, err
}

func (j *Journal) listSegments() error {
	names, err := j.FS.List(j.Dir)
	for _, name := range names {
		var start Position
		if _, err := fmt.Sscanf(name, segmentName, &start.Offset, &start.Events); err == nil && IsSegment(name) {
			j.segments = append(j.segments, start)
		}
	}
	return err
}

// scan visits the intact frames of a segment, up to a limit.
func (j *Journal) scan(start Position, limit int64, visit func(header, *event.Batch) error) error {
	return j.scanFrom(start, start.Offset, limit, visit)
}

// scanFrom is scan from the frame at an offset. Visit may end it with io.EOF.
func (j *Journal) scanFrom(start Position, offset, limit int64, visit func(header, *event.Batch) error) error {
	s, err := j.openSegment(start)
	if err != nil {
		return err
	}
	defer s.Close() //nolint:errcheck // it is only read
	var b event.Batch
	for offset < limit {
		b.Reset()
		h, err := s.frame(offset, limit, &b.Data)
		if err == nil {
			offset, err = h.end().Offset, visit(h, &b)
		} else if errors.Is(err, errDamaged) {
			h, err = s.nextHeader(offset, limit)
			offset = h.at.Offset
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s: %w", j.path(start), err)
		}
	}
	return nil
}

// trimNewest finds the end of the journal and makes all before it durable.
//
// A power cut can keep a late write and lose an earlier one. Keeping the late
// frame would move its mark past events that are gone, so the journal ends at
// the first hole in what was never synced. A hole in what was is damage, which
// readers step over.
func (j *Journal) trimNewest(durable int64) error {
	start := j.segments[len(j.segments)-1]
	size, err := j.FS.Size(j.path(start))
	if err != nil {
		return err
	}
	type hole struct {
		from Position
		to   int64
	}
	var holes []hole
	j.end = start
	err = j.scan(start, start.Offset+size, func(h header, _ *event.Batch) error {
		if h.at.Offset != j.end.Offset {
			holes = append(holes, hole{j.end, h.at.Offset})
		}
		j.end, durable = h.end(), max(durable, h.synced)
		return nil
	})
	if err != nil {
		return err
	}
	for _, h := range holes {
		if h.to > durable {
			j.end = h.from
			break
		}
	}

	return disk.Use(j.FS, j.path(start), os.O_RDWR, func(f disk.File) error {
		if keep := j.end.Offset - start.Offset; keep < size {
			j.status.Log.Warn(fmt.Sprintf("%s ends in an unfinished write, as a crash leaves; sources read those events again; %s",
				j.path(start), j.setAside(segmentFile{f, start}, j.end.Offset, start.Offset+size)))
			if err := f.Truncate(keep); err != nil {
				return err
			}
		}
		// After a failed fsync the page cache shows bytes that the disk lacks, and
		// a later fsync skips them. Writing them again makes this one count.
		from := min(max(durable, start.Offset), j.end.Offset) - start.Offset
		unsure := io.NewSectionReader(f, from, j.end.Offset-start.Offset-from)
		if _, err := io.Copy(io.NewOffsetWriter(f, from), unsure); err != nil {
			return err
		}
		return f.Sync()
	})
}

// loadMarks replays segment i, on top of the ones before it if its own head is missing.
func (j *Journal) loadMarks(i int) error {
	limit := j.end.Offset
	if i+1 < len(j.segments) {
		limit = j.segments[i+1].Offset
	}
	headless := i > 0
	loadEarlier := func() error {
		if !headless {
			return nil
		}
		headless = false
		return j.loadMarks(i - 1)
	}
	err := j.scan(j.segments[i], limit, func(h header, b *event.Batch) (err error) {
		switch h.kind {
		case marksFrame:
			headless = false
			j.marks, err = event.DecodeMarks(b.Data)
		case batchFrame:
			if err = errors.Join(loadEarlier(), b.Decode()); err == nil {
				j.marks.Advance(b.Source, b.Mark)
			}
		default:
		}
		return err
	})
	return errors.Join(err, loadEarlier())
}
