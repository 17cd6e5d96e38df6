package file

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hamba/avro/v2/ocf"

	"weblog-agent/internal/component"
	"weblog-agent/internal/decode"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/disk/disktest"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/rolling"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// rig drives a sink as the delivery loop does.
type rig struct {
	*testing.T
	fs      *disktest.FS
	config  Config
	sink    component.Spooler
	state   []byte
	tallies map[string]int64
}

var site = event.Field{Name: "site"}

func defaults(path string) Config {
	return Config{
		Path: path, FilePrefix: "events", Format: "text", Compression: "none", Timezone: setting.Zone{Location: time.UTC},
		RollInterval: setting.Duration{Duration: 10 * time.Minute}, MaxValues: 1000,
	}
}

// run gives a test a clock of its own, which starts at midnight on 2000-01-01.
func run(t *testing.T, config Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, fs: disktest.New(1 << 40), config: config, tallies: map[string]int64{}}
		r.restart(r.fs, "/state")
		test(r)
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restart(fsys disk.FS, dir string) {
	sink, err := New(r.config, component.Env{FS: fsys, Schema: &event.Schema{site}, Output: event.Schema{site}.Output(), Status: status.New(slog.New(slog.DiscardHandler), "")})
	r.must(err)
	r.sink = sink.(component.Spooler)
	r.must(r.sink.Open(r.Context(), dir, r.state))
}

// at is an event: its body is also its site, and its time is so long after the clock's start.
type at struct {
	body string
	time time.Duration
}

var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (r *rig) tryWrite(events ...at) error {
	b := &event.Batch{}
	for _, e := range events {
		b.Add(event.Store(b, e.body), 0)
	}
	copy(b.Set(site), b.Bodies)
	times := b.Set(event.Field{Name: event.TimeField, Type: event.Time})
	for i, e := range events {
		times[i] = event.At(epoch.Add(e.time))
	}
	w := r.sink.NewWriter()
	w.Encode(b)
	err := w.Write(r.Context(), b)
	for _, t := range b.Tallies {
		r.tallies[t.Name] += t.Events
	}
	return err
}

func (r *rig) write(events ...at) { r.must(r.tryWrite(events...)) }

func (r *rig) commit(flush bool) error {
	var err error
	r.state, err = r.sink.Prepare(r.Context(), flush)
	r.must(errors.Join(err, r.sink.Publish(r.Context())))
	return r.sink.Ship(r.Context())
}

func (r *rig) wait(d time.Duration) {
	time.Sleep(d)
	if r.sink.Tick(true); r.sink.Due() {
		r.must(r.commit(false))
	}
}

// want lists the visible files, each as its folder and its lines.
func (r *rig) want(files ...string) {
	r.Helper()
	var got []string
	for path, content := range r.fs.Files("/") {
		if !strings.HasPrefix(path, "/state") && !strings.Contains(path, "/.") {
			got = append(got, filepath.Dir(path)+": "+strings.Join(strings.Fields(string(content)), " "))
		}
	}
	if slices.Sort(got); !slices.Equal(got, files) {
		r.Fatalf("\n got %q\nwant %q", got, files)
	}
}

func TestRollByCountAndSize(t *testing.T) {
	config := defaults("/out")
	config.RollCount, config.RollSize = 3, 10
	run(t, config, func(r *rig) {
		r.write(at{"a", 0}, at{"b", 0})
		r.write(at{"c", 0}, at{"dddd", 0}, at{"eeee", 0}, at{"f", 0}, at{"gggggggggggg", 0}, at{"h", 0})
		r.wait(0)
		r.want("/out: a b c", "/out: dddd eeee", "/out: f", "/out: gggggggggggg")
		if r.sink.Held() != 1 {
			t.Errorf("holds %d", r.sink.Held())
		}
	})
}

func TestRollByIntervalAcrossARestart(t *testing.T) {
	run(t, defaults("/out"), func(r *rig) {
		r.write(at{"a", 0})
		r.must(r.commit(false))
		r.write(at{"not checkpointed", 0})
		r.wait(9 * time.Minute)
		r.restart(r.fs, "/state")
		r.write(at{"b", 0})
		r.wait(0)
		r.want()
		r.wait(time.Minute)
		r.want("/out: a b")
	})
}

