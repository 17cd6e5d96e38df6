package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"weblog-agent/test/services"
)

// A shape is an input that nothing was tuned to. It runs at its size and at ten times that,
// so that a cost which grows faster than the input shows.
type shape struct {
	name     string
	load     load
	lines    int
	perFile  int    // lines; by default all are in one file
	source   string // by default tail
	sinks    int    // by default one
	columnar string // a format in place of the load's
}

var shapes = []shape{
	{name: "20-byte lines", load: load{short: true}, lines: 500_000},
	{name: "10 KB lines", load: load{padding: longLines}, lines: 1000},
	{name: "10 KB lines to JSON", load: load{padding: longLines, json: true}, lines: 1000},
	{name: "10 KB lines to Parquet", load: load{padding: longLines, json: true}, lines: 1000, columnar: "parquet"},
	{name: "10 KB lines to ORC", load: load{padding: longLines, json: true}, lines: 1000, columnar: "orc"},
	{name: "lines in files of 5, by tail", lines: 5000, perFile: 5},
	{name: "lines in files of 5, by files", lines: 5000, perFile: 5, source: "files"},
	{name: "lines to 1 sink", lines: 3000},
	{name: "lines to 10 sinks", lines: 3000, sinks: 10},
	{name: "lines to 30 sinks", lines: 3000, sinks: 30},
	{name: "lines to 30 JSON sinks", load: load{json: true}, lines: 2000, sinks: 30},
	{name: "lines to 10 Parquet sinks", load: load{json: true}, lines: 10_000, sinks: 10, columnar: "parquet"},
}

func everyShape(ctx context.Context, b *bench, name string) error {
	for _, s := range shapes {
		var costs [2]services.Cost
		for i, lines := range []int{s.lines, 10 * s.lines} {
			t, err := b.newTrial(ctx, s.load, lines, lines/cmp.Or(s.perFile, lines))
			if err != nil {
				return err
			}
			if costs[i], err = best(ctx, name, s.program(b), t, min(b.runs, 2)); err != nil {
				return err
			}
		}
		memory := s.load.memoryTarget()
		if s.columnar != "" {
			memory = conversionMB
		}
		b.report.addGrowth(name, s.name, s.lines, costs, memory)
	}
	return nil
}

func (s shape) program(b *bench) program {
	p := b.agentWith(s.config)
	check := func(ctx context.Context, t trial) error { return t.check(ctx, b.weblogAgent()) }
	if s.columnar != "" {
		check = b.verify
	}
	p.name, p.check = s.name, func(ctx context.Context, t trial) error {
		for _, folder := range s.folders(t) {
			t.out = localStore(folder)
			if err := check(ctx, t); err != nil {
				return err
			}
		}
		return nil
	}
	return p
}

func (s shape) config(t trial) string {
	settings := append(interceptorsOf(t), list("paths", t.in))
	if s.source == "files" {
		settings = append(settings, set("min_age", "1ms")) // else the wait for the newest is timed
	}
	config := block("source", cmp.Or(s.source, "tail"), "web", settings...)
	for _, folder := range s.folders(t) {
		config += block("sink", "file", filepath.Base(folder), set("path", folder), set("format", cmp.Or(s.columnar, t.fileFormat())))
	}
	return config
}

// folders has one for each sink.
func (s shape) folders(t trial) (folders []string) {
	for i := range max(s.sinks, 1) {
		folders = append(folders, fmt.Sprintf("%s/sink%d", t.path(), i))
	}
	return folders
}
