package files

import (
	"archive/tar"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/inuse"
)

func TestPatterns(t *testing.T) {
	r := newRig(t, "bare", "flat/*.log", "deep/**.log", "days/2026-*/", "{x/y,z}/*", "_named.tmp", "flat/a.*")
	r.config.Exclude = []string{"debug*", "bare/old"}
	r.must(r.config.ExcludePattern.UnmarshalText([]byte(`v\d+`)))
	wanted := []string{"bare/a", "bare/sub/b", "bare/_k=v/c", "flat/a.log", "deep/a.log", "deep/1/2/b.log", "days/2026-01/h/a", "x/y/a", "z/a", "_named.tmp"}
	for _, name := range append(slices.Clone(wanted),
		"bare/.hidden", "bare/_SUCCESS", "bare/_temporary/0/a", "bare/a.tmp", "bare/a._COPYING_", "bare/a.COMPLETED", "bare/debug.log", "bare/old/a", "bare/v1", "bare/v2/a", "bare/ours/a",
		"flat/b.txt", "flat/sub.log/a.log", "deep/1/b.txt", "days/2025-01/a", "days/2026-file", "x/a") {
		r.write(name, name+"\n")
	}
	r.must(os.Symlink("ours", r.path("bare/link")))
	r.want(strings.Join(wanted, "\n"))
	r.wantCalm()
	r.want("")
}

func TestMistakesInSettings(t *testing.T) {
	for pattern, phrase := range map[string]string{
		"in/[a": "paths: \"in/[a\" is not a pattern", "gs://b/x": "paths: gs:// is not known", "s3://b*/x": "paths: \"b*\" is not a bucket's name",
		"hdfs://:x/logs": "paths: must name the namenode",
	} {
		_, err := New(Config{Paths: []string{pattern}}, component.Env{Schema: &event.Schema{}})
		if !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}

func TestFoldersBecomeFields(t *testing.T) {
	r := newRig(t, "in/dt=2026-01-01")
	r.config.FileField, r.fields = "file", []string{"dt", "at", "file"}
	r.write("in/dt=2026-01-01/at=10%3A00 100%/n=1.log", "a\n")
	r.write("in/dt=2026-01-01/at=__HIVE_DEFAULT_PARTITION__/body=x/b", "b\n")
	r.want("a|2026-01-01|10:00 100%|" + r.path("in/dt=2026-01-01/at=10%3A00 100%/n=1.log") +
		"\nb|2026-01-01||" + r.path("in/dt=2026-01-01/at=__HIVE_DEFAULT_PARTITION__/body=x/b"))
	r.says("the folder body=x in")

	for pattern, want := range map[string][]event.Field{
		"dt=*/hour=*/*.gz": {{Name: "dt"}, {Name: "hour"}}, "*.gz": nil, "*/*.gz": {event.AnyField}, "": {event.AnyField},
	} {
		if got := (&place{root: "/in", pattern: pattern}).fields(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q declares %v", pattern, got)
		}
	}
}

func TestAFileThatChanges(t *testing.T) {
	r := newRig(t, "in")
	r.write("in/a", lines(0, 500)+"half")
	r.want(lines(0, 500) + "half")
	r.write("in/a", lines(0, 500)+"half") // touched
	r.want("")
	grown := lines(0, 500) + "half done\n" + lines(500, 600)
	r.write("in/a", grown)
	r.want(" done\n" + lines(500, 600))
	r.write("again", grown)
	r.move("again", "in/a")
	r.want("")
	r.move("in/a", "in/b")
	r.write("in/a", "new\n")
	r.want("new")
	r.remove("in/b")
	r.write("in/c.gz", gzipped(grown+"more\n"))
	r.want("more")
	r.write("in/a", "new\nshort and grown\n")
	r.move("in/a", "in/d")
	r.want("short and grown")
	r.write("in/twin", grown)
	r.want(grown)
	r.wantCalm()

	edited := strings.Replace(grown, "000499", "edited", 1)
	r.write("in/twin", edited)
	r.want(edited)
	r.says("in/twin has other text")
}

func TestResumesAtAnyBatch(t *testing.T) {
	r := newRig(t, "in")
	text := "#Fields: a b\n" + lines(0, 9000) + "#Fields: c\n" + lines(9000, 14_000)
	r.write("in/a.gz", gzipped(text))
	headers := map[string]int{"": 0}
	r.onEmit = func(b *event.Batch) { headers[b.Header] += b.Len(); r.stop() }
	for range 3 {
		r.once()
	}
	r.onEmit = func(b *event.Batch) { headers[b.Header] += b.Len() }
	r.want(text)
	if want := map[string]int{"#Fields: a b": 9001, "#Fields: c": 5001, "": 0}; !reflect.DeepEqual(headers, want) {
		t.Errorf("events by header: %v", headers)
	}

	for key, m := range r.marks { // as a memory channel does
		m.Offset = int64(strings.Index(text, "line 013990"))
		r.marks[key] = m
	}
	r.write("in/a.gz", gzipped(text+"more\n"))
	r.want(lines(13_990, 14_000) + "more")
}

func TestBadFilesAreNamedAndLeft(t *testing.T) {
	r := newRig(t, "in")
	r.config.WhenDone = "delete"
	whole := gzipped(lines(0, 5000))
	var archive strings.Builder
	r.must(tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "a.log"}))
	r.write("in/cut.gz", whole[:len(whole)/2])
	refused := map[string][2]string{
		"a": {"PAR1\x15\n", "its format is Parquet"}, "b": {"ORC\nORC\x10", "its format is ORC"}, "c": {"Obj\x01\n", "its format is Avro"},
		"d": {"SEQ\x06\n", "its format is SequenceFile"}, "e.gz": {gzipped("Obj\x01\n"), "its format is Avro"},
		"f.gz": {"plain\n", "it does not start as a .gz file does"}, "g": {"PK\x03\x04\n", "it is an xz, zip"},
		"h.tgz": {gzipped(archive.String()), "it is a tar archive"}, "i.gz": {whole[:5], "the archive ends early"},
	}
	for name, file := range refused {
		r.write("in/"+name, file[0])
	}
	r.write("in/sound", "sound\n")
	r.write("in/empty.gz", "")
	r.once()
	n := len(r.got) - 1
	r.want(lines(0, n) + "sound")
	if r.says("in/cut.gz: it is damaged after", "the archive ends early"); n < 2000 {
		t.Errorf("only %d lines before the damage", n)
	}
	for name, file := range refused {
		r.says("in/" + name + ": " + file[1])
	}
	r.wantLeft("in", "a", "b", "c", "cut.gz", "d", "e.gz", "f.gz", "g", "h.tgz", "i.gz")
	r.write("in/cut.gz", whole)
	r.want(lines(n, 5000))

	r.write("in/sum.gz", gzipped("wrong sum\n")[:len(gzipped("wrong sum\n"))-8]+"12345678")
	r.want("wrong sum")
	r.says("in/sum.gz: it is damaged", "checksum")
	r.remove("in/sum.gz")
	if r.want(""); r.board.Counts()[component.CountLost] > 0 {
		t.Error("taking a damaged file away counts as a loss")
	}
}

