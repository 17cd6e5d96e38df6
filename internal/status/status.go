// Package status keeps what an operator should know about one component. A
// condition is logged when it begins, not each time it is seen; a failure also
// when it ends, with how often it was seen and how long it lasted.
package status

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"weblog-agent/internal/service"
)

// maxConditions bounds the log and the memory when, say, every file is unreadable.
const maxConditions = 100

const relogAfter = time.Minute

// more holds the keys of the conditions that stand for those without room.
var more = map[slog.Level]string{slog.LevelInfo: "more notes", slog.LevelWarn: "more warnings", slog.LevelError: "more failures"}

// Condition is something that holds now. At slog.LevelError, events are not getting through.
type Condition struct {
	Level slog.Level `json:"level"`
	Text  string     `json:"text"`
	Gist  string     `json:"-"` // Text without what it quotes, for readers who may not see events
	Since time.Time  `json:"since,omitzero"`
	At    time.Time  `json:"at,omitzero"` // when it was last seen
}

// Failure is a condition at slog.LevelError, which may be over.
type Failure struct{ Condition }

// logged is what the log has been told of a condition, and how often it was seen meanwhile.
type logged struct {
	text      string
	at, began time.Time
	times     int
}

func (l logged) tally() []any {
	return []any{"times", l.times, "lasted", time.Since(l.began).Round(time.Millisecond).String()}
}

// Board is the status of one component. It is safe for concurrent use.
type Board struct {
	Log *slog.Logger
	// Censor, if a constructor sets it, rewrites warnings, which may quote events.
	Censor func(string) string

	mu         sync.Mutex
	conditions map[string]Condition
	unlisted   map[string]bool // failures without room, kept so that their end is noticed
	logged     map[string]logged
	counts     map[string]int64
	failure    *Failure
}

// New makes a board that logs under the component's name.
func New(log *slog.Logger, component string) *Board {
	return &Board{
		Log:        log.With("component", component),
		conditions: map[string]Condition{}, unlisted: map[string]bool{}, logged: map[string]logged{}, counts: map[string]int64{},
	}
}

// Notef records a condition that needs no action.
func (b *Board) Notef(key, format string, args ...any) {
	b.set(key, slog.LevelInfo, fmt.Sprintf(format, args...), gist(format, args))
}

// Warnf records a condition that is worth a look.
func (b *Board) Warnf(key, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if b.Censor != nil {
		text = b.Censor(text)
	}
	b.set(key, slog.LevelWarn, text, gist(format, args))
}

// Failf records a condition that keeps events from their destination.
func (b *Board) Failf(key, format string, args ...any) {
	b.set(key, slog.LevelError, service.Advise(fmt.Sprintf(format, args...)), gist(format, args))
}

func (b *Board) set(key string, level slog.Level, text, gist string) {
	b.mu.Lock()
	old, held := b.conditions[key]
	delete(b.unlisted, key)
	if !held && len(b.conditions) >= maxConditions*int(1+level/slog.LevelError) { // failures get room of their own
		if level >= slog.LevelError {
			b.unlisted[key] = true
		}
		key, text = more[level], "and more like these, which are not listed"
		gist = text
		old, held = b.conditions[key]
	}
	l, begins := b.logged[key], !held || old.Level != level
	if begins {
		l = logged{began: time.Now()}
	}
	b.conditions[key] = Condition{level, text, gist, l.began, time.Now()}
	if level >= slog.LevelError {
		b.failure = &Failure{b.conditions[key]}
	}
	b.dropStandIn()
	// A failure's cause can change while it lasts.
	changes := !begins && level >= slog.LevelError && l.text != text && time.Since(l.at) >= relogAfter
	l.times++
	if begins || changes {
		l.text, l.at = text, time.Now()
	}
	b.logged[key] = l
	b.mu.Unlock()
	if begins {
		b.Log.Log(context.Background(), level, text)
	} else if changes {
		b.Log.Log(context.Background(), level, text, l.tally()...)
	}
}

// Clear ends a condition, if it holds.
func (b *Board) Clear(key string) {
	b.mu.Lock()
	old, l := b.conditions[key], b.logged[key]
	delete(b.conditions, key)
	delete(b.unlisted, key)
	delete(b.logged, key)
	b.dropStandIn()
	b.mu.Unlock()
	if old.Level >= slog.LevelError {
		b.Log.Info("over: "+old.Text, l.tally()...)
	}
}

func (b *Board) dropStandIn() {
	if len(b.unlisted) == 0 {
		delete(b.conditions, more[slog.LevelError])
	}
}

// Conditions lists what holds now.
func (b *Board) Conditions() []Condition {
	b.mu.Lock()
	defer b.mu.Unlock()
	var all []Condition
	for _, key := range slices.Sorted(maps.Keys(b.conditions)) {
		all = append(all, b.conditions[key])
	}
	return all
}

// LastFailure is nil until there has been one.
func (b *Board) LastFailure() *Failure {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

// Failing reports whether a condition holds at slog.LevelError.
func (b *Board) Failing(key string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.conditions[key].Level >= slog.LevelError || b.unlisted[key]
}

// Add raises a count of this run.
func (b *Board) Add(name string, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counts[name] += n
}

// Set replaces a count of this run.
func (b *Board) Set(name string, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counts[name] = n
}

// Counts copies the counts.
func (b *Board) Counts() map[string]int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.counts)
}
