package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/logtext"
)

// readAll reads the files one after another, and disposes of them. It fails only if the run must end.
func (r *run) readAll(files []*file) error {
	var unread int64
	for _, f := range files {
		unread += f.unread()
	}
	r.status.Set(component.CountUnread, unread)
	var fetches sync.WaitGroup
	defer fetches.Wait()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	var ahead []opener
	r.sweptAt = time.Now()
	for i, f := range files {
		for len(ahead) < width && i+len(ahead) < len(files) {
			ahead = append(ahead, files[i+len(ahead)].openAhead(ctx, &fetches))
		}
		began, size := time.Now(), f.unread()
		err := r.read(f, ahead[0])
		if ahead = slices.Delete(ahead, 0, 1); r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		r.status.Add(component.CountUnread, -size)
		if err != nil {
			r.setAside(f, err, time.Since(began))
		} else if r.WhenDone == keep {
			r.release(f.url)
		} else if r.finished = append(r.finished, f); time.Since(r.sweptAt) >= sweepInterval {
			if err := r.sweep(); err != nil {
				return err
			}
		}
	}
	return r.sweep()
}

func (f *file) unread() int64 {
	if f.done() {
		return 0
	}
	return f.Size
}

var errTooMany = errors.New("too many files")

// setAside says why a file was not read to its end, and when to try again.
func (r *run) setAside(f *file, err error, took time.Duration) {
	h, key := r.hold(f), keyOf(f.url)
	_, passing := errors.AsType[storeError](err)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	switch {
	case errors.Is(err, errTooMany):
		h.retryAt = time.Now().Add(time.Minute)
		r.status.Failf("limit", `%d files are remembered, which is the limit, so new ones wait. Set when_done to "rename" or "delete", or share them among several sources`, len(r.streams))
	case errors.Is(err, errMayGrow):
		r.awaitWriter(f)
	case errors.Is(err, errInUse):
		r.status.Notef(key, "%s is not read yet: %v", f.url, err)
	case errors.Is(err, fs.ErrNotExist):
		say := r.status.Notef // the next round sees what became of it
		if r.in.Once {
			say = r.status.Failf
		}
		say(key, "%s was changed or removed before it was read to its end", f.url)
	case passing:
		h.retryAt = time.Now().Add(10 * took)
		r.status.Failf(key, "cannot read %s: %v", f.url, err)
	default:
		h.refused = true
		r.status.Failf(key, "%s: %v", f.url, err)
	}
}

// read emits what has not been emitted of a file.
func (r *run) read(f *file, open opener) error {
	if f.done() {
		if f.markedInPlace() {
			return nil
		}
		f.stream.identity, f.stream.goneAt = f.identity, 0
		return r.emit(f.stream.mark)
	}
	c, err := open()
	if err != nil {
		return err
	}
	defer c.close()
	t, err := r.identify(c)
	if err != nil {
		return cmp.Or(c.failed, explain(err))
	}
	defer t.Close() //nolint:errcheck // its errors have come with the reads
	return r.send(c, t)
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the archive ends early")
	}
	return err
}

