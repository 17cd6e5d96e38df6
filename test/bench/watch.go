package main

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"weblog-agent/test/services"
)

// pollInterval bounds the error of a polled time, and how much of a program's
// last moments its peak memory can miss.
const pollInterval = 5 * time.Millisecond

// timeCommand runs a program to its end, with its output in the file log.
func timeCommand(ctx context.Context, cmd *exec.Cmd, log string) (services.Cost, error) {
	start := time.Now()
	p, err := services.Start(cmd, log)
	if err != nil {
		return services.Cost{}, err
	}
	defer p.Kill()
	return untilExit(ctx, p, start)
}

// untilExit returns the cost of the whole life of a program that ends by itself.
func untilExit(ctx context.Context, p *services.Process, start time.Time) (cost services.Cost, err error) {
	for {
		// The peak vanishes with the process, so keep the last reading that worked.
		if peak, err := p.PeakRSS(); err == nil {
			cost.PeakRSS = peak
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return cost, ctx.Err()
		case <-p.Exited():
			cost.Wall = time.Since(start)
			cost.CPU, err = p.CPU()
			return cost, errors.Join(err, p.Wait())
		}
	}
}

// untilQuiet is for a program that never says it is done. It waits until dir
// has kept its size for a while, and returns the cost up to the last change.
func untilQuiet(ctx context.Context, p *services.Process, start time.Time, dir string, quiet time.Duration) (cost services.Cost, err error) {
	var last int64
	err = p.Await(ctx, dir+" to stop growing", pollInterval, func() (bool, error) {
		size, err := visibleBytes(dir)
		if err != nil {
			return false, err
		}
		if size != last {
			last, cost.Wall = size, time.Since(start)
			cost.CPU, err = p.CPU()
		}
		return last > 0 && time.Since(start) > cost.Wall+quiet, err
	})
	if err != nil {
		return cost, err
	}
	cost.PeakRSS, err = p.PeakRSS()
	return cost, err
}

// visibleBytes adds up the files under dir whose names do not start with a dot.
// A running program may not have made dir yet, and may remove files from it.
func visibleBytes(dir string) (total int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !info.IsDir() && !strings.HasPrefix(info.Name(), ".") {
			total += info.Size()
		}
		return err
	})
	return total, err
}
