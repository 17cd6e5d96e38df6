package files

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/flumestate"
	"weblog-agent/internal/heap"
	"weblog-agent/internal/status"
)

// run is one run of a source.
type run struct {
	*source
	ctx    context.Context
	in     component.Intake
	status *status.Board

	streams  map[uint64]*stream
	round    int
	orphans  orphans             // of this round
	held     map[string]*holdout // by URL
	finished []*file             // read, and yet to be disposed of
	sweptAt  time.Time
	cutter   cutter
	unpacker unpacker
	tracker  *flumestate.Tracker
}

// holdout is a file that cannot be dealt with yet, for as long as it stays as it is.
type holdout struct {
	stamp   uint64
	since   time.Time
	retryAt time.Time
	refused bool   // another try would end the same way
	clues   []clue // to the streams that it may hold
	seenIn  int
}

func newRun(ctx context.Context, s *source, in component.Intake) (*run, error) {
	r := &run{
		source: s, ctx: ctx, in: in, status: s.env.Status, unpacker: newUnpacker(),
		streams: map[uint64]*stream{}, held: map[string]*holdout{},
	}
	for _, m := range in.Marks {
		stream, err := decodeStream(m)
		if err != nil {
			return nil, fmt.Errorf("a saved position is unreadable: %w", err)
		}
		r.streams[stream.id] = stream
	}
	r.in.Marks = nil // the streams have it all, and there may be very many
	r.expect(0)
	return r, nil
}

// expect prepares for so many more streams.
func (r *run) expect(more int) {
	const many = 20_000
	if len(r.streams)+more >= many {
		heap.CollectSooner()
	}
}

func (r *run) run() error {
	for {
		r.round++
		began := time.Now()
		files, blind := r.listPlaces()
		done, unread, youngest := r.triage(files)
		r.expect(len(unread))
		wait := max(r.PollInterval.Duration, 20*time.Since(began)) // listing takes a small share of the time
		for _, due := range [][]*file{done, unread} {              // what an earlier run left to dispose of waits for no reading
			if err := r.readAll(due); err != nil {
				return err
			}
		}
		if !blind {
			if err := r.noteGone(); err != nil {
				return err
			}
		}
		if r.in.Once {
			if youngest.IsZero() || r.round > 1 { // it does not wait on a writer that keeps going
				return nil
			}
			wait = time.Until(youngest.Add(r.MinAge.Duration))
		}
		select {
		case <-time.After(wait):
		case <-r.ctx.Done():
			return nil
		}
	}
}

// listPlaces gives, once each, the files that may need work. Those that are as they were have their streams, under
// whatever name, and the other streams are this round's orphans. It is blind if some files may be missing.
func (r *run) listPlaces() (files []*file, blind bool) {
	streams, listed := r.streamsByStamp(), map[uint64]*file{}
	found := func(f file) {
		f.stream = streams[f.stamp]
		switch first := listed[f.stamp]; {
		case first != nil:
			if first.url != f.url {
				first.links = append(first.links, new(f))
			}
		case f.stream != nil && (f.stream.seenIn == r.round || r.settled(&f)): // most files, which so take no memory
		default:
			files = append(files, new(f))
			listed[f.stamp] = files[len(files)-1]
		}
		if f.stream != nil {
			f.stream.seenIn = r.round
		}
	}
	for _, p := range r.places {
		l := r.list(p, found)
		if r.ctx.Err() != nil {
			return nil, true
		}
		blind = blind || l.err != nil
		r.report(p, l)
	}
	r.orphans = orphans{}
	for _, s := range r.streams {
		if s.seenIn != r.round && !s.disposed {
			r.orphans.add(s)
		}
	}
	return files, blind
}

// streamsByStamp has, of the streams that one file has held, the furthest.
func (r *run) streamsByStamp() map[uint64]*stream {
	streams := make(map[uint64]*stream, len(r.streams))
	for _, s := range r.streams {
		if other := streams[s.stamp]; !s.disposed && (other == nil || s.offset > other.offset) {
			streams[s.stamp] = s
		}
	}
	return streams
}

// settled reports a file that has been read, and is to stay as it is.
func (r *run) settled(f *file) bool { return r.WhenDone == keep && f.done() && f.markedInPlace() }

func (r *run) report(p *place, l listing) {
	key := "path " + p.String()
	switch {
	case l.err != nil:
		r.status.Failf(key, "cannot look for %s: %v", p, l.err)
	case l.absent && r.in.Once && len(r.streams) == 0:
		r.status.Failf(key, "%s does not exist", p.tree.URL(p.root))
	case l.absent:
		r.status.Warnf(key, "%s does not exist", p.tree.URL(p.root))
	case l.files == 0 && len(r.streams) == 0 && r.round == 1:
		r.status.Notef(key, "no finished file matches %s yet", p)
	default:
		r.status.Clear(key)
	}
	if l.own {
		r.status.Notef("own "+key, "%s also matches files in the agent's own output or data_dir, which are not read", p)
	}
}

// triage gives the files that need work, the unread ones oldest first, and when the last of those that are too young was changed.
func (r *run) triage(files []*file) (done, unread []*file, youngest time.Time) {
	now := time.Now()
	for _, f := range files {
		h := r.held[f.url]
		if h != nil && h.stamp == f.stamp {
			h.seenIn = r.round
		} else {
			h = nil
		}
		switch changed := f.Modified; {
		case h != nil && (h.refused || now.Before(h.retryAt)):
		case f.done():
			done = append(done, f)
		case r.linksToOurs(f):
		case now.Sub(changed) < r.MinAge.Duration && now.Sub(r.hold(f).since) < r.MinAge.Duration: // its clock may be ahead
			if youngest = latest(youngest, earliest(changed, r.hold(f).since)); r.in.Once && r.round > 1 {
				r.status.Warnf(keyOf(f.url), "%s is left for the next run, as it has only just changed", f.url)
			}
		default:
			unread = append(unread, f)
		}
	}
	slices.SortFunc(unread, func(a, b *file) int { return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.url, b.url)) })
	return done, unread, youngest
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func (r *run) linksToOurs(f *file) bool {
	if !f.place.isLocal() {
		return false
	}
	target, err := filepath.EvalSymlinks(f.Name)
	return err == nil && r.in.Ours(target)
}

func keyOf(url string) string { return "file " + url }

func (r *run) hold(f *file) *holdout {
	h := r.held[f.url]
	if h == nil || h.stamp != f.stamp {
		h = &holdout{stamp: f.stamp, since: time.Now()}
		r.held[f.url] = h
	}
	if h.seenIn = r.round; f.stream == nil {
		h.clues = []clue{byVersion(f.version), byName(f.name)}
	}
	return h
}

func (r *run) release(url string) {
	if r.held[url] != nil {
		delete(r.held, url)
		r.status.Clear(keyOf(url))
	}
}

// emit sends a mark without events.
func (r *run) emit(fill func(*event.Mark)) error {
	b, err := r.batch()
	if err == nil {
		fill(&b.Mark)
		r.in.Emit(b)
	}
	return err
}

func (r *run) batch() (*event.Batch, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case b := <-r.in.Free:
		return b, nil
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
}