// identify gives a file its stream, and opens its text.
func (r *run) identify(c *content) (text, error) {
	t, err := r.unpacker.text(c)
	if err != nil || c.stream != nil {
		return t, err
	}
	head := uint32(xxhash.Sum64(t.head))
	var tried []*stream
	for _, clue := range []clue{byVersion(c.version), byName(c.name), byHead(head)} {
		s := r.orphans[clue]
		if s == nil || s.seenIn == r.round || s.end >= headSize && s.head != head || slices.Contains(tried, s) {
			continue
		}
		tried = append(tried, s)
		holds, err := s.begins(t)
		if _ = t.Close(); err != nil {
			return t, fmt.Errorf("it is damaged within what had been read before: %w", explain(err))
		}
		if t, err = r.unpacker.text(c); err != nil {
			return t, err
		}
		if holds {
			if clue == byHead(head) && s.end > 0 {
				r.status.Log.Info(c.url + " begins with the text of a file that has just gone; that part is not sent again")
			}
			s.identity, s.head, s.ended, s.seenIn, c.stream = c.identity, head, false, r.round, s
			return t, nil
		}
	}
	if len(r.streams) >= r.limits.streams {
		return t, errors.Join(errTooMany, t.Close())
	}
	if old := r.orphans[byName(c.name)]; old != nil && old.seenIn != r.round && old.goneAt == 0 {
		r.status.Log.Info(c.url + " has other text than was read under that name; it is read from its start")
	}
	r.status.Clear("limit")
	c.stream = &stream{id: max(rand.Uint64(), 1), identity: c.identity, head: head, seenIn: r.round}
	r.takeOver(c.file)
	return t, nil
}

// begins reports that a text starts with all that has been emitted of the stream.
func (s *stream) begins(t text) (bool, error) {
	hash := xxhash.New()
	_, err := io.CopyN(hash, t.Reader, s.end)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return hash.Sum64() == s.hash, err
}

// send goes through a text from its start, as an archive must anyway, and so meets again the header that is in force.
func (r *run) send(c *content, t text) error {
	s, cut := c.stream, &r.cutter
	partitions, refused := partitionsOf(path.Dir(c.Name))
	if refused != "" {
		r.status.Warnf("partition", "the folder %s in %s gives no field: its key is not a field's name, or is one of the agent's own", refused, c.url)
	}
	cut.reset(t.Reader, &r.Config)
	if logtext.ByteOrderMark(t.head).Or(r.Encoding).LooksBinary(t.head) {
		r.status.Warnf("binary", "%s does not look like UTF-8 text; its lines are sent as they are. Set encoding, or add it to exclude", c.url)
	}
	for {
		b, err := r.batch()
		if err != nil {
			return err
		}
		end := cut.next(b)
		if err = c.failed; err == nil && cut.unfinished {
			err = r.confirmEnd(c.file)
		}
		if err != nil {
			b.Reset()
			r.in.Emit(b)
			return err
		}
		dropSent(b, cut.offset-int64(len(b.Data)), s.offset)
		cut.Finish(b, r.status, c.url)
		if cut.offset > s.offset || end != nil {
			r.label(b, c.file, partitions)
			s.advance(c.identity, cut, end)
			s.mark(&b.Mark)
			r.streams[s.id] = s
		} else {
			b.Reset()
		}
		switch r.in.Emit(b); {
		case errors.Is(end, io.EOF):
			r.status.Add("files read", 1)
			return nil
		case end != nil:
			return fmt.Errorf("it is damaged after %d bytes of text, whose whole lines are delivered: %w", cut.offset, explain(end))
		}
	}
}

// confirmEnd fails if a file's writer has come back, or yet may.
func (r *run) confirmEnd(f *file) error {
	if r.mayGrow(f) {
		return errMayGrow
	}
	return f.unchanged(r.ctx)
}

// advance moves a stream to where the cutter is. End is why that can go no further, if it cannot.
func (s *stream) advance(file identity, cut *cutter, end error) {
	if cut.offset >= s.offset {
		s.offset, s.end, s.hash = cut.offset, cut.offset, cut.hash.Sum64()
	}
	s.identity, s.goneAt, s.ended = file, 0, errors.Is(end, io.EOF)
	s.damaged = end != nil && !s.ended
}

func (r *run) label(b *event.Batch, f *file, partitions []partition) {
	for _, p := range partitions {
		p.addTo(b)
	}
	if r.FileField != "" {
		b.Share(event.Field{Name: string(r.FileField)}, event.Store(b, f.url))
	}
	if r.NameField != "" {
		b.Share(event.Field{Name: string(r.NameField)}, event.Store(b, path.Base(f.url)))
	}
}