func TestRename(t *testing.T) {
	r := newRig(t, "in")
	r.config.WhenDone = rename
	for _, text := range []string{"one", "two", "two"} {
		r.write("in/a", text)
		r.want(text)
		r.wantCalm()
	}
	if done, _ := filepath.Glob(r.path("in/a*.COMPLETED")); len(done) != 3 || len(r.marks) > 0 {
		t.Errorf("%q are left, and %d marks", done, len(r.marks))
	}
}

func TestDeleteWaitsForTheChannel(t *testing.T) {
	r := newRig(t, "in")
	r.config.WhenDone = "delete"
	r.write("in/a", "a\n")
	r.write("in/b", "b\n")
	r.must(os.Link(r.path("in/a"), r.path("in/hard")))
	r.must(os.Symlink("a", r.path("in/0soft")))
	failed := errors.New("no sync")
	r.onSync = func() error { return failed }
	if err := r.run(true); !errors.Is(err, failed) {
		t.Errorf("the run gives %v", err)
	}
	r.wantLeft("in", "0soft", "a", "b", "hard")

	r.onSync = func() error { r.write("in/b", "b\nlate\n"); r.onSync = nil; return nil }
	r.want("a\nb")
	r.remove("in/0soft") // which may have lost its target first
	r.wantLeft("in", "b")
	r.want("late")
	r.wantLeft("in")
}

func TestUnfinishedFilesWait(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells of writers")
	}
	r := newRig(t, "in")
	r.config.WhenDone, r.config.MinAge.Duration = "delete", 50*time.Millisecond
	r.write("in/open", "open\n")
	writer, err := os.OpenFile(r.path("in/open"), os.O_WRONLY, 0)
	r.must(err)
	r.clock = time.Now().Add(time.Hour)
	r.write("in/ahead", "ahead\n")
	r.want("ahead")
	r.says("in/open is not read yet")
	r.must(writer.Close())
	r.want("open")

	r.config.MinAge.Duration = 10 * time.Minute
	r.write("in/young", "young\n")
	r.clock = time.Now().Add(-time.Hour)
	r.write("in/old", "old\n")
	r.onEmit = func(b *event.Batch) {
		if b.Mark.Retired {
			r.stop()
		}
	}
	r.want("old")
}

