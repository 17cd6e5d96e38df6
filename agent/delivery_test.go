package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/disk/disktest"
	"weblog-agent/internal/journal"
)

const outSink = `sink "file" "out" { path = "/out" }` + "\n"

func (r *rig) segments() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.fs.Files("/data/channels"))), func(name string) bool { return !journal.IsSegment(name) })
}

// queue takes all lines into the channel, and stops cleanly with the sink unable to take any.
func (r *rig) queue(sinkDir string) {
	r.failOn("/data/sinks/"+sinkDir+"/spool/", syscall.EIO)
	a, stop := r.start()
	r.await("all lines queued", func() bool { return a.Report().Sinks[0].Total.In == int64(r.lines) })
	stop()
	r.fs.SetFault(nil)
}

func TestFromAndSinkInterceptors(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
source "tail" "web" { paths = ["access.log"] }
source "tail" "app" { paths = ["app.log"] }
sink "file" "web" {
  from = ["web"]
  path = "/web/%Y/{method}"
  interceptor "access_log" {}
}
sink "null" "all" {}`)
	r.addLines(100)
	r.addText("app.log", "one\ntwo\n")
	report := r.finish()
	r.wantAllOnce("/web/2026")
	r.wantCounts(report.Sinks[0].Total, Counts{In: 102, Delivered: 100, Filtered: 2})
	r.wantCounts(report.Sinks[1].Total, Counts{In: 102, Delivered: 102})
}

func TestStopKeepsQueuedEventsInEitherChannel(t *testing.T) {
	for _, kind := range []string{"file", "memory"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, tailWeb+outSink+fmt.Sprintf(`channel %q "c" {}`, kind))
			r.addLines(5000)
			r.queue("out-3")
			r.must(os.Truncate(filepath.Join(r.dir, "access.log"), 0))
			r.fs = r.fs.PowerCut(nil)
			r.wantCounts(r.finish().Sinks[0].Total, Counts{In: 5000, Delivered: 5000})
			r.wantAllOnce("/out")
		})
	}
}

// After a crash the source reads again for the slower sink, in other batches, and the quicker one skips what it had.
func TestMemoryChannelReplaysForTheSlowerSinkOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+`channel "memory" "c" {}
sink "file" "slow" { path = "/slow" }
sink "file" "quick" {
  path = "/quick"
  roll_count = 100
}`)
	r.failOn("/data/sinks/slow-3/spool/", syscall.EIO)
	r.addLines(300)
	a, stop := r.start()
	r.await("the quick sink's files", func() bool { return a.Report().Sinks[1].Total.Delivered == 300 })
	r.fs = r.fs.Kill()
	stop()
	r.addLines(4000)
	r.finish()
	r.wantAllOnce("/slow", "/quick")
}

func TestCutSegmentRepeatsNothingThatWasDelivered(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+`sink "file" "out" {
  path = "/out"
  roll_count = 1000
}`)
	r.addLines(5000)
	a, stop := r.start()
	r.await("delivery", func() bool { return a.Report().Sinks[0].Total.Delivered == 5000 })
	r.fs = r.fs.Kill()
	stop()
	name := r.segments()[0]
	r.must(disk.Cut(r.fs, name, int64(len(r.fs.Files(name)[name])*2/3)))
	r.addLines(10)
	r.wantCounts(r.finish().Sinks[0].Total, Counts{In: 5010, Delivered: 5010})
	r.wantAllOnce("/out")
}

func TestDamageIsSetAsideAndCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+outSink+`channel "file" "c" { capacity = "16MiB" }`)
	r.addLines(10_000)
	r.queue("out-3")
	r.must(disk.Use(r.fs, r.segments()[0], os.O_WRONLY, func(f disk.File) error {
		_, err := f.WriteAt([]byte{0xff}, 5000)
		return err
	}))
	report, err := r.once()
	r.must(err)
	seen, _ := r.visible("/out")
	lost := int64(r.lines - len(seen))
	r.wantCounts(report.Sinks[0].Total, Counts{In: 10_000, Delivered: 10_000 - lost, Lost: map[string]int64{LostDamaged: lost}})
	if lost > 2500 || report.Complete() || len(r.fs.Files("/data/channels/c-1/damaged")) != 1 {
		t.Errorf("lost %d, complete %v", lost, report.Complete())
	}
}

func TestWhenFull(t *testing.T) {
	for _, mode := range []string{"block", "skip"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, tailWeb+outSink+fmt.Sprintf(`channel "file" "c" { capacity = "2MiB" }
sink "file" "down" {
  path = "/down"
  when_full = %q
}`, mode))
			r.addLines(20_000)
			r.failOn("/data/sinks/down-4/spool/", syscall.EIO)
			a, stop := r.start()
			if mode == "block" {
				r.await("a full channel", func() bool { return strings.Contains(r.log.String(), "holds its capacity of 2.0 MiB") })
				if in := a.Report().Sinks[0].Total.In; in > 7000 {
					t.Errorf("the channel took %d events", in)
				}
			} else {
				r.await("the healthy sink", func() bool { return a.now().deliveries[0].journal.End().Events == 20_000 })
			}
			r.fs.SetFault(nil)
			r.await("all lines", func() bool { return a.Report().Sinks[1].Total.In == 20_000 })
			stop()
			r.wantAllOnce("/out")
			want := Counts{In: 20_000, Delivered: 20_000}
			if seen, _ := r.visible("/down"); mode == "skip" {
				want.Delivered, want.Lost = int64(len(seen)), map[string]int64{LostSkipped: int64(20_000 - len(seen))}
			}
			r.wantCounts(a.Report().Sinks[1].Total, want)
		})
	}
}

// The channel fills a small disk while the sink is down, and something else takes the last byte.
func TestFullDiskDrainsWithoutARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+`sink "file" "out" {
  path = "/out"
  compression = "gzip"
}`)
	r.fs = disktest.New(48 << 20)
	r.addLines(120_000)
	r.failOn("/out", syscall.EACCES)
	a, stop := r.start()
	r.await("a full disk", func() bool {
		r.addLines(1) // all the others may have fitted, if the channel packed them
		return strings.Contains(r.log.String(), "is free on the disk of /data/channels")
	})
	free, err := r.fs.Free("/")
	r.must(err)
	r.must(disk.Use(r.fs, "/hog", os.O_CREATE, func(f disk.File) error { return f.Allocate(free) }))
	r.fs.SetFault(nil)
	r.await("all lines", func() bool { return a.Report().Sinks[0].Total.In == int64(r.lines) })
	stop()
	r.finish()
	r.wantAllOnce("/out")
}

func TestDeadLettersHoldTheEventOnceAndItsReason(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+`sink "file" "out" { path = "/out/{user}" }`)
	long := `192.0.2.1 - ` + strings.Repeat("u", 300) + ` [01/Mar/2026:00:00:00 +0000] "GET /` + "\xff" + ` HTTP/1.1" 200 1`
	r.addLines(5)
	r.addText("access.log", long+"\n")
	r.addLines(5)
	saves := 0
	r.fs.SetFault(func(op disktest.Op, name string) error { // after the letter is written, before it is checkpointed
		if op == disktest.Sync && strings.HasSuffix(name, "dead-letters.json") {
			saves++
		} else if saves == 1 && op == disktest.Rename {
			return disktest.ErrCrashed
		}
		return nil
	})
	_, _ = r.once()
	r.fs = r.fs.Kill()
	report, err := r.once()
	r.must(err)
	r.wantAllOnce("/out")
	r.wantCounts(report.Sinks[0].Total, Counts{In: 11, Delivered: 10, DeadLetters: 1})

	const path = "/data/sinks/out-3/dead-letters.json"
	var letter struct {
		Reason string
		Event  struct {
			Status int
			Body   []byte `json:"body_base64"`
		}
	}
	r.must(json.Unmarshal(r.fs.Files(path)[path], &letter)) // fails on a second letter
	if saves != 1 || report.Complete() || !strings.Contains(letter.Reason, "300 bytes long") || letter.Event.Status != 200 || !bytes.Equal(letter.Event.Body, []byte(long)) {
		t.Errorf("%d saves, letter %+v", saves, letter)
	}
}

func TestNewSinkStartsAtTheOldestEventHeld(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+outSink)
	r.addLines(100)
	r.finish()
	r.addLines(50)
	r.queue("out-3")
	r.configure(tailWeb + outSink + `sink "null" "new" {}`)
	r.wantCounts(r.finish().Sinks[1].Total, Counts{In: 50, Delivered: 50})
	if !strings.Contains(r.log.String(), "50 events back") {
		t.Error("it did not say so")
	}
}

func TestChannelKindCanChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for _, kind := range []string{"file", "memory", "file", "memory"} {
		r.configure(tailWeb + outSink + fmt.Sprintf(`channel %q "c" {}`, kind))
		r.addLines(100)
		r.queue("out-3")
	}
	r.finish()
	r.wantAllOnce("/out")
}

func TestDamagedCheckpointIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+outSink)
	r.addLines(10)
	r.finish()
	const path = "/data/sinks/out-3/checkpoint"
	r.must(disk.WriteFile(r.fs, path, bytes.NewReader(bytes.Replace(r.fs.Files(path)[path], []byte(`"in":10`), []byte(`"in":11`), 1))))
	if _, err := r.once(); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("got %v", err)
	}
}
