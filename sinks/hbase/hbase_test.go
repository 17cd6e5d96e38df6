package hbase

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	fake "weblog-agent/internal/hbase/hbasetest"
	"weblog-agent/internal/status"
)

const may1 event.Value = 1777593600_000_000 // 2026

func build(cfg Config, dir string) (*sink, error) {
	cfg.Table, cfg.Family, cfg.RowKey = cmp.Or(cfg.Table, "t"), cmp.Or(cfg.Family, "f"), cmp.Or(cfg.RowKey, "{@salt}-%Y%m%d%H%M%S-{@id}")
	cfg.BatchSize = 300
	s, err := New(cfg, component.Env{ConfigDir: dir, Schema: &event.Schema{{Name: "note"}}, Status: status.New(slog.New(slog.DiscardHandler), "")})
	built, _ := s.(*sink)
	return built, err
}

// rig plays the delivery loop.
type rig struct {
	*testing.T
	*fake.Cluster
	sink  *sink
	state []byte
}

func newRig(t *testing.T, rowKey string) *rig {
	r := &rig{T: t, Cluster: fake.Start(t)}
	var err error
	r.sink, err = build(Config{ZooKeeper: []string{r.Addr}, RowKey: rowKey}, "")
	r.must(err)
	r.sink.patience = 0
	t.Cleanup(func() { _ = r.sink.Close() })
	r.must(r.open())
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) open() error { return r.sink.Open(r.Context(), "", r.state) }

func (r *rig) write(b *event.Batch) error { return r.sink.Write(r.Context(), b) }

func (r *rig) checkpoint() error {
	state, err := r.sink.Prepare(r.Context(), false)
	if err == nil {
		r.state = state
	}
	return err
}

// lines gives events from to before to of a stream. Each has its number as its body.
func lines(stream uint64, from, to int, arrival event.Value) *event.Batch {
	b := &event.Batch{Mark: event.Mark{Stream: stream, Offset: int64(to)}, Arrival: arrival}
	for n := from; n < to; n++ {
		b.Add(event.Store(b, fmt.Sprint(n)), int64(n+1))
	}
	return b
}

func (r *rig) wantCells(want ...string) {
	r.Helper()
	var got []string
	for v, value := range r.Cells() {
		got = append(got, fmt.Sprintf("%s %s@%d=%s", v.Key, v.Column, v.Millis-int64(may1/milli), value))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.Errorf("got  %q\nwant %q", got, want)
	}
}

// A change to this would give a replay after an upgrade other keys.
func TestDefaultKeyAndColumns(t *testing.T) {
	r := newRig(t, "")
	r.must(r.write(lines(0xabc, 0, 1, may1)))
	b := lines(0xabc, 1<<44, 1<<44+1, may1+5*milli)
	b.Share(event.Field{Name: event.TimeField, Type: event.Time}, -1e6)
	b.Share(event.Field{Name: "n", Type: event.Int}, 404)
	b.Share(event.Field{Name: "note"}, event.Null)
	b.Parsed = true
	r.must(cmp.Or(r.write(b), r.checkpoint()))
	r.wantCells(
		"2-19691231235959-0000000000000abc-100000000001 n@5=404",
		"2-19691231235959-0000000000000abc-100000000001 time@5=1969-12-31T23:59:59Z",
		"8-20260501000000-0000000000000abc-0000000001 body@0=0")
}

func TestUUIDKey(t *testing.T) {
	r := newRig(t, "web{@uuid}")
	r.must(cmp.Or(r.write(lines(0xabc, 0, 1, may1)), r.checkpoint()))
	r.wantCells("web0496c5f7-4c8c-8607-87f4-36789c3d00d4 body@0=0")
}

func TestSharedRowShowsOnlyTheLastEvent(t *testing.T) {
	r := newRig(t, "k")
	first, second := lines(1, 0, 1, may1+9*milli), lines(1, 1, 2, may1) // the clock is a little behind
	first.Share(event.Field{Name: "note"}, first.Bodies[0])
	second.Share(event.Field{Name: "note"}, event.Null)
	r.must(cmp.Or(r.write(first), r.write(second), r.checkpoint()))
	r.wantCells("k body@9=1", "k note@9=")
}

func TestEventWithoutCellsIsRejected(t *testing.T) {
	r, b := newRig(t, ""), lines(1, 0, 1, may1)
	b.Choose([]event.Choice{{Name: "note", From: "note"}})
	if r.must(r.write(b)); len(b.Rejected) != 1 || r.sink.Held() != 0 {
		t.Errorf("rejected %v, and holds %d", b.Rejected, r.sink.Held())
	}
}

func TestSmallBatchesShareACall(t *testing.T) {
	r := newRig(t, "0{@id}")
	for n := range 500 {
		r.must(r.write(lines(1, n, n+1, may1)))
	}
	held := r.sink.Held()
	r.must(r.checkpoint())
	if _, calls := r.Sent(); calls != 2 || held != 500 || r.sink.Held() != 0 || len(r.Cells()) != 500 {
		t.Errorf("%d calls stored %d of %d rows", calls, len(r.Cells()), held)
	}
}