func TestAWriterThatCannotBeSeenMayPause(t *testing.T) {
	r := newRig(t, "in")
	r.config.WhenDone, r.writersOf = "delete", func(string) inuse.State { return inuse.Unknown }
	r.clock = time.Now().Add(-3 * time.Second)
	r.write("in/cut", "one\nhal")
	r.write("in/whole", "whole\n")
	r.clock = time.Now().Add(-time.Hour)
	r.write("in/old", "old with no end")
	r.onEmit = func(b *event.Batch) {
		if b.Mark.Retired { // the old one, at the end of the first round
			r.stop()
		}
	}
	r.must(r.run(false))
	r.wantLeft("in", "cut", "whole")
	r.says("it cannot be seen whether files are still being written")

	r.onEmit = nil
	r.write("in/cut", "one\nhalf\n")
	r.want("old with no end\nwhole\none\nhalf")
	r.wantLeft("in")
}

func TestForgetting(t *testing.T) {
	r := newRig(t, "in")
	r.limits = limits{streams: 2}
	for _, name := range []string{"a", "b", "c"} {
		r.write("in/"+name, name)
	}
	r.want("a\nb")
	r.says("2 files are remembered, which is the limit")

	r.move("in", "away")
	r.must(os.Symlink("in", r.path("in"))) // it cannot be listed
	r.want("")
	r.want("")
	r.says("cannot look for")
	r.remove("in")
	r.move("away", "in")
	r.remove("in/a")
	for range 2 { // one finds it gone, and the next retires it
		r.want("")
	}
	r.want("c")
}

func TestLossIsReported(t *testing.T) {
	r := newRig(t, "in")
	r.write("in/a", lines(0, 10_000))
	r.onEmit = func(*event.Batch) { r.stop() }
	r.once()
	r.remove("in/a")
	r.onEmit = nil
	if r.once(); r.board.Counts()[component.CountLost] != int64(len(lines(len(r.got), 10_000))) {
		t.Errorf("after %d lines: %v", len(r.got), r.board.Counts())
	}
}

func FuzzPartitions(f *testing.F) {
	f.Add("/in/dt=2026-01-01/at=10%3A00 100%/body=x", "a/b=%")
	f.Fuzz(func(t *testing.T, dir, value string) {
		found, _ := partitionsOf(dir)
		for _, p := range found {
			if p.key == "" || p.key == event.BodyField || len(found) > maxPartitions {
				t.Fatalf("%q gives %q", dir, found)
			}
		}
		if found, _ := partitionsOf("/k=" + url.PathEscape(value)); !slices.Equal(found, []partition{{"k", value}}) {
			t.Errorf("%q came back as %q", value, found)
		}
	})
}

func FuzzState(f *testing.F) {
	var m event.Mark
	(&stream{identity: identity{1, 2, 3, 4}, head: 5, end: 6, hash: 7, ended: true, goneAt: 8}).mark(&m)
	f.Add(m.State)
	f.Fuzz(func(t *testing.T, state []byte) {
		s, err := decodeStream(event.Mark{State: state})
		if err != nil {
			return
		}
		var m event.Mark
		s.mark(&m)
		if again, err := decodeStream(m); err != nil || *again != *s {
			t.Fatalf("%+v became %+v, %v", s, again, err)
		}
	})
}

func TestFilesThatHaveBeenReadAreNotKeptFromAListing(t *testing.T) {
	r := newRig(t, "in")
	for n := range 5 * width { // more folders than are listed at once
		r.write(fmt.Sprintf("in/%03d/a", n), lines(n, n+1))
	}
	r.must(os.Link(r.path("in/000/a"), r.path("in/001/link")))
	r.want(lines(0, 5*width))
	r.write("in/new", "new\n")

	s, err := New(r.config, component.Env{ConfigDir: r.dir, Status: r.board, Schema: &event.Schema{}})
	r.must(err)
	run, err := newRun(t.Context(), s.(*source), component.Intake{Marks: slices.Collect(maps.Values(r.marks)), Ours: func(string) bool { return false }})
	r.must(err)
	run.round++
	if files, blind := run.listPlaces(); blind || len(files) != 1 || files[0].url != r.path("in/new") || len(run.orphans) > 0 {
		t.Errorf("%d files, %d orphans, blind: %t", len(files), len(run.orphans), blind)
	}
}
