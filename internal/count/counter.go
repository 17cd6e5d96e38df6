package count

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
)

// quietFor is how long a window that has ended must go without events before a sink that gathers gets its rows.
const quietFor = 10 * time.Second

// State is a counter's part of a checkpoint.
type State struct {
	Spec   string `json:"spec"`
	Totals bool   `json:"totals,omitempty"` // the sink gets totals, so a row has no unsent half
	Kept   bool   `json:"kept,omitempty"`   // groups stay after their rows are sent
	Log    int64  `json:"log"`              // the number of the file
	Length int64  `json:"length"`
	// Expired has the periods whose totals were given up.
	Expired periods `json:"expired,omitempty"`
	// Unsent events have been counted since UnsentSince, and the sink has yet to get their rows.
	Unsent      int64       `json:"unsent,omitempty"`
	UnsentSince event.Value `json:"unsent_since,omitempty"`
	// Sent events are in rows that the sink holds back.
	Sent int64 `json:"sent,omitempty"`
	// Partial means that other agents have had some of the events.
	Partial bool `json:"partial,omitempty"`
}

// OwedSince is when the first event was counted whose row the sink has yet to get, or zero.
func (s *State) OwedSince() time.Time {
	if s == nil || s.Unsent == 0 {
		return time.Time{}
	}
	return s.UnsentSince.Time()
}

// Counter counts the events of one sink. But for its writers' Encode, it is for one goroutine.
type Counter struct {
	spec  *Spec
	way   component.Counting
	input []event.Choice
	blank []event.Value // a row of a page: the totals, and unless the sink gets those, what it has yet to get

	store  *store
	state  State
	active map[event.Value]*window // with events since the last checkpoint
	owing  map[event.Value]*window // with rows that the sink has yet to get
	fresh  int64                   // events since the last checkpoint

	expiredAt  time.Time
	out, trial *rows
	changed    []int
}

// New makes a counter for a sink that takes counts in a way.
func New(spec *Spec, way component.Counting) *Counter {
	c := &Counter{spec: spec, way: way, input: spec.Input(), out: newRows(spec), trial: newRows(spec)}
	c.blank = blankRow(spec, way.Totals)
	return c
}

func blankRow(spec *Spec, totals bool) []event.Value {
	blank := make([]event.Value, 2*spec.width())
	if spec.clear(blank); totals {
		return blank[:spec.width()]
	}
	return blank
}

// Whole reports that rows are right only if this counter has had every event of their group.
func (c *Counter) Whole() bool { return c.way.Totals && !c.way.Private || c.spec.Having != nil }

// Watched reports that someone may be waiting for the next checkpoint's counts.
func (c *Counter) Watched() bool { return c.way.Totals || c.spec.Chart != "" }

func (c *Counter) keeps() bool { return c.way.Totals || c.spec.Having != nil || c.spec.Chart != "" }

// Check refuses a spec, or none, that would orphan the totals in a state.
func Check(spec *Spec, s *State) error {
	if s == nil || !s.Kept {
		return nil
	}
	return s.Fits(spec)
}

// Fits is Check that also refuses to orphan rows which the sink has yet to get. A stop or reload sends those.
func (s *State) Fits(spec *Spec) error {
	if s == nil || !s.Kept && s.Unsent == 0 || s.Length == 0 || spec != nil && spec.String() == s.Spec {
		return nil
	}
	return fmt.Errorf("it holds counts (%s), and the config now asks for others", s.Spec)
}

