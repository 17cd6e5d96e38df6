package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"weblog-agent/internal/samplelog"
)

// A rowCheck fails unless row says what want does.
type rowCheck func(row []byte, want samplelog.Request) error

// Every JSON row is counted by its number, but only one in this many is
// decoded: decoding all would take longer than the rest of the benchmark.
const jsonSample = 16

// check fails unless the output is finished files that hold each input line
// exactly once, in the right folder, or passes the program's own check. A null
// sink leaves only a count, which each program's run checks.
func (t trial) check(ctx context.Context, p program) (err error) {
	if p.check != nil {
		err = p.check(ctx, t)
	} else if !t.null {
		c := checker{trial: t, checkJSON: p.checkJSON, unsuffixed: p.unsuffixed, seen: make([]bool, t.log.Lines)}
		err = c.all(ctx)
	}
	if err != nil {
		return fmt.Errorf("output of %s: %w", p.name, err)
	}
	return nil
}

type checker struct {
	trial
	checkJSON  rowCheck
	unsuffixed bool
	seen       []bool
	line       []byte
}

func (c *checker) all(ctx context.Context) error {
	files, err := c.out.list(ctx)
	if err != nil {
		return fmt.Errorf("listing %s: %w", c.out.root(), err)
	}
	folders := map[string][]string{}
	for _, name := range files {
		if strings.HasPrefix(path.Base(name), ".") || path.Ext(name) != c.extension() && !c.unsuffixed {
			return fmt.Errorf("%s is not a finished file", name)
		}
		folders[path.Dir(name)] = append(folders[path.Dir(name)], name)
	}
	for folder, files := range folders {
		if err := c.folder(ctx, folder, files); err != nil {
			return err
		}
	}
	if n := slices.Index(c.seen, false); n >= 0 {
		return fmt.Errorf("line %d is missing", n)
	}
	return nil
}

func (c *checker) folder(ctx context.Context, folder string, files []string) error {
	r, w := io.Pipe()
	var cat sync.WaitGroup
	defer cat.Wait()
	defer r.CloseWithError(errors.New("the check has ended"))
	cat.Go(func() { w.CloseWithError(c.out.cat(ctx, w, files)) })

	rows := bufio.NewReaderSize(r, 1<<20)
	for {
		row, err := rows.ReadSlice('\n')
		if err == io.EOF && len(row) == 0 {
			return nil
		}
		if err != nil {
			return fmt.Errorf("unfinished row %.80q: %w", row, err)
		}
		if err := c.row(folder, row[:len(row)-1]); err != nil {
			return fmt.Errorf("%w:\n%s", err, row)
		}
	}
}

func (c *checker) row(folder string, row []byte) error {
	n, ok := samplelog.Number(row)
	if !ok || n >= len(c.seen) {
		return errors.New("a row is not from the input")
	}
	if c.seen[n] {
		return fmt.Errorf("line %d is repeated", n)
	}
	c.seen[n] = true

	want := c.log.Request(n)
	wantFolder := "."
	if c.hourly {
		wantFolder = want.Time.UTC().Format("dt=2006-01-02/hour=15")
	}
	if folder != wantFolder {
		return fmt.Errorf("line %d is in folder %q, not %q", n, folder, wantFolder)
	}
	if !c.json {
		if c.line = c.log.AppendLine(c.line[:0], n); !bytes.Equal(row, c.line) {
			return fmt.Errorf("line %d is changed", n)
		}
	} else if n%jsonSample == 0 {
		if err := c.checkJSON(row, want); err != nil {
			return fmt.Errorf("line %d is changed: %w", n, err)
		}
	}
	return nil
}