func TestBucketsCloseWhenOverAndLateEventsGather(t *testing.T) {
	run(t, defaults("/out/%d/%H"), func(r *rig) {
		time.Sleep(24*time.Hour + 5*time.Second)
		for _, body := range []string{"a", "b", "c"} {
			r.write(at{body, 24*time.Hour - time.Second}, at{strings.ToUpper(body), 24 * time.Hour})
			r.wait(5 * time.Second)
		}
		r.want()
		r.wait(10 * time.Second)
		r.want("/out/01/23: a b c")
		for _, body := range []string{"x", "y", "z"} {
			r.write(at{body, 5 * time.Hour})
			r.wait(4 * time.Minute)
		}
		r.want("/out/01/05: x y z", "/out/01/23: a b c", "/out/02/00: A B C")
		if r.tallies[rolling.TallyLate] != 3 {
			t.Error(r.tallies)
		}
	})
}

func TestBackfillOverManyBucketsMakesAFileEach(t *testing.T) {
	run(t, defaults("/out/%Y%m%d%H"), func(r *rig) {
		var events []at
		for hour := range 1000 {
			events = append(events, at{strings.Repeat("x", 999), time.Duration(hour) * time.Hour})
		}
		for range 10 {
			r.write(events...)
		}
		r.must(r.commit(true))
		files := r.fs.Files("/out")
		if len(files) != 1000 || slices.ContainsFunc(slices.Collect(maps.Values(files)), func(f []byte) bool { return len(f) != 10_000 }) {
			t.Errorf("%d files", len(files))
		}
	})
}

func TestValuesBeyondTheLimitShareAFolder(t *testing.T) {
	config := defaults("/out/site={site}/%H")
	config.MaxValues = 2
	run(t, config, func(r *rig) {
		r.write(at{"a", 0}, at{"../..", 0}, at{"c", 0}, at{"d", 0}, at{"a", time.Hour})
		r.must(r.commit(true))
		r.want("/out/site=..%2F../00: ../..", "/out/site=a/00: a", "/out/site=a/01: a", "/out/site=too-many-values/00: c d")
		if r.tallies[rolling.TallyOverflow] != 2 || r.tallies[rolling.TallyEscaped] != 1 {
			t.Error(r.tallies)
		}
	})
}

func (r *rig) deny(op disktest.Op, prefix string) {
	r.fs.SetFault(func(called disktest.Op, name string) error {
		if called == op && strings.HasPrefix(name, prefix) {
			return syscall.EACCES
		}
		return nil
	})
}

func TestOneDeniedFolderHoldsUpNoOther(t *testing.T) {
	config := defaults("/out/%d")
	config.RollCount = 1
	run(t, config, func(r *rig) {
		r.deny(disktest.Mkdir, "/out/02")
		r.write(append(slices.Repeat([]at{{"second", 24 * time.Hour}}, 12), at{"first", 0})...)
		_ = r.commit(true)
		if err := r.commit(true); err == nil || !strings.Contains(err.Error(), "/out/02/events.") {
			t.Errorf("got %v", err)
		}
		r.want("/out/01: first")
		r.fs.SetFault(nil)
		r.must(r.commit(true))
		r.want(append([]string{"/out/01: first"}, slices.Repeat([]string{"/out/02: second"}, 12)...)...)
	})
}

func TestCorrectedPathTakesWhatWasStuck(t *testing.T) {
	for _, op := range []disktest.Op{disktest.Mkdir, disktest.Rename} {
		run(t, defaults("/wrong/%d"), func(r *rig) {
			r.deny(op, "/wrong")
			r.write(at{"a", 0})
			if r.commit(true) == nil {
				t.Fatal("no failure")
			}
			r.config.Path = "/right/%d"
			r.restart(r.fs, "/state")
			r.must(r.commit(true))
			r.want("/right/01: a")
		})
	}
}

func TestChangedFormatClosesOpenFiles(t *testing.T) {
	run(t, defaults("/out"), func(r *rig) {
		r.write(at{"a", 0})
		r.must(r.commit(false))
		r.config.Format = "json"
		r.restart(r.fs, "/state")
		r.write(at{"b", 0})
		r.must(r.commit(true))
		r.want("/out: a", `/out: {"time":"2000-01-01T00:00:00Z","site":"b","body":"b"}`)
	})
}

