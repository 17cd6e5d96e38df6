package agent

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// tally is the answer for a group, worked out from the generator's requests and not from their lines.
type tally struct{ Count, Sum int64 }

func (r *rig) wantedByHourAndStatus(atLeast int64) map[string]tally {
	want := map[string]tally{}
	for n := range r.lines {
		request := traffic.Request(n)
		key := fmt.Sprintf("%s|%d", request.Time.UTC().Truncate(time.Hour).Format(time.RFC3339), request.Status)
		want[key] = tally{want[key].Count + 1, want[key].Sum + int64(request.Bytes)}
	}
	maps.DeleteFunc(want, func(_ string, t tally) bool { return t.Count < atLeast })
	return want
}

// summed adds up the rows in finished files.
func (r *rig) summed(dir string) map[string]tally {
	got := map[string]tally{}
	for path, content := range r.fs.Files(dir) {
		for line := range bytes.Lines(content) {
			var row struct {
				Start  string `json:"window_start"`
				Status int
				tally
			}
			r.must(json.Unmarshal(line, &row))
			if hour := filepath.Base(filepath.Dir(path)); hour != row.Start[11:13] {
				r.Errorf("%s has %s", path, line)
			}
			key := fmt.Sprintf("%s|%d", row.Start, row.Status)
			got[key] = tally{got[key].Count + row.Count, got[key].Sum + row.Sum}
		}
	}
	return got
}

const byHourAndStatus = "group_by = [\"status\"]\nwindow = \"1h\"\nsum = [\"bytes as sum\"]\n"

func TestCountsSurvivePowerCuts(t *testing.T) {
	for seed, kind := range []string{"file", "memory"} {
		t.Run(kind, func(t *testing.T) {
			k := newKafkaRig(t, tailWeb+fmt.Sprintf(`channel %q "c" { capacity = "1MiB" }
sink "file" "all" {
  path = "/all/%%H"
  %[2]s
}
sink "file" "busy" {
  path   = "/busy/%%H"
  having = "count > 100"
  chart  = "bar"
  %[2]s
}
sink "kafka" "k" {
  topic  = "out"
  format = "long"
  %[2]s
}`, kind, byHourAndStatus))
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for crash := range 15 {
				k.addLines(1 + random.IntN(700))
				k.fs.SetFault(crashAfter(1+random.IntN(200), rand.New(rand.NewPCG(uint64(seed), uint64(crash)))))
				_, _ = k.once()
				k.fs = k.fs.PowerCut(random)
			}
			for _, s := range k.finish().Sinks {
				k.wantCounts(s.Total, Counts{In: int64(k.lines), Delivered: int64(k.lines)})
			}
			want := k.wantedByHourAndStatus(0)
			if got := k.summed("/all"); !maps.Equal(got, want) {
				t.Errorf("files add up to\n%v\nwant\n%v", got, want)
			}
			if got, want := k.summed("/busy"), k.wantedByHourAndStatus(101); !maps.Equal(got, want) || len(want) == 0 {
				t.Errorf("with having, files add up to\n%v\nwant\n%v", got, want)
			}
			last := k.lastLongs()
			for key, w := range want {
				if last[key] != w.Sum {
					t.Errorf("Kafka's last for %s is %d, want %d", key, last[key], w.Sum)
				}
			}
			charts, err := k.load(false).Charts()
			if k.must(err); len(charts) != 1 || *charts[0].Total[0] != float64(k.lines) || *charts[0].Rows[0].Labels[0] != "200" {
				t.Errorf("charts: %+v", charts)
			}
		})
	}
}

func (k *kafkaRig) lastLongs() map[string]int64 {
	last := map[string]int64{}
	for _, r := range k.committed("out") {
		if r.Value != nil {
			last[string(r.Key)] = int64(binary.BigEndian.Uint64(r.Value))
		}
	}
	return last
}

