package agent

import (
	"maps"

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