func TestClonedStateOverwritesNothing(t *testing.T) {
	run(t, defaults("/out"), func(r *rig) {
		r.write(at{"shared", 0})
		r.must(r.commit(false))
		cloned, spool := r.state, r.fs.Files("/state")["/state/spool/0"]
		for _, body := range []string{"original", "clone"} {
			r.must(disk.WriteFile(r.fs, "/state/spool/0", strings.NewReader(string(spool))))
			r.state = cloned
			r.restart(r.fs, "/state")
			r.write(at{body, 0})
			r.must(r.commit(true))
		}
		r.want("/out: shared clone", "/out: shared original")
	})
}

func TestSpoolsAreBoundedWhileTheStoreIsDown(t *testing.T) {
	config := defaults("/out")
	config.RollCount = 1
	run(t, config, func(r *rig) {
		r.deny(disktest.Mkdir, "/out")
		for range 4 {
			r.write(slices.Repeat([]at{{"a", 0}}, 500)...)
			_ = r.commit(false)
		}
		if err := r.tryWrite(at{"b", 0}); !errors.Is(err, component.ErrBusy) || r.sink.Held() != 2000 {
			t.Errorf("got %v, holding %d", err, r.sink.Held())
		}
	})
}

// A linked spool must look as if it had been created in its folder.
func TestFinishedFilesOnARealDisk(t *testing.T) {
	for _, mode := range []os.FileMode{0o755, 0o755 | os.ModeSetgid} {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			out := t.TempDir()
			r := &rig{T: t, config: defaults(out), tallies: map[string]int64{}}
			r.must(os.Chmod(out, mode))
			if os.Getuid() == 0 {
				r.must(os.Chown(out, 0, 4242))
			}
			r.restart(disk.OS{}, t.TempDir())
			r.write(at{"a", 0})
			r.must(r.commit(true))
			r.must(os.WriteFile(out+"/model", nil, 0o666))
			names, _ := filepath.Glob(out + "/*")
			var made, model syscall.Stat_t
			r.must(errors.Join(syscall.Stat(names[0], &made), syscall.Stat(names[1], &model)))
			if made.Mode != model.Mode || made.Gid != model.Gid || made.Size != 2 || !r.sink.Owns(names[0]) || r.sink.Owns(names[1]) {
				t.Errorf("%s is %+v, and should be like %+v", names[0], made, model)
			}
		})
	}
}

func TestRollWhenIdle(t *testing.T) {
	config := defaults("/out")
	config.RollInterval.Duration, config.RollIdle.Duration = 0, time.Minute
	run(t, config, func(r *rig) {
		r.write(at{"a", 0})
		r.wait(59 * time.Second)
		r.write(at{"b", 0})
		r.wait(59 * time.Second)
		r.want()
		r.wait(time.Second)
		r.want("/out: a b")
	})
}

func TestPathByArrival(t *testing.T) {
	config := defaults("/out/%Y")
	config.PathTime = "arrival"
	run(t, config, func(r *rig) {
		r.write(at{"a", 0})
		r.must(r.commit(true))
		r.want("/out/1970: a")
	})
}

func TestPrefixAndSuffix(t *testing.T) {
	for _, c := range [][3]string{{"web", ".txt", "/out/web.2000*-000000.txt"}, {"web", "", "/out/web.2000*-000000"}, {"", "-x", "/out/2000*-000000-x"}} {
		config := defaults("/out")
		config.FilePrefix, config.Compression = c[0], "gzip"
		if err := config.FileSuffix.UnmarshalText([]byte(c[1])); err != nil {
			t.Fatal(err)
		}
		run(t, config, func(r *rig) {
			r.write(at{"a", 0})
			r.must(r.commit(true))
			names := slices.Collect(maps.Keys(r.fs.Files("/out")))
			if len(names) != 1 {
				r.Fatalf("made %q", names)
			}
			if fits, _ := filepath.Match(c[2], names[0]); !fits || !r.sink.Owns(names[0]) {
				r.Errorf("made %s, want %s, and known as its own", names[0], c[2])
			}
		})
	}
}

