package sql

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, got any, phrase string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), phrase) {
		t.Errorf("no %q in: %v", phrase, got)
	}
}

func choose(fields ...event.Field) event.Output {
	o := event.Output{Chosen: true}
	for _, f := range fields {
		o.Columns = append(o.Columns, event.Choice{Field: f, From: f.Name})
	}
	return o
}

var (
	pathField  = event.Field{Name: "path"}
	countField = event.Field{Name: event.CountField, Type: event.Int}
	events     = choose(pathField, countField)
	groups     = event.Output{Chosen: true, Columns: events.Columns, Groups: &event.Groups{Keys: 1, Folds: []event.Fold{event.Sum}}}
)

// rig is a sink on the file web.db in dir, driven as the delivery loop does.
type rig struct {
	*sink
	t      *testing.T
	output event.Output
	saved  []byte
}

func newRig(t *testing.T, dir string, output event.Output) *rig {
	s, err := New(Config{URL: "sqlite:web.db", Table: `my "hits"`}, component.Env{ConfigDir: dir, Output: output, Status: status.New(slog.New(slog.DiscardHandler), "db")})
	must(t, err)
	r := &rig{sink: s.(*sink), t: t, output: output}
	t.Cleanup(r.disconnect)
	return r
}

func (r *rig) open() error { return r.Open(r.t.Context(), "", r.saved) }

// prepare writes a row with a count of 1 for each path.
func (r *rig) prepare(paths ...string) (b *event.Batch, state []byte, err error) {
	b = &event.Batch{}
	for _, path := range paths {
		b.Add(event.Store(b, path), 0)
	}
	copy(b.Set(pathField), b.Bodies)
	b.Share(countField, 1)
	b.Choose(r.output.Columns)
	w := r.NewWriter()
	w.Encode(b)
	if err := w.Write(r.t.Context(), b); err != nil {
		return b, nil, err
	}
	state, err = r.Prepare(r.t.Context(), false)
	return b, state, err
}

func (r *rig) deliver(paths ...string) (b *event.Batch) {
	r.t.Helper()
	var err error
	b, r.saved, err = r.prepare(paths...)
	must(r.t, cmp.Or(err, r.Publish(r.t.Context())))
	return b
}

// ask uses a session of its own.
func (r *rig) ask(statement string) string {
	r.t.Helper()
	c, err := r.dial(r.t.Context())
	must(r.t, err)
	defer c.close()
	found, err := c.query(r.t.Context(), strings.ReplaceAll(statement, "$T", r.table.quoted()))
	must(r.t, err)
	return fmt.Sprint(found)
}

func (r *rig) want(rows string) {
	r.t.Helper()
	if got := r.ask("SELECT path, count FROM $T ORDER BY 1, 2"); got != rows {
		r.t.Errorf("the table has %q, want %q", got, rows)
	}
}

func TestReceiptsTellWhatCommitted(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), events)
	must(t, r.open())
	r.deliver("a")
	_, abandoned, err := r.prepare("b")
	must(t, err)
	for state, want := range map[string]bool{string(r.saved): true, string(abandoned): false} {
		if got, err := r.Committed(t.Context(), []byte(state)); got != want || err != nil {
			t.Errorf("%s gives %v, %v", state, got, err)
		}
	}
	must(t, r.open())
	r.deliver("c") // has the number of the abandoned one
	if got, err := r.Committed(t.Context(), abandoned); got || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	r.want("[[a 1] [c 1]]")
	if got := r.status.Conditions(); got != nil {
		t.Error(got)
	}
}

func TestACopyOfDataDirIsNoticed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r, clone := newRig(t, dir, groups), newRig(t, dir, groups)
	must(t, r.open())
	r.deliver("a")
	clone.saved = r.saved
	must(t, clone.open())
	r.deliver("a")
	_, _, err := clone.prepare("b")
	says(t, err, "not the last that it wrote")
	must(t, clone.open())
	says(t, clone.status.Conditions(), "data_dir is a copy")
	clone.deliver("b")
	r.deliver("b")
	r.want("[[a 2] [b 2]]")
}

func TestAFileThatIsRemovedIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), events)
	must(t, r.open())
	r.deliver("a", "b")
	must(t, os.Remove(r.file))
	_, _, err := r.prepare("c")
	says(t, err, "not the last that it wrote")
	must(t, r.open())
	says(t, r.status.Conditions(), "lacks the last 2 rows")
	r.deliver("c")
	r.want("[[c 1]]")
}

func TestGroupsThatLookAlikeStayApart(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), groups)
	must(t, r.open())
	r.deliver("a", "A", "a ", "\xff", "\xfe", "\x00")
	b := r.deliver("a", "\xff", "\x00")
	r.want("[[A 1] [a 2] [a  1] [\uFFFD 1] [\uFFFD 2] [\uFFFD 2]]")
	says(t, b.Tallies, "not UTF-8, written as U+FFFD 1} {"+tallyNUL+" 1}")
}

func TestATableOfOtherGroupsIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, newRig(t, dir, groups).open())
	finer := choose(pathField, event.Field{Name: "method"}, countField)
	finer.Groups = &event.Groups{Keys: 2, Folds: groups.Groups.Folds}
	says(t, newRig(t, dir, finer).open(), "it has no column method")
}

func TestGroupingsAreNotMixed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	by := func(window time.Duration, keys ...event.Field) *rig {
		if window > 0 {
			keys = append([]event.Field{{Name: event.WindowField, Type: event.Time}}, keys...)
		}
		output := choose(append(keys, countField)...)
		output.Groups = &event.Groups{Keys: len(keys), Folds: groups.Groups.Folds}
		r := newRig(t, dir, output)
		r.SetWindow(window)
		return r
	}
	method := event.Field{Name: "method"}
	hourly, daily := by(time.Hour, pathField, method), by(24*time.Hour, pathField, method)
	must(t, cmp.Or(hourly.open(), daily.open()))
	hourly.deliver("a")
	_, _, err := daily.prepare("a") // it began while the table was empty
	says(t, err, "its rows are of windows of 1h0m0s, and this sink's window is 24h0m0s")
	for r, want := range map[*rig]string{daily: "windows of 1h0m0s", by(0, pathField, method): "has no window", by(time.Hour, pathField): "another group_by"} {
		says(t, r.open(), want)
		_, err := r.Probe(t.Context())
		says(t, err, want)
	}
	reordered := by(time.Hour, method, pathField)
	must(t, reordered.open())
	reordered.deliver("a")
	hourly.want("[[a 2]]")
	const ofTheTurn = " WHERE id LIKE 'turn at %'"
	says(t, hourly.ask("SELECT token FROM "+receiptsTable+ofTheTurn), "[[1h0m0s 14bd7f9040a28a24]]") // databases keep this

	hourly.ask("UPDATE " + receiptsTable + " SET token = ''" + ofTheTurn) // as the first release left it
	hourly.deliver("a")
	hourly.want("[[a 3]]")
	says(t, daily.open(), "windows of 1h0m0s")

	hourly.ask("DELETE FROM $T")
	must(t, daily.open())
	daily.deliver("a")
	says(t, hourly.open(), "windows of 24h0m0s")
}

// Tables keep these, so a change would give every group a second row.
func TestGroupIDsStayTheSame(t *testing.T) {
	t.Parallel()
	fields := []event.Field{{Name: event.WindowField, Type: event.Time}, {Name: "status", Type: event.Int}, pathField, countField}
	output := choose(fields...)
	output.Groups = &event.Groups{Keys: 3, Folds: groups.Groups.Folds}
	b := &event.Batch{}
	b.Add(0, 0)
	for i, v := range []event.Value{1767225600e6, 200, event.Null, 1} {
		b.Share(fields[i], v)
	}
	w := newRig(t, "", output).NewWriter().(*writer)
	w.Encode(b)
	if got := hex.EncodeToString(w.ids[0][:]); got != "6955b9009ddc4a6c8954d5bce154c2ad" {
		t.Error(got)
	}
}

func TestARefusedRowGoesAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), events)
	r.ask("CREATE TABLE $T (id INTEGER PRIMARY KEY NOT NULL, PATH TEXT CHECK (length(path) < 2))")
	must(t, r.open())
	b := r.deliver("xx", "a", "b", "yy", "zz", "c", "ww")
	r.want("[[a 1] [b 1] [c 1]]")
	var rows []int
	for _, rejected := range b.Rejected {
		rows = append(rows, rejected.Row)
		says(t, rejected.Reason, "CHECK constraint failed")
	}
	says(t, rows, "[0 3 4 6]")

	r.ask("CREATE TRIGGER harsh BEFORE INSERT ON $T WHEN new.path = '!' BEGIN SELECT RAISE(ROLLBACK, 'no'); END")
	_, _, err := r.prepare("d", "!", "e")
	says(t, err, "rolls back the whole transaction")
	r.want("[[a 1] [b 1] [c 1]]")
}

func TestAWaitForTheFileEndsWithTheStop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	holder, waiter := newRig(t, dir, events), newRig(t, dir, events)
	must(t, holder.open())
	_, _, err := holder.prepare("a")
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), lockLimit/1000)
	defer cancel()
	says(t, waiter.Open(ctx, "", nil), "deadline exceeded")
}

func TestProbeMakesNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	r := newRig(t, dir, groups)
	found, err := r.Probe(t.Context())
	must(t, err)
	says(t, found, "can create SQLite file")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
	must(t, r.open())
	found, err = newRig(t, dir, groups).Probe(t.Context())
	must(t, err)
	says(t, found, "can write to table")
	_, err = newRig(t, dir, events).Probe(t.Context())
	says(t, err, "its column group_id needs a value")
}

func TestSettings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ url, table, want string }{
		{"sqlite:a b#c.db", "t", "table t of SQLite file /etc/a b#c.db"},
		{"postgresql://u:hunter2@db/web?sslmode=require", "s.t", "table s.t of PostgreSQL at db:5432/web"},
		{"postgres://u@db:1/web?password=hunter2", "t", "PostgreSQL at db:1/web"},
		{"MariaDB://u:hunter2@[::1]/web", "t", "MySQL at [::1]:3306/web"},
		{"mysql://u:hunter2@/web?socket=/run/s", "t", "MySQL at /run/s/web"},
		{"postgres://u:hunter2@db/web?sslmode=sure&sslpassword=hunter2", "t", "sslmode is invalid"},
		{"postgres://u:12/hunter2@db/web", "t", "belongs in the setting password"},
		{"postgres://u:12?hunter2@db/web", "t", "belongs in the setting password"},
		{"postgres://u:12#hunter2@db/web", "t", "belongs in the setting password"},
		{"postgres://u:hunter2%@db/web", "t", "belongs in the setting password"},
		{"postgres://u:hunter2@db", "t", "needs a host and a database"},
		{"mysql://u@db/web?hunter2", "t", "takes only socket"},
		{"u:hunter2@tcp(db)/web", "t", "must start with"},
		{"sqlite:///web.db", "t", "plain path"},
		{"sqlite::memory:", "t", "plain path"},
		{"sqlite:web.db", "s.t", "no schemas"},
		{"mysql://db/web", strings.Repeat("t", 64), "1 to 63 bytes"},
		{"mysql://db/web", receiptsTable, "own receipts"},
	} {
		s, err := New(Config{URL: setting.Secret(c.url), Table: c.table}, component.Env{ConfigDir: "/etc", Output: events})
		got := fmt.Sprint(err)
		if err == nil {
			got = s.(component.Remote).Destination()
		}
		if says(t, got, c.want); strings.Contains(got, "hunter2") {
			t.Errorf("the password shows in: %s", got)
		}
	}
}

func FuzzURL(f *testing.F) {
	f.Add("postgres", "a/b")
	f.Add("mysql", "1@x#")
	f.Fuzz(func(t *testing.T, scheme, start string) {
		if scheme != "mysql" {
			scheme = "postgres"
		}
		url := scheme + "://u:" + start + "hunter2@db/web"
		s, err := New(Config{URL: setting.Secret(url), Table: "t"}, component.Env{Output: events})
		if err == nil && strings.Contains(s.(component.Remote).Destination(), "hunter2") || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Error("the password shows")
		}
	})
}
