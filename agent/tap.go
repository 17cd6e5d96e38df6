package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
)

// Tapped is a copy of events that passed a source or a sink. The first of a tap is empty, and says that it is in place.
type Tapped struct {
	Stored  []byte         `json:",omitempty"` // a stored batch
	Columns []event.Choice `json:",omitempty"` // that the sink has chosen
	Dropped int64          `json:",omitempty"` // events that were not copied since the last
}

// taps are those who watch a component. With none, they cost one load for each batch.
type taps struct {
	mu       sync.Mutex
	watchers atomic.Pointer[[]*watcher]
}

type watcher struct {
	batches chan []byte
	dropped atomic.Int64
}

// offer never waits, and copies a batch only for a watcher that has room.
func (t *taps) offer(b *event.Batch) {
	watchers := t.watchers.Load()
	if watchers == nil || b.Len() == 0 {
		return
	}
	for _, w := range *watchers {
		if len(w.batches) < cap(w.batches) && (len(w.batches) == 0 || len(b.Data) < mergeBelow) {
			select {
			case w.batches <- b.AppendIndex(slices.Clone(b.Data)):
				continue
			default:
			}
		}
		w.dropped.Add(int64(b.Len()))
	}
}

func (t *taps) set(w *watcher, watching bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var watchers []*watcher
	if old := t.watchers.Load(); old != nil {
		watchers = slices.DeleteFunc(slices.Clone(*old), func(other *watcher) bool { return other == w })
	}
	if watching {
		watchers = append(watchers, w)
	}
	t.watchers.Store(&watchers)
}

// tap sends what passes a component, which is named NAME, source/NAME or sink/NAME.
func (a *Agent) tap(ctx context.Context, name string, send func(Tapped) error) error {
	at, columns, err := a.tapPoint(name)
	if err != nil {
		return err
	}
	w := &watcher{batches: make(chan []byte, 256)} // of small batches, or else one
	at.set(w, true)
	defer func() { at.set(w, false) }()
	ticks := time.Tick(tick)
	for err = send(Tapped{}); err == nil; {
		select {
		case stored := <-w.batches:
			err = send(Tapped{stored, columns, w.dropped.Swap(0)})
		case <-ticks:
			now, nowColumns, gone := a.tapPoint(name)
			if gone != nil {
				return gone
			} else if now != at { // a reload has replaced it
				at.set(w, false)
				at, columns = now, nowColumns
				at.set(w, true)
			}
			if dropped := w.dropped.Swap(0); dropped > 0 {
				err = send(Tapped{Dropped: dropped})
			}
		case <-ctx.Done():
			return errStopping
		}
	}
	return err
}

func (a *Agent) tapPoint(name string) (at *taps, columns []event.Choice, err error) {
	var names []string
	found := 0
	is := func(role Role, own string) bool {
		if names = append(names, own); name != own && name != string(role)+"/"+own {
			return false
		}
		found++
		return true
	}
	for _, in := range a.now().intakes {
		if is(RoleSource, in.Name) {
			at = &in.taps
		}
	}
	for _, d := range a.now().deliveries {
		if is(RoleSink, d.Name) {
			if at = &d.taps; d.Output.Chosen && d.Count == nil {
				columns = d.Output.Columns
			}
		}
	}
	if found == 0 {
		err = fmt.Errorf("the agent has no source or sink %q. %s", name, setting.Suggest(name, names))
	} else if found > 1 {
		err = fmt.Errorf("a source and a sink are both named %s; write source/%[1]s or sink/%[1]s", name)
	}
	return at, columns, err
}
