package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/journal"
)

// Verb is a way to change what a component has done.
type Verb string

// The verbs.
const (
	Replay  Verb = "replay"
	Discard Verb = "discard"
	Rewind  Verb = "rewind"
)

// Mend asks for a change to a component's state. A running agent makes it while that component pauses, and MendStopped by the same code.
type Mend struct {
	Verb      Verb
	Role      Role
	Name      string
	Since     time.Time // to rewind to; zero for as far as possible
	Confirmed bool      // or else it only tells what it would do; a replay always is
	Timeout   time.Duration
}

// Mended is what a Mend did or would do.
type Mended struct {
	Events  int64
	Since   time.Time // when the first of the events that a rewound sink gets again arrived
	Oldest  bool      // the channel has none before it
	Sinks   []string  // that get what a rewound source reads
	Refused int64     // the dead letters that there are after a replay
	Pending string    // why a replay is not over
}

// order is a Mend on its way to the goroutine that owns the state.
type order struct {
	Mend
	result    Mended
	movedAway int64 // dead letters that are counted, but not in the file
	done      chan error
}

var errStopping = errors.New("the agent is stopping")

func (a *Agent) mend(ctx context.Context, m Mend) (Mended, error) {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	if m.Role == RoleSource {
		return a.rewindSource(ctx, m)
	}
	d, err := a.sinkNamed(m.Name)
	if err != nil {
		return Mended{}, err
	}
	o := &order{Mend: m, done: make(chan error, 1)}
	select {
	case d.orders <- o:
	case <-ctx.Done():
		return Mended{}, fmt.Errorf("sink %s did not pause in time, so nothing has changed: %w", d.Name, d.explainWait(ctx, ctx.Err()))
	}
	if err := <-o.done; err != nil || m.Verb != Replay || o.result.Events == 0 {
		return o.result, err
	}
	if err := d.flush(ctx, 0); err != nil {
		o.result.Pending = err.Error()
	}
	after, _ := d.counts()
	o.result.Refused = after.DeadLetters - o.movedAway
	return o.result, nil
}

// obey carries out an order between two attempts, when the checkpoint alone says where the sink is.
func (d *delivery) obey(o *order) {
	var err error
	if o.result, err = d.mend(o.Mend); o.Confirmed {
		d.now = d.saved.clone()
		d.showAsIs()
		err = errors.Join(err, d.release())
		d.Status.Log.Info(fmt.Sprintf("asked to %s: %d events", o.Verb, o.result.Events))
	}
	o.movedAway = d.saved.Counts.DeadLetters
	o.done <- err
}

// mend must work on a full disk, which it may be meant to free.
func (d *delivery) mend(m Mend) (done Mended, err error) {
	err = d.ballast.withRoom(func() (err error) {
		switch m.Verb {
		case Replay:
			done, err = d.beginReplay()
		case Discard:
			done, err = d.discardLetters(m.Confirmed)
		case Rewind:
			done, err = d.rewind(m)
		default:
			err = fmt.Errorf("this agent cannot %s", m.Verb)
		}
		return err
	})
	return done, err
}

// MendStopped changes a sink in a data_dir that no agent has. The next run acts on it.
func MendStopped(fsys disk.FS, path string, m Mend) (result Mended, err error) {
	data := dataDir{fsys, path}
	err = data.withEntry(m.Role, m.Name, func(_ *manifest, e *entry) error {
		saved, err := data.loadCheckpoint(*e)
		if saved == nil {
			return err
		}
		d := &delivery{fs: fsys, dir: data.dirOf(*e), dead: newDeadLetters(fsys, data.dirOf(*e)), saved: *saved, ballast: &ballast{dataDir: data}}
		if m.Verb == Rewind {
			if d.journal, err = journal.Inspect(fsys, data.dirOf(entry{Role: RoleChannel, ID: e.Channel})); err != nil {
				return err
			}
			d.hold = d.journal.NewHold(saved.Cursor, false)
		}
		result, err = d.mend(m)
		return err
	})
	return result, err
}
