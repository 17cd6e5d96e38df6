package count

import (
	"slices"
	"time"

	"weblog-agent/internal/event"
	"weblog-agent/internal/heap"
)

// Variables, for tests.
var (
	// maxResident bounds the pages in memory.
	maxResident = 256 << 20
	// A log is rewritten from this size on, when over half of it is outdated.
	compactFrom int64 = 16 << 20
)

// quietRounds is how many checkpoints with events a window sits out before it leaves memory.
const quietRounds = 8

// window holds the groups of one period, or the running totals.
type window struct {
	start   event.Value
	touched time.Time
	shards  []*page // nil where there is no group
	round   int     // in which a page was last in use
}

func (w *window) page(shard int) *page {
	if w.shards[shard] == nil {
		w.shards[shard] = &page{window: w, shard: shard}
	}
	return w.shards[shard]
}

// pages may be dropped on the way.
func (w *window) pages(yield func(*page) bool) {
	for _, p := range w.shards {
		if p != nil && !yield(p) {
			return
		}
	}
}

func (w *window) empty() bool {
	return !slices.ContainsFunc(w.shards, func(p *page) bool { return p != nil })
}

func (w *window) owes() bool {
	return slices.ContainsFunc(w.shards, func(p *page) bool { return p != nil && p.unsent > 0 })
}

// page holds the groups of a window whose keys fall in one shard.
type page struct {
	window *window
	shard  int
	unsent int64 // events that the sink has had no row for
	groups int

	chunks []extent
	table  *table // nil while it is on disk only
	size   int    // of table, as far as the store has counted it

	// Since the last checkpoint: the sums of its events, and the rows that are to be sent again.
	added, again *table
}

// store keeps pages in a log, and as many as it may in memory.
type store struct {
	log
	blank   []event.Value
	shards  int
	windows map[event.Value]*window

	inMemory      map[*window]bool
	resident      int
	round         int
	groups, waste int // rows of the log that count, and that do not
}

// open finds the pages in the log, and reads none.
func (s *store) open() error {
	s.windows, s.inMemory = map[event.Value]*window{}, map[*window]bool{}
	return s.scan(func(h heading, at extent) {
		w := s.window(h.start)
		if w.touched = h.touched; h.groups == 0 {
			s.forget(w.page(h.shard))
		} else {
			s.note(w.page(h.shard), h, at)
		}
	})
}

func (s *store) window(start event.Value) *window {
	if s.windows[start] == nil {
		s.windows[start] = &window{start: start, shards: make([]*page, s.shards)}
	}
	return s.windows[start]
}

// note takes account of a chunk. Its heading is worth about two rows.
func (s *store) note(p *page, h heading, at extent) {
	s.groups, s.waste = s.groups+h.groups-p.groups, s.waste+h.rows-(h.groups-p.groups)+2*min(len(p.chunks), 1)
	p.chunks, p.groups, p.unsent = append(p.chunks, at), h.groups, h.unsent
}

func (s *store) forget(p *page) {
	s.unload(p)
	s.groups, s.waste = s.groups-p.groups, s.waste+p.groups+2*min(len(p.chunks), 1)
	if p.window.shards[p.shard] = nil; p.window.empty() {
		delete(s.windows, p.window.start)
	}
}

func (s *store) load(p *page) error {
	p.window.round, s.inMemory[p.window] = s.round, true
	if p.table != nil {
		return nil
	}
	p.table = &table{blank: s.blank}
	return s.read(p.chunks, p.table)
}

func (s *store) unload(p *page) {
	s.resident -= p.size
	p.table, p.size = nil, 0
}

// save appends some rows of a page. Over the limit, the page then leaves memory: as pages come round in
// turn, giving up the latest keeps all the others useful.
func (s *store) save(p *page, rows []int) error {
	for first := true; first || len(rows) > 0; first = false {
		h := heading{start: p.window.start, shard: p.shard, touched: p.window.touched, unsent: p.unsent, groups: p.table.len()}
		at, err := s.append(&h, p.table, rows)
		if err != nil {
			return err
		}
		s.note(p, h, at)
		rows = rows[h.rows:]
	}
	s.resident, p.size = s.resident-p.size+p.table.size(), p.table.size()
	if s.resident > maxResident/4 {
		heap.CollectSooner()
	}
	if s.resident > maxResident {
		s.unload(p)
	}
	return nil
}

// drop forgets a page for good.
func (s *store) drop(p *page) (err error) {
	if len(p.chunks) > 0 {
		_, err = s.append(&heading{start: p.window.start, shard: p.shard, touched: p.window.touched}, nil, nil)
	}
	s.forget(p)
	return err
}

// settle ends a checkpoint's work, and makes it durable.
func (s *store) settle(idle bool) error {
	if !idle {
		s.round++
	}
	for w := range s.inMemory {
		if s.round-w.round > quietRounds || w.empty() {
			for p := range w.pages {
				s.unload(p)
				p.added = nil
			}
			delete(s.inMemory, w)
		}
	}
	if s.length > 0 && s.groups == 0 || s.length >= compactFrom && s.waste > s.groups {
		if err := s.compact(); err != nil {
			return err
		}
	}
	return s.sync()
}

// compact goes on in a new log, which has each group once.
func (s *store) compact() error {
	if err := s.write(); err != nil {
		return err
	}
	old := s.log
	s.log, s.groups, s.waste = log{fs: s.fs, dir: s.dir, number: s.number + 1}, 0, 0
	for _, w := range s.windows {
		for p := range w.pages {
			wasLoaded := p.table != nil
			if !wasLoaded {
				p.table = &table{blank: s.blank}
				if err := old.read(p.chunks, p.table); err != nil {
					return err
				}
			}
			all := make([]int, p.table.len())
			for row := range all {
				all[row] = row
			}
			p.chunks, p.groups = nil, 0
			if err := s.save(p, all); err != nil {
				return err
			}
			if !wasLoaded {
				s.unload(p)
			}
		}
	}
	return nil
}
