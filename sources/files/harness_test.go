package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/inuse"
	"weblog-agent/internal/logtext"
	"weblog-agent/internal/status"
)

// rig runs a source again and again on one folder, and keeps its marks as a channel would.
type rig struct {
	*testing.T
	dir    string
	config Config
	limits limits
	marks  event.Marks
	got    []string // since the last want
	fields []string // to show beside each body
	log    bytes.Buffer
	board  *status.Board
	onEmit func(*event.Batch)
	onSync func() error
	stop   context.CancelFunc
	clock  time.Time

	writersOf func(string) inuse.State
}

func newRig(t *testing.T, paths ...string) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir(), marks: event.Marks{}, limits: defaultLimits, writersOf: writersOf, clock: time.Now().Add(-time.Hour)}
	r.config = Config{Paths: paths, WhenDone: keep, DoneSuffix: ".COMPLETED", Encoding: logtext.UTF8}
	r.config.PollInterval.Duration = time.Millisecond
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// write keeps the inode, and gives each write a later time than the last.
func (r *rig) write(name, text string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), []byte(text), 0o644))
	r.clock = r.clock.Add(time.Second)
	r.must(os.Chtimes(r.path(name), r.clock, r.clock))
}

func (r *rig) remove(name string)   { r.must(os.Remove(r.path(name))) }
func (r *rig) move(from, to string) { r.must(os.Rename(r.path(from), r.path(to))) }

func (r *rig) once() { r.Helper(); r.must(r.run(true)) }

func (r *rig) run(once bool) error {
	r.Helper()
	r.log.Reset()
	r.board = status.New(slog.New(slog.NewTextHandler(&r.log, nil)), "files")
	s, err := New(r.config, component.Env{ConfigDir: r.dir, Status: r.board, Schema: &event.Schema{}})
	r.must(err)
	s.(*source).limits, s.(*source).writersOf = r.limits, r.writersOf
	ctx, stop := context.WithTimeout(r.Context(), time.Minute)
	defer stop()
	r.stop = stop
	free := make(chan *event.Batch, 1)
	free <- &event.Batch{}
	return s.Run(ctx, component.Intake{
		Once: once, Marks: slices.Collect(maps.Values(r.marks)), Free: free,
		Ours: func(path string) bool { return strings.Contains(path, "/ours/") },
		Checkpointed: func(bool) map[uint64]event.Mark {
			reached := map[uint64]event.Mark{}
			for key, m := range r.marks {
				reached[key.Stream] = m
			}
			return reached
		},
		Sync: func(context.Context) error {
			if r.onSync != nil {
				return r.onSync()
			}
			return nil
		},
		Emit: func(b *event.Batch) {
			for row := range b.Len() {
				line := string(b.Body(row))
				for _, name := range r.fields {
					c := b.Column(name)
					line += "|" + string(b.AppendText(nil, c.Type, c.At(row)))
				}
				r.got = append(r.got, line)
			}
			if r.marks.Advance("", b.Mark); r.onEmit != nil {
				r.onEmit(b)
			}
			b.Reset()
			free <- b
		},
	})
}

// want runs once, and compares what has come since the last time.
func (r *rig) want(text string) {
	r.Helper()
	r.once()
	if got := strings.Join(r.got, "\n"); got != strings.TrimSuffix(text, "\n") {
		r.Fatalf("got %d bytes %.200q\nwant %d bytes %.200q\n%s", len(got), got, len(text), text, &r.log)
	}
	r.got = nil
}

func (r *rig) says(phrases ...string) {
	r.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.log.String(), phrase) {
			r.Errorf("no %q in:\n%s", phrase, &r.log)
		}
	}
}

func (r *rig) wantCalm() {
	r.Helper()
	if log := r.log.String(); strings.Contains(log, "level=ERROR") || strings.Contains(log, "level=WARN") {
		r.Errorf("an alarm:\n%s", log)
	}
}

func (r *rig) wantLeft(dir string, names ...string) {
	r.Helper()
	entries, err := os.ReadDir(r.path(dir))
	r.must(err)
	var left []string
	for _, e := range entries {
		left = append(left, e.Name())
	}
	if !slices.Equal(left, names) {
		r.Errorf("%s holds %q, want %q", dir, left, names)
	}
}

func lines(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "line %06d of a file\n", n)
	}
	return text.String()
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}