func TestTotalsStopWhereOthersHaveRead(t *testing.T) {
	k := newKafkaRig(t, kafkaIn+`
sink "kafka" "totals" {
  topic    = "out"
  format   = "long"
  group_by = []
}
sink "file" "shares" {
  path     = "/shares"
  group_by = []
}`)
	k.produceLines(30)
	k.finish()
	first := k.fs
	k.fs = newRig(t, "").fs
	k.produceLines(6)
	for _, want := range []int64{6, 3} { // the second agent, and then the first again
		report, err := k.once()
		k.must(err)
		k.wantCounts(report.Sinks[0].Run, Counts{In: want, Lost: map[string]int64{LostPartial: want}})
		k.wantCounts(report.Sinks[1].Run, Counts{In: want, Delivered: want})
		k.fs = first
		k.produceLines(3)
	}
	if got := k.lastLongs(); !maps.Equal(got, map[string]int64{"all": 30}) || !strings.Contains(k.log.String(), "re-key") {
		t.Errorf("the totals are %v", got)
	}
}

func TestCountingSomethingElseIsRefused(t *testing.T) {
	t.Parallel()
	const sink = "sink \"null\" \"n\" { %s }"
	r := newRig(t, tailWeb+fmt.Sprintf(sink, `group_by = ["status"]`))
	r.addLines(10)
	r.finish()
	for setting, refused := range map[string]bool{`group_by = ["status as code"]`: false, `group_by = ["path"]`: true, ``: true} {
		r.configure(tailWeb + fmt.Sprintf(sink, setting))
		if err := r.load(true).CheckState(); strings.Contains(fmt.Sprint(err), "state forget") != refused {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestRowsThatCannotBeFiledAreRefused(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		`path = "/out/%Y"`:                            "path: has time escapes",
		"path = \"/out\"\nfile_prefix = \"%H\"":       "file_prefix: has time escapes",
		"path = \"/out\"\nformat = \"raw\"":           "format: raw writes only one column",
		"path = \"/out/%Y\"\nwindow = \"1h\"":         "<nil>",
		"path = \"/out/%Y\"\npath_time = \"arrival\"": "<nil>",
		`path = "/out/%[localhost]/{status}"`:         "<nil>",
	} {
		r := newRig(t, tailWeb+"sink \"file\" \"out\" {\ngroup_by = [\"status\"]\n"+settings+"\n}")
		if _, err := Load(filepath.Join(r.dir, "agent.hcl"), Options{FS: r.fs, Log: slog.New(slog.DiscardHandler)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestAChartOfOtherCountsIsNotShownAsEmpty(t *testing.T) {
	t.Parallel()
	const sink = "sink \"null\" \"n\" {\nchart = \"bar\"\ngroup_by = [%q]\n}"
	r := newRig(t, tailWeb+fmt.Sprintf(sink, "status"))
	r.addLines(10)
	r.finish()
	r.configure(tailWeb + fmt.Sprintf(sink, "path"))
	if charts, err := r.load(false).Charts(); err != nil || !charts[0].Other {
		t.Errorf("%+v, %v", charts, err)
	}
}

func TestAnotherWindowStaysOutOfAnSQLTable(t *testing.T) {
	t.Parallel()
	const sink = "sink \"sql\" \"db\" {\nurl = \"sqlite:web.db\"\ntable = \"hits\"\nwindow = %q\n}"
	const refusal = "its rows are of windows of 1h0m0s, and this sink's window is 5m0s"
	r := newRig(t, tailWeb+fmt.Sprintf(sink, "1h"))
	r.addLines(10)
	r.finish()
	r.addLines(10)
	r.configure(tailWeb + fmt.Sprintf(sink, "5m"))
	_, stop := r.start()
	r.await("the refusal", func() bool { return strings.Contains(r.log.String(), refusal) })
	stop()
	r.configure(tailWeb + fmt.Sprintf(sink, "1h"))
	run := r.finish().Sinks[0].Run
	if run.Delivered != 10 {
		t.Errorf("with the first window again: %+v", run)
	}
	r.configure(tailWeb + fmt.Sprintf(sink, "5m"))
	a := r.load(false)
	a.data.path = t.TempDir() // a probe tries the real disk
	if findings := a.Probe(hangLimit); !strings.Contains(fmt.Sprint(findings[len(findings)-1].Err), refusal) {
		t.Errorf("the probe finds %v", findings)
	}
}
