package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"weblog-agent/internal/samplegeo"
	"weblog-agent/internal/samplelog"
	"weblog-agent/test/services"
)

// A trial is a load with its input on disk and a place for its output.
type trial struct {
	load
	log  samplelog.Options
	in   string // the input's path; a glob if there are several files
	dir  string // for the program's configuration, state and log
	out  store
	addr string // where the program listens, if its load is sent

	configName string   // of the agent's config, if that is not HCL
	env        []string // added to the agent's environment
}

// newTrial spreads lines over files, in place of the previous trial's input.
func (b *bench) newTrial(ctx context.Context, l load, lines, files int) (trial, error) {
	inputs := filepath.Join(b.dir, "in")
	t := trial{
		load: l,
		log:  samplelog.Options{Lines: lines, Seed: 1, Start: samplelog.Sample.Start, Span: 3 * time.Hour, Varied: l.enrich, Short: l.short, Padding: l.padding},
		in:   filepath.Join(inputs, "*.log"),
		dir:  filepath.Join(b.dir, "run"),
		out:  localStore(filepath.Join(b.dir, "run", "out")),
	}
	var err error
	if t.addr, err = services.FreeAddr(); err != nil {
		return t, err
	}
	if l.hdfs {
		cluster, err := b.hdfs(ctx)
		if err != nil {
			return t, err
		}
		t.out = hdfsStore{cluster}
	}
	if err := errors.Join(t.reset(ctx), emptyDir(inputs)); err != nil {
		return t, err
	}
	if l.enrich {
		if err := os.WriteFile(filepath.Join(inputs, worldFile), samplegeo.World(), 0o644); err != nil {
			return t, err
		}
	}
	for i := range files {
		f, err := os.Create(filepath.Join(inputs, fmt.Sprintf("access-%d.log", i)))
		if err != nil {
			return t, err
		}
		if err := errors.Join(samplelog.WriteRange(f, t.log, i*lines/files, (i+1)*lines/files), f.Close()); err != nil {
			return t, err
		}
		if files == 1 {
			t.in = f.Name()
		}
	}
	unix.Sync() // else a timed run shares the disk with the input's write-back
	return t, nil
}

// An encoder writes line n in another form, to a buffer that keeps its error for the end.
type encoder func(w io.Writer, t trial, n int)

// rewrite replaces the one input file.
func (t trial) rewrite(encode encoder) error {
	f, err := os.Create(t.in)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	for n := range t.log.Lines {
		encode(w, t, n)
	}
	defer unix.Sync()
	return errors.Join(w.Flush(), f.Close())
}

// file is the path of one of the program's own files.
func (t trial) file(name string) string { return filepath.Join(t.dir, name) }

// reset removes all that an earlier run left.
func (t trial) reset(ctx context.Context) error {
	return errors.Join(t.out.clear(ctx), emptyDir(t.dir))
}

// path is where a program should write, in the notation that Flume and the agent share.
func (t trial) path() string {
	if t.hourly {
		return t.out.root() + "/dt=%Y-%m-%d/hour=%H"
	}
	return t.out.root()
}

func (t trial) fileFormat() string {
	if t.json {
		return "json"
	}
	return "text"
}

func (t trial) extension() string {
	if t.json {
		return ".json"
	}
	return ".log"
}

func emptyDir(dir string) error {
	return errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755))
}
