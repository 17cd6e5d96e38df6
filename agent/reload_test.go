package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"weak"

	"go.uber.org/goleak"

	"weblog-agent/conf"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/disk/disktest"
	"weblog-agent/internal/journal"
)

func fileSink(name string, settings ...string) string {
	return fmt.Sprintf("sink \"file\" %q {\npath = \"/%[1]s\"\n%s\n}\n", name, strings.Join(settings, "\n"))
}

// reloadTo wants a reload to succeed, and to say what it did.
func (r *rig) reloadTo(a *Agent, config, did string) {
	r.Helper()
	r.configure(config)
	got, err := a.Reload(r.Context())
	if r.must(err); !strings.HasSuffix(got.String(), did) || got.Warnings != nil {
		r.Fatalf("%s; warnings: %q; want: %s", got, got.Warnings, did)
	}
}

// refuse wants a reload to fail, and to leave the very same components in force.
func (r *rig) refuse(a *Agent, config string, phrases ...string) {
	r.Helper()
	before := a.now()
	r.configure(config)
	_, err := a.Reload(r.Context())
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			r.Fatalf("got %v, want %q", err, phrase)
		}
	}
	if c := a.Report().Config; a.now() != before || c.LastError == "" || c.Version != before.config.Version {
		r.Fatalf("after a refusal: %+v", c)
	}
}

func (r *rig) awaitTaken(a *Agent) {
	r.Helper()
	r.await("every line", func() bool { return a.Report().Sources[0].Counts[CountEvents] == int64(r.lines) })
	r.await("the fsync", func() bool { return a.now().intakes[0].journal.End().Events == int64(r.lines) })
}

func openDescriptors() int {
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
}

// It runs alone, as it counts what the process has.
func TestHundredReloadsLeaveNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	const listener = `source "netcat" "apps" { listen = "127.0.0.1:0" }` + "\n"
	steady := fileSink("steady", `from = ["web"]`)
	base := tailWeb + steady + fileSink("out")
	configs := []string{
		base + fileSink("extra"),
		tailWeb + steady + fileSink("out", "roll_count = 70") + listener,
		base + "sink {",
		strings.Replace(base, "paths", "start_at = \"beginning\"\nexclude = [\"x\"]\npaths", 1),
		base + `channel "memory" "default" { capacity = "2MiB" }` + "\n" + listener + fileSink("extra"),
		base + `channel "memory" "default" { capacity = "1MiB" }`,
		tailWeb + steady + fileSink("renamed"),
		base + listener,
		base + `channel "file" "default" { capacity = "1MiB" }`,
		base,
	}
	r := newRig(t, base)
	r.addLines(10)
	a, stop := r.start()
	r.awaitTaken(a)
	goroutines, descriptors := runtime.NumGoroutine(), openDescriptors()
	inForce := map[weak.Pointer[conf.Config]]bool{}
	for i := range 100 {
		inForce[weak.Make(a.now().config)] = true
		r.addLines(50)
		r.configure(configs[i%len(configs)])
		if _, err := a.Reload(t.Context()); (err != nil) != (i%10 == 2 || i%10 == 6) {
			t.Fatalf("reload %d: %v", i, err)
		}
	}
	r.await("every line", func() bool { return a.Report().Sinks[0].Total.In == int64(r.lines) })
	// A few come and go; one left by each round of the configs would make ten.
	r.await("no more goroutines and descriptors", func() bool { return runtime.NumGoroutine() < goroutines+5 && openDescriptors() < descriptors+5 })
	runtime.GC()
	if maps.DeleteFunc(inForce, func(c weak.Pointer[conf.Config], _ bool) bool { return c.Value() == nil }); len(inForce) >= 5 {
		t.Errorf("%d configs are still in memory, with their components", len(inForce))
	}
	stop()
	r.wantAllOnce("/steady", "/out")
	if seen, hidden := r.visible("/extra"); len(seen) == 0 || hidden > 0 { // visible refuses repeats
		t.Errorf("the sink that came and went has %d lines and %d hidden files", len(seen), hidden)
	}
	if got := a.Report(); got.Config.Done != 80 || got.Config.Refused != 20 || got.Sinks[1].Run.Delivered != int64(r.lines) {
		t.Errorf("the report has %+v, and %+v for the sink that changed", got.Config, got.Sinks[1].Run)
	}
}

func TestUnchangedComponentsGoOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	_, a, stop := r.collect(fileSink("out"))
	source := `source "avro" "in" { listen = "127.0.0.1:0" }` + "\n"
	r.reloadTo(a, tailWeb+source+fileSink("out"), "added source web; changed sink out") // which now sees more fields
	r.addLines(100)
	r.await("an open file", func() bool { return a.Report().Sinks[0].OpenFiles == 1 && a.Report().Sinks[0].Total.In == 100 })
	before := a.now()

	r.reloadTo(a, "# moved\n"+fileSink("out", `format = "text"`, `channel = "default"`)+tailWeb+source, "no component has changed")
	r.reloadTo(a, tailWeb+source+fileSink("out")+fileSink("more")+`channel "file" "default" { capacity = "3MiB" }`, "added sink more; changed channel default")
	if p := a.now(); p.deliveries[0] != before.deliveries[0] || p.intakes[1] != before.intakes[1] || a.Report().Channels[0].Capacity != 3<<20 {
		t.Errorf("a component was replaced, or the capacity is not: %+v", a.Report().Channels)
	}
	if seen, _ := r.visible("/out"); len(seen) > 0 || len(listening.FindAllString(r.log.String(), -1)) != 1 {
		t.Errorf("%d lines were published early, or the source listened again", len(seen))
	}
	stop()
	r.wantAllOnce("/out")
}

func TestQueuedEventsSurviveAndALargerCapacityMakesRoom(t *testing.T) {
	t.Parallel()
	channel := func(kind, capacity string) string {
		return tailWeb + fileSink("out") + fmt.Sprintf("channel %q \"c\" { capacity = %q }", kind, capacity)
	}
	r := newRig(t, channel("memory", "1MiB"))
	r.addLines(8000)
	a := r.load(false)
	r.must(a.Open())
	r.failOn("/data/sinks", syscall.EIO)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = a.Run(ctx, t.Context()) })
	defer running.Wait()
	defer cancel()
	r.await("a full channel", func() bool { return a.now().channels[0].journal.Pressure() == journal.AtCapacity })
	r.reloadTo(a, channel("memory", "64MiB"), "changed channel c")
	r.awaitTaken(a)

	r.must(os.Remove(r.dir + "/access.log")) // now only the channel has them
	r.fs.SetFault(nil)
	r.reloadTo(a, channel("file", "64MiB"), "changed channel c; restarted source web, sink out")
	r.await("the delivery", func() bool { return a.now().deliveries[0].report().cursor.Events == 8000 })
	cancel()
	running.Wait()
	r.wantAllOnce("/out")
}

func TestWhatLeavesAndReturnsRepeatsNothing(t *testing.T) {
	t.Parallel()
	const other = `source "netcat" "apps" { listen = "127.0.0.1:0" }` + "\n"
	all := tailWeb + other + fileSink("kept") + fileSink("out")
	r := newRig(t, all)
	r.addLines(100)
	a, stop := r.start()
	r.awaitTaken(a)
	r.reloadTo(a, other+fileSink("kept"), "changed sink kept; removed source web, sink out")
	if seen, _ := r.visible("/out"); len(seen) != 100 {
		t.Errorf("the sink left with %d of 100 lines published", len(seen))
	}
	r.addLines(100)
	stop()
	a, stop = r.start()
	r.reloadTo(a, all, "added source web, sink out; changed sink kept")
	r.await("the rest", func() bool { return a.Report().Sinks[1].Total.In == 200 })
	stop()
	r.wantAllOnce("/kept", "/out")
}