// Open returns to a state that Fits, or to none.
func (c *Counter) Open(fsys disk.FS, dir string, saved *State) error {
	switch {
	case saved == nil:
		c.state = State{}
	case saved.Length > 0 && saved.Totals != c.way.Totals:
		return errors.New("it holds the counts of another kind of sink; give those up with weblog-agent state forget")
	case saved.Spec == c.spec.String():
		c.state = *saved
		c.state.Expired = slices.Clone(saved.Expired)
	default:
		c.state = State{Log: saved.Log + 1, Sent: saved.Sent}
	}
	c.state.Spec, c.state.Totals, c.state.Kept = c.spec.String(), c.way.Totals, c.keeps()
	c.active, c.owing, c.fresh = map[event.Value]*window{}, map[event.Value]*window{}, 0
	c.out.reset()
	c.store = &store{fs: fsys, dir: dir, number: c.state.Log, length: c.state.Length, blank: c.blank, shards: c.spec.shards()}
	if err := c.store.open(); err != nil {
		return err
	}
	for start, w := range c.store.windows {
		if w.owes() {
			c.owing[start] = w
		}
	}
	return nil
}

// enter gives the window that events are about to be added to, or nil if it has expired.
func (c *Counter) enter(start event.Value) *window {
	if w := c.active[start]; w != nil {
		return w
	}
	if c.store.windows[start] == nil && c.Whole() && c.state.Expired.has(start) {
		return nil
	}
	c.active[start] = c.store.window(start)
	return c.active[start]
}

// GiveUp records that totals can no longer be whole.
func (c *Counter) GiveUp() { c.state.Partial = true }

// GivenUp reports that nothing is counted any more.
func (c *Counter) GivenUp() bool { return c.state.Partial && c.Whole() }

// Held counts the events that are not yet in a visible row. Holding says whether the sink holds any row back.
func (c *Counter) Held(holding bool) int64 {
	if !holding {
		c.state.Sent = 0
	}
	return c.fresh + c.state.Unsent + c.state.Sent
}

// Owes reports rows that a sink has yet to get.
func (c *Counter) Owes() bool { return len(c.owing) > 0 }

// Due reports rows that have waited long enough. With all, the sink should hold nothing back either.
func (c *Counter) Due(now time.Time, caughtUp bool) (some, all bool) {
	if !c.Owes() {
		return false, false
	}
	for _, w := range c.owing {
		if some = caughtUp && c.over(w, now); some {
			break
		}
	}
	return some, now.Sub(c.state.UnsentSince.Time()) >= c.way.Gather
}

func (c *Counter) over(w *window, now time.Time) bool {
	return c.spec.Window > 0 && c.active[w.start] == nil && now.Sub(c.spec.endOf(w.start)) >= quietFor && now.Sub(w.touched) >= quietFor
}

// Send gives a batch of rows to the sink. After component.ErrBusy, they are offered again at a later checkpoint.
type Send func(b *event.Batch) error

// Prepare sends the rows that are due, makes the counts durable, and gives the state to checkpoint.
// With flush, all are due; with caughtUp, those of windows that are over.
func (c *Counter) Prepare(now time.Time, flush, caughtUp bool, send Send) (*State, error) {
	idle := len(c.active) == 0
	for _, start := range slices.Sorted(maps.Keys(c.active)) {
		if err := c.merge(c.active[start], now, send); err != nil {
			return nil, err
		}
	}
	if err := c.sendRows(send); err != nil {
		return nil, err
	}
	if c.way.Gather == 0 {
		c.state.Sent += c.fresh
	}
	clear(c.active)
	c.fresh = 0
	for _, start := range slices.Sorted(maps.Keys(c.owing)) {
		if w := c.owing[start]; flush || caughtUp && c.over(w, now) {
			if err := c.pay(w, send); errors.Is(err, component.ErrBusy) {
				break
			} else if err != nil {
				return nil, err
			}
		}
	}
	if err := errors.Join(c.expire(now), c.store.settle(idle)); err != nil {
		return nil, err
	}
	c.state.Log, c.state.Length = c.store.number, c.store.length
	state := c.state
	state.Expired = slices.Clone(state.Expired)
	return &state, nil
}

// Release frees what only the checkpoints before the last one needed.
func (c *Counter) Release() error { return c.store.removeOthers() }

