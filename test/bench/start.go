package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timeStart adds the median time from the launch of the agent to its telling systemd that it is ready. Each run ends with kill -9.
func (b *bench) timeStart(ctx context.Context, job string, t trial, config, what string, targetMillis float64) error {
	dir, err := os.MkdirTemp("", "notify") // a socket's path must be short
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	var times []float64
	for i := range 5 {
		took, err := b.untilReady(ctx, t, config, filepath.Join(dir, strconv.Itoa(i)))
		if err != nil {
			return err
		}
		times = append(times, 1000*took.Seconds())
	}
	slices.Sort(times)
	b.report.addFootprint(job, "time until ready, "+what, times[len(times)/2], targetMillis, " ms")
	return nil
}

func (b *bench) untilReady(ctx context.Context, t trial, config, socket string) (time.Duration, error) {
	systemd, err := new(net.ListenConfig).ListenPacket(ctx, "unixgram", socket)
	if err != nil {
		return 0, err
	}
	defer systemd.Close() //nolint:errcheck // it is only read
	if err := systemd.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		return 0, err
	}
	t.env = []string{"NOTIFY_SOCKET=" + socket}
	began := time.Now()
	p, err := b.startAgent(t, config)
	if err != nil {
		return 0, err
	}
	defer p.Kill()
	for message := make([]byte, 4096); ; {
		if n, _, err := systemd.ReadFrom(message); err != nil || strings.Contains(string(message[:n]), "READY=1") {
			return time.Since(began), err
		}
	}
}
