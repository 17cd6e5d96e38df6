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