// merge adds a window's new events to its pages. A sink that does not gather gets the rows that changed.
func (c *Counter) merge(w *window, now time.Time, send Send) error {
	w.touched = now
	for p := range w.pages {
		if p.added.len()+p.again.len() == 0 {
			continue
		}
		if err := c.store.load(p); err != nil {
			return err
		}
		if events := c.absorb(p); c.way.Gather > 0 {
			c.owe(p, events, now)
		} else if _, err := c.offer(p, slices.Clone(c.changed), send); err != nil {
			return err
		}
		if err := c.record(p, c.changed); err != nil {
			return err
		}
	}
	return nil
}

// absorb moves what a page was given into its table, and leaves the rows of that in changed.
func (c *Counter) absorb(p *page) (events int64) {
	c.changed = c.changed[:0]
	for _, given := range []*table{p.added, p.again} {
		for i := range given.len() {
			row := p.table.row(given.key(i), hashOf(given.key(i)))
			values, added := p.table.at(row), given.at(i)
			if c.changed = append(c.changed, row); given == p.again {
				events++
			} else {
				c.spec.add(values, added)
				events += int64(added[0])
			}
			if !c.way.Totals {
				c.spec.add(values[len(added):], added)
			}
		}
	}
	if p.again != nil {
		slices.Sort(c.changed)
		c.changed, p.again = slices.Compact(c.changed), nil
	}
	if p.added != nil {
		p.added.reset()
	}
	return events
}

func (c *Counter) owe(p *page, events int64, now time.Time) {
	if !c.Owes() {
		c.state.UnsentSince = event.At(now)
	}
	p.unsent, c.state.Unsent, c.owing[p.window.start] = p.unsent+events, c.state.Unsent+events, p.window
}

// record stores the rows of a page that changed, or forgets a page that is no longer needed.
func (c *Counter) record(p *page, changed []int) error {
	if !c.keeps() && p.unsent == 0 {
		return c.store.drop(p)
	}
	return c.store.save(p, changed)
}

// offer sends those of a page's rows that meet having, and gives the ones that the sink took.
// A sink that gathers may refuse a batch, so there each is sent before its rows count as sent.
func (c *Counter) offer(p *page, rows []int, send Send) (taken []int, err error) {
	rows, width, done := c.trial.having(p.window.start, p.table, rows), c.spec.width(), 0
	for n, row := range rows {
		values := p.table.at(row)
		c.out.add(p.window.start, p.table.key(row), values[len(values)-width:], 0)
		if c.out.full() || c.way.Gather > 0 && n == len(rows)-1 {
			if err = c.sendRows(send); err != nil {
				break
			}
		} else if c.way.Gather > 0 {
			continue
		}
		done = n + 1
	}
	for _, row := range rows[:done] {
		c.spec.clear(p.table.at(row)[width:])
	}
	return rows[:done], err
}

func (c *Counter) sendRows(send Send) error {
	if c.out.batch.Len() == 0 {
		return nil
	}
	defer c.out.reset()
	b := c.out.finish()
	b.Choose(c.out.columns)
	return send(b)
}

// pay sends what the sink has yet to get of a window.
func (c *Counter) pay(w *window, send Send) error {
	for p := range w.pages {
		if p.unsent == 0 {
			continue
		}
		if err := c.store.load(p); err != nil {
			return err
		}
		var rows []int
		for row := range p.table.len() {
			if p.table.at(row)[c.spec.width()] > 0 {
				rows = append(rows, row)
			}
		}
		taken, refusal := c.offer(p, rows, send)
		if refusal == nil {
			c.state.Sent, c.state.Unsent, p.unsent = c.state.Sent+p.unsent, c.state.Unsent-p.unsent, 0
		}
		if err := c.record(p, taken); err != nil {
			return err
		} else if refusal != nil {
			return refusal
		}
	}
	delete(c.owing, w.start)
	return nil
}
