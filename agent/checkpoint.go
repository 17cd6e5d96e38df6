package agent

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"weblog-agent/internal/count"
	"weblog-agent/internal/event"
	"weblog-agent/internal/journal"
)

// Counts say what became of the events that reached a sink, over all its runs.
// In is always the sum of the others but Replaying and Notes.
type Counts struct {
	In          int64            `json:"in"`
	Delivered   int64            `json:"delivered"`
	Filtered    int64            `json:"filtered"`
	DeadLetters int64            `json:"dead_letters"`
	Queued      int64            `json:"queued"`
	Replaying   int64            `json:"replaying,omitempty"` // dead letters that the sink has yet to get again; see behind
	Lost        map[string]int64 `json:"lost,omitempty"`      // by reason
	Notes       map[string]int64 `json:"notes,omitempty"`     // about events that did go on
}

// Reasons for Counts.Lost, and the note that the agent itself takes.
const (
	LostDamaged   = "damaged in the channel"
	LostMissing   = "in channel files that were removed"
	LostSkipped   = "skipped because the channel was full"
	LostDiscarded = "dead letters that were discarded"
	LostLetters   = "dead letters whose file was removed during their replay"
	NoteUnparsed  = "did not parse"
)

// AllLost adds up Lost.
func (c Counts) AllLost() (n int64) {
	for _, lost := range c.Lost {
		n += lost
	}
	return n
}

func (c Counts) clone() Counts {
	c.Lost, c.Notes = maps.Clone(c.Lost), maps.Clone(c.Notes)
	return c
}

func add(counts *map[string]int64, name string, n int64) {
	if n == 0 {
		return
	}
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[name] += n
}

// holding moves the events that a sink has published from Queued to Delivered.
func (c *Counts) holding(held int64) {
	c.Delivered, c.Queued = c.Delivered+c.Queued-held, held
}

// behind adds the events that wait in the channel or in a replay.
func (c Counts) behind(cursor, end journal.Position) Counts {
	waiting := max(end.Events-cursor.Events, 0)
	c.In, c.Queued = c.In+waiting, c.Queued+waiting+c.Replaying
	return c
}

// since is what happened after an earlier reading. Queued stays a level.
func (c Counts) since(earlier Counts) Counts {
	d := Counts{
		In: c.In - earlier.In, Delivered: c.Delivered - earlier.Delivered, Filtered: c.Filtered - earlier.Filtered,
		DeadLetters: max(c.DeadLetters-earlier.DeadLetters, 0), Queued: c.Queued, Replaying: c.Replaying,
	}
	for reason, n := range c.Lost {
		add(&d.Lost, reason, n-earlier.Lost[reason])
	}
	for note, n := range c.Notes {
		add(&d.Notes, note, n-earlier.Notes[note])
	}
	return d
}

// checkpoint is all that a sink has done, stored in one atomic write.
type checkpoint struct {
	Cursor    journal.Position `json:"cursor"`
	Counts    Counts           `json:"counts"` // up to Cursor
	DeadBytes int64            `json:"dead_bytes"`
	Replay    replay           `json:"replay,omitzero"`
	Again     int64            `json:"again,omitempty"` // up to this offset the sink was rewound, and so skips nothing by its marks
	Sink      json.RawMessage  `json:"sink,omitempty"`
	Groups    *count.State     `json:"groups,omitempty"`
	Marks     storedMarks      `json:"marks"`
	// Prepared takes this one's place if the sink's transaction committed.
	Prepared *checkpoint `json:"prepared,omitempty"`
}

type storedMarks struct{ event.Marks }

func (m storedMarks) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, m.Append(nil)), nil
}

func (m *storedMarks) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err == nil {
		m.Marks, err = event.DecodeMarks(data)
	}
	return err
}

func (c checkpoint) clone() checkpoint {
	c.Counts, c.Marks.Marks = c.Counts.clone(), maps.Clone(c.Marks.Marks)
	if c.Prepared != nil {
		c.Prepared = new(c.Prepared.clone())
	}
	return c
}

// any asks both checkpoints that may count.
func (c *checkpoint) any(holds func(*checkpoint) bool) bool {
	return holds(c) || c.Prepared != nil && holds(c.Prepared)
}

func checkpointPath(dir string) string { return filepath.Join(dir, "checkpoint") }

// loadCheckpoint gives nil for a sink that has never run.
func (d dataDir) loadCheckpoint(sink entry) (*checkpoint, error) {
	path := checkpointPath(d.dirOf(sink))
	names, _ := d.fs.List(d.dirOf(sink)) // first, as a running agent may be about to store its first
	c, err := loadSealed[checkpoint](d.fs, path)
	if errors.Is(err, fs.ErrNotExist) {
		if len(slices.DeleteFunc(names, func(name string) bool { return name == "checkpoint.new" })) == 0 {
			return nil, nil
		}
		err = fmt.Errorf("%s is missing", path)
	}
	if _, failed := errors.AsType[*fs.PathError](err); failed { // it may be sound, so giving it up is no cure
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("sink %q: %w; restore it, or give up the sink's state with weblog-agent state forget", sink.Name, err)
	}
	return &c, nil
}

// checkpoints is loadCheckpoint, or what stands in for it.
type checkpoints func(sink entry) (*checkpoint, error)

// checkpointsOnce reads each only once, as one with many marks is slow to read. It is for one goroutine, and does not see later writes.
func (d dataDir) checkpointsOnce() checkpoints {
	bySink := map[string]func() (*checkpoint, error){}
	return func(sink entry) (*checkpoint, error) {
		if bySink[sink.ID] == nil {
			bySink[sink.ID] = sync.OnceValues(func() (*checkpoint, error) { return d.loadCheckpoint(sink) })
		}
		return bySink[sink.ID]()
	}
}
