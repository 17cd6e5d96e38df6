package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"weblog-agent/test/services"
)

// callers is a number of senders that, as appenders do, send one event and wait until it is durable.
type callers int

func (n callers) run(ctx context.Context, b *bench, name string) error {
	calls := b.calls
	if n > 1 {
		calls *= 10
	}
	t, err := b.newTrial(ctx, load{sdk: &services.SDK{Batch: 1, Connections: int(n)}, null: true}, calls, 1)
	if err != nil {
		return err
	}
	ours, theirs, err := b.both(ctx, name, t, b.weblogAgent(), flume)
	if err != nil {
		return err
	}
	// The same without a disk shows how much of the wait is the sender's and the network's.
	t.memory = true
	unsynced, err := best(ctx, name, b.weblogAgent(), t, 1)
	if err != nil {
		return err
	}
	fsync, err := fsyncTime(b.dir)
	if err != nil {
		return err
	}
	b.report.addCalls(name, flume.name, int(n), calls, theirs, fsync)
	b.report.addCalls(name, agentName, int(n), calls, ours, fsync)
	b.report.addCalls(name, "weblog-agent, memory channel", int(n), calls, unsynced, fsync)
	return nil
}

// fsyncTime is the mean time to append a line's worth of bytes to a file in dir and sync it.
func fsyncTime(dir string) (time.Duration, error) {
	const rounds = 1000
	f, err := os.Create(filepath.Join(dir, "fsync"))
	if err != nil {
		return 0, err
	}
	line, start := make([]byte, 256), time.Now()
	for i := 0; i < rounds && err == nil; i++ {
		_, err = f.Write(line)
		err = cmp.Or(err, f.Sync())
	}
	return time.Since(start) / rounds, errors.Join(err, f.Close())
}