func TestEncodedAvroKeepsItsSchemas(t *testing.T) {
	const (
		person = `{"type":"record","name":"P","fields":[{"name":"name","type":"string"},{"name":"tags","type":{"type":"map","values":["null","int"]}}]}`
		chain  = `{"type":"record","name":"P","fields":[{"name":"next","type":"P"}]}`
		nulls  = `{"type":"array","items":"null"}`
	)
	config := defaults("/out")
	config.Format, config.AvroSchema = "avro_encoded", `"long"`
	run(t, config, func(r *rig) {
		b, events := &event.Batch{}, [][2]string{
			{person, "\x02a\x02\x02k\x02\x0e\x00"}, {"", "\x54"}, {person, "\x02b\x00"},
			{person, "\x02c"}, {person, "\x02c\x00!"}, {"{", "x"}, {chain, ""}, {nulls, "\xfe\xff\xff\xff\xff\xff\xff\x7f\x00"},
		}
		for _, e := range events {
			b.Add(event.Store(b, e[1]), 0)
		}
		schemas := b.Set(event.Field{Name: format.SchemaField})
		for i, e := range events {
			if e[0] != "" {
				schemas[i] = event.Store(b, e[0])
			}
		}
		w := r.sink.NewWriter()
		w.Encode(b)
		r.must(w.Write(r.Context(), b))
		r.must(r.commit(false))
		r.restart(r.fs, "/state")
		r.must(r.commit(true))
		var got []string
		for _, content := range r.fs.Files("/out") {
			reader, err := ocf.NewDecoder(bytes.NewReader(content))
			for r.must(err); reader.HasNext(); {
				var value any
				r.must(reader.Decode(&value))
				got = append(got, fmt.Sprint(value))
			}
		}
		if slices.Sort(got); !slices.Equal(got, []string{"42", "map[name:a tags:map[k:7]]", "map[name:b tags:map[]]"}) || len(b.Rejected) != 5 {
			t.Errorf("got %q, and refused %v", got, b.Rejected)
		}
	})
}

func TestEmptyRawEventsMakeNoFile(t *testing.T) {
	config := defaults("/out")
	config.Format, config.RollCount = "raw", 2
	run(t, config, func(r *rig) {
		r.write(at{"a", 0}, at{"", 0}, at{"b", 0}, at{"", 0})
		r.must(r.commit(false))
		r.restart(r.fs, "/state")
		r.must(r.commit(true))
		r.want("/out: ab")
	})
}

// Many events of a batch are spooled as one piece, and repeats take next to no room there.
func TestTablesRollAmidPieces(t *testing.T) {
	const rowSize = 100 // a little less than the truth
	for name, c := range map[string]struct {
		count int
		size  setting.Size
	}{"by count": {count: 260}, "by size": {size: 275 * rowSize}} {
		config := defaults("/out")
		config.Format, config.RollCount, config.RollSize = "parquet", c.count, c.size
		run(t, config, func(r *rig) {
			for range 10 {
				r.write(slices.Repeat([]at{{strings.Repeat("x", 47), 0}}, 100)...)
				r.must(r.commit(false))
				r.restart(r.fs, "/state")
			}
			r.must(r.commit(true))
			files, total := r.fs.Files("/out"), 0
			for _, path := range slices.Sorted(maps.Keys(files)) {
				events := 0
				r.must(decode.File(r.Context(), path, bytes.NewReader(files[path]), int64(len(files[path])), func(b *event.Batch) error {
					events += b.Len()
					return nil
				}))
				if total += events; events > max(c.count, int(c.size/rowSize)) {
					t.Errorf("%s: a file has %d events", name, events)
				}
			}
			if total != 1000 || len(files) != 4 {
				t.Errorf("%s: %d events in %d files", name, total, len(files))
			}
		})
	}
}

// The kernel tells only one fsync of a failure, so the checkpoint's own would succeed.
func TestAFailedSyncBesideTheWritingFailsTheCheckpoint(t *testing.T) {
	run(t, defaults("/out"), func(r *rig) {
		r.write(at{"a", 0})
		r.must(r.commit(false))
		r.fs.SetFault(func(op disktest.Op, _ string) error {
			if op == disktest.Sync {
				return syscall.EIO
			}
			return nil
		})
		r.write(at{strings.Repeat("x", 17<<20), 0})
		synctest.Wait()
		r.fs.SetFault(nil)
		if _, err := r.sink.Prepare(r.Context(), true); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the checkpoint gave %v", err)
		}
		r.must(r.sink.Open(r.Context(), "/state", r.state))
		r.write(at{"b", 0})
		r.must(r.commit(true))
		r.want("/out: a b")
	})
}
