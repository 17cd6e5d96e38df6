package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weblog-agent/internal/samplelog"
)

// A fast program with wrong output must not get into the table.
func TestCheck(t *testing.T) {
	log := samplelog.Options{Lines: 2, Start: samplelog.Sample.Start, Span: 3 * time.Hour}
	first, second := log.Line(0)+"\n", log.Line(1)+"\n"
	const nine, ten = "dt=2026-03-14/hour=09/", "dt=2026-03-14/hour=10/"
	type files map[string]string

	for _, c := range []struct {
		name  string
		load  load
		files files
		want  string
	}{
		{"any order", load{}, files{"a.log": second, "b.log": first}, ""},
		{"hourly", load{hourly: true}, files{nine + "a.log": first, ten + "a.log": second}, ""},
		{"wrong hour", load{hourly: true}, files{nine + "a.log": first + second}, "line 1 is in folder"},
		{"lost", load{}, files{"a.log": first}, "line 1 is missing"},
		{"twice", load{}, files{"a.log": first + second, "b.log": first}, "line 0 is repeated"},
		{"altered", load{}, files{"a.log": first + second[1:]}, "line 1 is changed"},
		{"foreign", load{}, files{"a.log": first + second + log.Line(2) + "\n"}, "not from the input"},
		{"cut short", load{}, files{"a.log": first + log.Line(1)}, "unfinished row"},
		{"unpublished", load{}, files{".a.log": first + second}, "not a finished file"},
		{"unparsed", load{json: true}, files{"a.json": `{"url":"req-0"}` + "\n"}, "line 0 is changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range c.files {
				path := filepath.Join(dir, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			err := trial{load: c.load, log: log, out: localStore(dir)}.check(t.Context(), new(bench).weblogAgent())
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestCheckSummary(t *testing.T) {
	for summary, right := range map[string]bool{
		"sink out: delivered 1,000 events":                     true,
		"sink out: delivered 999 events":                       false,
		"sink out: delivered 11,000 events":                    false,
		"sink out: delivered 1,000 events\n  did not parse: 1": false,
	} {
		run := trial{null: true, log: samplelog.Options{Lines: 1000}, dir: t.TempDir()}
		if err := os.WriteFile(filepath.Join(run.dir, agentLog), []byte(summary), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := run.checkSummary(); (err == nil) != right {
			t.Errorf("%q gives %v", summary, err)
		}
	}
}

func TestCheckCommand(t *testing.T) {
	c := command{says: "N events", each: "req-"}
	for said, right := range map[string]bool{
		strings.Repeat("req-", 1000) + " 1,000 events": true,
		strings.Repeat("req-", 999) + " 1,000 events":  false,
		strings.Repeat("req-", 1000) + " 999 events":   false,
	} {
		if err := c.check([]byte(said), 1000); (err == nil) != right {
			t.Errorf("%d bytes that end in %q give %.60v", len(said), said[len(said)-16:], err)
		}
	}
}