func TestBadConfigsLeaveTheOldInForce(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	const brief = "shutdown_timeout = \"300ms\"\n" + tailWeb
	r := newRig(t, brief+fileSink("kept")+fileSink("out"))
	r.must(err)
	defer taken.Close() //nolint:errcheck // nothing connects
	r.addLines(100)
	a, stop := r.start()
	r.awaitTaken(a)
	r.failOn("/out", syscall.EACCES)
	kept := brief + fileSink("kept")

	r.refuse(a, kept+"sink \"file\" {", "agent.hcl:12:")
	r.refuse(a, kept+fileSink("out")+fmt.Sprintf("source \"http\" \"h\" { listen = %q }", taken.Addr()), `agent.hcl:16: source "h" cannot listen`, "in use")
	r.refuse(a, kept+fileSink("out")+`source "stdin" "in" {}`, "agent.hcl:16:", "restart")
	r.refuse(a, kept+`sink "null" "out" {}`, "agent.hcl:12:", "state forget")
	r.refuse(a, kept+fileSink("new"), "agent.hcl:12:", "state rename -f "+r.dir+"/agent.hcl sink out new")
	r.refuse(a, kept, "100 undelivered events", "state forget")
	r.must(os.WriteFile(r.dir+"/agent.hcl", []byte("\ndata_dir = \"/other\"\n"+kept+fileSink("out")), 0o600))
	if _, err := a.Reload(t.Context()); err == nil || !strings.Contains(err.Error(), "agent.hcl:2: data_dir cannot change") {
		t.Errorf("with another data_dir: %v", err)
	}

	r.fs.SetFault(nil)
	stop()
	r.configure(tailWeb + fileSink("kept") + fileSink("out"))
	r.finish()
	r.wantAllOnce("/kept", "/out")
}

func TestASinkCannotReturnToADamagedCheckpoint(t *testing.T) {
	t.Parallel()
	both := tailWeb + fileSink("kept") + fileSink("out")
	r := newRig(t, both)
	a, _ := r.start()
	r.reloadTo(a, tailWeb+fileSink("kept"), "removed sink out")
	r.must(disk.WriteFile(r.fs, "/data/sinks/out-4/checkpoint", strings.NewReader("?")))
	r.refuse(a, both, "checkpoint is damaged", "state forget")
	r.reloadTo(a, tailWeb+fileSink("kept"), "no component has changed")
}

func TestADiskThatFillsDuringAReloadEndsNothing(t *testing.T) {
	t.Parallel()
	for _, full := range []string{"/data/manifest", "/data/channels/second", "/data/sinks/new", "/data/sinks/new-6/checkpoint"} {
		r := newRig(t, tailWeb+fileSink("out"))
		r.addLines(100)
		a, stop := r.start()
		r.awaitTaken(a)
		r.await("the ballast", func() bool { return r.has(a.ballast.file()) })
		dropped := false
		r.fs.SetFault(func(op disktest.Op, name string) error {
			dropped = dropped || op == disktest.Remove && name == a.ballast.file()
			if !dropped && strings.HasPrefix(name, full) {
				return syscall.ENOSPC
			}
			return nil
		})
		r.configure(strings.Replace(tailWeb, "paths", "channel = \"default\"\npaths", 1) + fileSink("out", `channel = "default"`) + `
channel "file" "default" {}
channel "file" "second" {}
source "netcat" "apps" {
  listen  = "127.0.0.1:0"
  channel = "second"
}
` + fileSink("new", `channel = "second"`))
		_, err := a.Reload(t.Context())
		r.must(err)
		stop()
		if r.wantAllOnce("/out"); !dropped {
			t.Errorf("%s never met the full disk", full)
		}
	}
}

func (r *rig) has(path string) bool {
	_, err := r.fs.Size(path)
	return err == nil
}

func TestADiskThatFailsDuringAReloadEndsTheAgentAndLosesNothing(t *testing.T) {
	t.Parallel()
	config := tailWeb + `channel "memory" "c" {}` + "\n"
	r := newRig(t, config+fileSink("out"))
	r.addLines(100)
	a := r.load(false)
	r.must(a.Open())
	ended := make(chan error, 1)
	go func() { ended <- a.Run(t.Context(), t.Context()) }()
	r.awaitTaken(a)
	r.failOn("/data/sinks/new", syscall.EIO)
	r.configure(config + fileSink("out", "roll_count = 70") + fileSink("new"))
	_, refusal := a.Reload(t.Context())
	if err := <-ended; !errors.Is(err, syscall.EIO) || !strings.Contains(fmt.Sprint(refusal), "the agent ends") {
		t.Fatalf("the reload gave %v, and the run %v", refusal, err)
	}
	r.fs.SetFault(nil)
	r.addLines(100)
	r.finish()
	r.wantAllOnce("/out")
}
