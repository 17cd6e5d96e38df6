package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"weblog-agent/test/services"
)

const someKeys, manyKeyCount, manyKeysMB = 100_000, 5_000_000, 512

// visitor gives lines their addresses in a scattered order, each as often as any other.
func visitor(line, keys int) netip.Addr {
	n := uint32(line%keys) * 2654435761
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)})
}

// newCountTrial has a log with so many addresses.
func (b *bench) newCountTrial(ctx context.Context, lines, keys int) (trial, error) {
	t, err := b.newTrial(ctx, load{json: true}, 1, 1)
	if err != nil {
		return t, err
	}
	t.log.Lines = lines
	return t, t.rewrite(func(w io.Writer, t trial, n int) {
		r := t.log.Request(n)
		r.ClientIP = visitor(n, keys)
		_, _ = w.Write(append(r.Append(nil), '\n'))
	})
}

// counter keeps running totals, which a chart needs, and writes them to files.
func (b *bench) counter(keys int) program {
	p := b.agentWith(func(t trial) string {
		return agentConfig(t, t.path(), list("group_by", "client_ip")+"\n"+set("chart", "bar"))
	})
	p.name += " counting"
	p.check = func(_ context.Context, t trial) error { return checkCounts(t, keys) }
	return p
}

func checkCounts(t trial, keys int) error {
	left := make(map[netip.Addr]int, keys)
	for line := range t.log.Lines {
		left[visitor(line, keys)]++
	}
	files, _ := filepath.Glob(t.path() + "/*.json") // fails only on a bad pattern
	for _, name := range files {
		text, err := os.ReadFile(name)
		for line := range bytes.Lines(text) {
			var row struct {
				Address netip.Addr `json:"client_ip"`
				Count   int
			}
			err = cmp.Or(err, json.Unmarshal(line, &row))
			if left[row.Address] -= row.Count; left[row.Address] == 0 {
				delete(left, row.Address)
			}
		}
		if err != nil {
			return err
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("the counts of %d addresses are wrong", len(left))
	}
	return nil
}

const goAccessReport = "report.json"

var goAccess = program{
	name: "GoAccess", once: true,
	run: func(ctx context.Context, t trial) (services.Cost, error) {
		return timeCommand(ctx, exec.Command("goaccess", t.in, "--log-format=COMBINED", "--no-progress", "-o", t.file(goAccessReport)), t.file("goaccess.log"))
	},
	check: func(_ context.Context, t trial) error {
		text, err := os.ReadFile(t.file(goAccessReport))
		var got struct {
			General struct {
				Valid int `json:"valid_requests"`
			}
		}
		if err = cmp.Or(err, json.Unmarshal(text, &got)); err == nil && got.General.Valid != t.log.Lines {
			err = fmt.Errorf("it counted %d lines of %d", got.General.Valid, t.log.Lines)
		}
		return err
	},
}

// counting races the agent's counts against its own parse job, and against GoAccess.
func counting(ctx context.Context, b *bench, name string) error {
	t, err := b.newCountTrial(ctx, b.lines, someKeys)
	if err != nil {
		return err
	}
	ours, err := best(ctx, name, b.counter(someKeys), t, b.runs)
	if err != nil {
		return err
	}
	parsing := b.weblogAgent()
	parsing.name, parsing.check = agentName+", each line to JSON", b.verify
	for _, r := range []race{{t.load, parsing, 1, 0}, {t.load, goAccess, 15, 0}} {
		theirs, err := best(ctx, name, r.yardstick, t, b.runs)
		if err != nil {
			return err
		}
		b.report.addRace(name, r, b.lines, ours, theirs)
	}
	return nil
}

func manyKeys(ctx context.Context, b *bench, name string) error {
	t, err := b.newCountTrial(ctx, manyKeyCount, manyKeyCount)
	if err != nil {
		return err
	}
	cost, err := best(ctx, name, b.counter(manyKeyCount), t, 1)
	if err == nil {
		b.report.addSource(name, manyKeyCount, cost)
		b.report.addFootprint(name, "peak RSS, 5 million keys", megabytes(cost), manyKeysMB, " MB")
	}
	return err
}
