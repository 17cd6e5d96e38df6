package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"weblog-agent/test/services"
)

// A command runs in a trial's folder.
type command struct {
	line   string
	status int    // of its exit
	says   string // with N for the subject's size
	each   string // is said as many times as that size
}

// A subject is something for commands to work on, which is made at its size and at ten times that.
type subject struct {
	name     string
	size     int
	make     func(b *bench, ctx context.Context, size int) (trial, error)
	commands []command
}

var subjects = []subject{
	{"pipelines", 30, (*bench).manyPipelines, []command{
		{line: "validate -f agent.hcl", says: "is valid"},
		{line: "try -f agent.hcl", each: "events read 5 removed 0 not parsed 0"},
		{line: "ddl -f agent.hcl", each: "CREATE EXTERNAL TABLE"},
		{line: "fmt -f agent.hcl", says: "agent.hcl"},
		{line: "import flume.properties", each: `source "tail"`},
	}},
	{"files of one line", 1000, (*bench).manyFiles, []command{
		{line: "ls ../in", says: "N files in 1 folder"},
		{line: "cat ../in", each: "req-"},
		{line: "verify ../in", says: "N events in N whole files"},
	}},
	{"events in Parquet", 20_000, (*bench).parquetFile, []command{
		{line: "cat out", each: `"client_ip":`},
		{line: "verify out", says: "N events in 1 whole file"},
	}},
	{"groups and dead letters", 5000, (*bench).muchState, []command{
		{line: "state list -f agent.hcl", says: " N "},
		{line: "status -f agent.hcl", says: " N ", status: 2}, // as no agent runs
		{line: "report -f agent.hcl -o -", says: "req-"},
		{line: "dead-letters list -f agent.hcl", says: "has N dead letters"},
		{line: "dead-letters list -f agent.hcl --json", each: `"reason":`},
	}},
}

// everyCommand runs each once, as some change what they read.
func everyCommand(ctx context.Context, b *bench, name string) error {
	const memoryTarget = 96
	for _, s := range subjects {
		costs := make([][2]services.Cost, len(s.commands))
		for i, size := range []int{s.size, 10 * s.size} {
			t, err := s.make(b, ctx, size)
			if err != nil {
				return err
			}
			for j, c := range s.commands {
				if costs[j][i], err = c.run(ctx, b, t, size); err != nil {
					return fmt.Errorf("%s: %w", c.line, err)
				}
			}
		}
		for j, c := range s.commands {
			b.report.addGrowth(name, fmt.Sprintf("`%s`, %s", strings.Replace(c.line, " -f agent.hcl", "", 1), s.name), s.size, costs[j], memoryTarget)
		}
	}
	return nil
}

func (c command) run(ctx context.Context, b *bench, t trial, size int) (services.Cost, error) {
	cmd, log := exec.Command(b.agent, strings.Fields(c.line)...), t.file("command.log")
	cmd.Dir = t.dir
	cost, err := timeCommand(ctx, cmd, log)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == c.status {
		err = nil
	}
	said, readErr := os.ReadFile(log)
	return cost, cmp.Or(err, readErr, c.check(said, size), os.Remove(log))
}

// check overlooks commas, which some commands put in numbers.
func (c command) check(said []byte, size int) error {
	said = bytes.ReplaceAll(said, []byte(","), nil)
	if want := strings.ReplaceAll(c.says, "N", strconv.Itoa(size)); !bytes.Contains(said, []byte(want)) {
		return fmt.Errorf("it should say %q, and said:\n%.3000s", want, said)
	}
	if n := bytes.Count(said, []byte(c.each)); c.each != "" && n != size {
		return fmt.Errorf("it should say %q %d times, not %d:\n%.3000s", c.each, size, n, said)
	}
	return nil
}

// manyPipelines writes a config, and a Flume file, with so many pairs of a source and a sink.
func (b *bench) manyPipelines(ctx context.Context, size int) (trial, error) {
	t, err := b.newTrial(ctx, load{}, 5, 1)
	if err != nil {
		return t, err
	}
	var config, properties strings.Builder
	var names []string
	for i := range size {
		name := fmt.Sprint("site", i)
		names = append(names, name)
		config.WriteString(block("source", "tail", name, list("paths", t.in), accessLog) +
			block("sink", "file", name, list("from", name), set("path", name+"/dt=%Y-%m-%d"), set("format", "orc"), set("where", "status < 500")))
		properties.WriteString(services.Properties("sources."+name+".", "type=taildir", "filegroups=web", "filegroups.web="+t.in, "channels="+name) +
			services.Properties("channels."+name+".", "type=memory") +
			services.Properties("sinks."+name+".", "type=file_roll", "sink.directory="+t.file(name), "channel="+name))
	}
	all := strings.Join(names, " ")
	properties.WriteString(services.Properties("", "sources="+all, "channels="+all, "sinks="+all))
	return t, errors.Join(os.WriteFile(t.file(agentFile), []byte(config.String()), 0o644), os.WriteFile(t.file("flume.properties"), []byte(properties.String()), 0o644))
}

func (b *bench) manyFiles(ctx context.Context, size int) (trial, error) {
	return b.newTrial(ctx, load{}, size, size)
}

func (b *bench) parquetFile(ctx context.Context, size int) (trial, error) {
	t, err := b.newTrial(ctx, load{}, size, 1)
	if err == nil {
		_, err = b.runConfig(ctx, t, tailSource(t, accessLog)+block("sink", "file", "out", set("path", t.path()), set("format", "parquet")))
	}
	return t, err
}

// muchState makes each line a group of one sink, and a dead letter of another, whose folder's name is too long.
func (b *bench) muchState(ctx context.Context, size int) (trial, error) {
	t, err := b.newTrial(ctx, load{}, size, 1)
	if err != nil {
		return t, err
	}
	_, err = b.runConfig(ctx, t, tailSource(t, accessLog)+
		block("sink", "file", "counts", set("path", t.path()), set("format", "json"), list("group_by", "url"), set("chart", "bar"))+
		block("sink", "file", "refusing", set("path", "refused/"+strings.Repeat("x", 250)+"{url}")))
	if _, ok := errors.AsType[*exec.ExitError](err); ok {
		err = nil // for the dead letters, which the commands count
	}
	return t, err
}