func TestLateRefusalIsRejectedOnReplay(t *testing.T) {
	r := newRig(t, "{body}")
	r.Fail(func(key string) (f fake.Fault) {
		if key == "3" {
			f = fake.Fault{Class: "ConstraintException", Whole: true}
		}
		return f
	})
	if err := cmp.Or(r.write(lines(1, 0, 5, may1)), r.checkpoint()); err == nil {
		t.Fatal("a checkpoint covers a row that was refused")
	}
	first, second := lines(1, 0, 2, may1), lines(1, 2, 5, may1)
	r.must(cmp.Or(r.open(), r.write(first), r.write(second), r.checkpoint()))
	if got := fmt.Sprint(first.Rejected, second.Rejected); got != "[] [{1 HBase refuses it: ConstraintException}]" || len(r.Cells()) != 4 {
		t.Errorf("stored %d rows, and rejected %s", len(r.Cells()), got)
	}
}

func TestOutageResendsOnlyWhatFailed(t *testing.T) {
	r := newRig(t, "{body}")
	r.Fail(func(key string) (f fake.Fault) {
		if key == "9" {
			f.Class = "NotServingRegionException"
		}
		return f
	})
	r.must(r.write(lines(1, 7, 10, may1)))
	if r.checkpoint() == nil || r.open() == nil || r.open() == nil {
		t.Fatal("the outage goes unreported")
	}
	r.Fail(nil)
	r.must(r.open())
	if sent, _ := r.Sent(); fmt.Sprint(sent) != "map[7:1 8:1 9:4]" {
		t.Error(sent)
	}
}

// After each crash the streams are read again later, in other batches and another order.
func TestRereadingLeavesOneVersion(t *testing.T) {
	const streams, length = 3, 150
	r, random, now := newRig(t, ""), rand.New(rand.NewPCG(1, 2)), may1
	r.sink.SetPin(func(state []byte) error {
		r.state = state
		return nil
	})
	var saved, read [streams]int
	for slices.Min(saved[:]) < length {
		switch s, choice := random.IntN(streams), random.IntN(20); {
		case choice == 0:
			r.must(r.checkpoint())
			saved = read
		case choice < 3:
			r.must(r.open())
			read = saved
		case choice < 8:
			r.must(r.sink.flush(nil))
		case read[s] < length:
			now += 700 * milli
			b := lines(uint64(s+1), read[s], min(read[s]+1+random.IntN(9), length), now)
			b.Share(event.Field{Name: event.TimeField, Type: event.Time}, now) // as the timestamp interceptor does
			r.must(r.write(b))
			read[s] += b.Len()
		}
	}
	sent, _ := r.Sent()
	if most := slices.Max(slices.Collect(maps.Values(sent))); len(r.Cells()) != 2*streams*length || most < 3 {
		t.Errorf("%d cells, want %d; no row was sent over %d times", len(r.Cells()), 2*streams*length, most)
	}
	if strings.Contains(string(r.state), "stamps") {
		t.Errorf("stamps are left: %s", r.state)
	}
}

func TestSettings(t *testing.T) {
	dir := t.TempDir()
	site := func(pairs ...string) Config {
		text := "<configuration>"
		for pair := range slices.Chunk(append(pairs, "hbase.zookeeper.quorum", "a, b:1"), 2) {
			text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", pair[0], pair[1])
		}
		name := fmt.Sprint(len(text), ".xml")
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"</configuration>"), 0o600); err != nil {
			t.Fatal(err)
		}
		return Config{Site: name}
	}
	zk := []string{"a"}
	for want, cfg := range map[string]Config{
		`^\[a:2181 b:2 \[::1\]:2181\] /hbase t$`: {ZooKeeper: []string{"a,b:2", "[::1]"}, Table: "default:t"},
		`^\[a:7 b:1\] /hbase-unsecure t$`:        site("hbase.zookeeper.property.clientPort", "7", "zookeeper.znode.parent", "/hbase-unsecure"),
		"needs a kerberos block":                 site("hbase.security.authentication", "Kerberos"),
		"^hbase_site: .*no such file":            {Site: "absent.xml"},
		"^zookeeper: is needed":                  {},
		"^zookeeper: .*A path goes in znode":     {ZooKeeper: []string{"a:2181/hbase"}},
		"^table: must be":                        {ZooKeeper: zk, Table: "a,b"},
		"^table: .*own tables":                   {ZooKeeper: zk, Table: "hbase:meta"},
		"^family: .*without a colon":             {ZooKeeper: zk, Family: "info:level"},
		"^row_key: .*needs {@id}":                {ZooKeeper: zk, RowKey: "{@salt}{note}"},
		"^row_key: {@ID} is not known":           {ZooKeeper: zk, RowKey: "{@ID}"},
		`^row_key: .*Did you mean "note"`:        {ZooKeeper: zk, RowKey: "{@id}{nose}"},
	} {
		s, err := build(cfg, dir)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(s.client.ZooKeeper, " ", s.client.Znode, " ", s.client.Table)
		}
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzRowKey(f *testing.F) {
	f.Add(defaultKey)
	f.Add("{note}{@uuid}")
	f.Add("{@{@id}")
	f.Fuzz(func(t *testing.T, text string) {
		k, err := newKeyMaker(text, []string{"note"})
		if err != nil {
			return
		}
		b := &event.Batch{Mark: event.Mark{Stream: 1}}
		b.Add(event.Store(b, "same"), 5)
		b.Add(event.Store(b, "same"), 10)
		k.bind(b)
		if first := string(k.of(0, may1)); k.unique == (first == string(k.of(1, may1))) {
			t.Errorf("unique is %v, and the first key %q", k.unique, first)
		}
	})
}
