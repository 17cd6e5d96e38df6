package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"weblog-agent/test/services"
)

// scrapeCost gives what a scrape each second adds to the job file. Two runs differ by more than that
// from noise alone, so it scrapes a hundred times as often, and shares the difference among the scrapes.
func scrapeCost(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{}, b.lines, 1)
	if err != nil {
		return err
	}
	scraped, fewest := b.weblogAgent(), math.MaxInt
	scraped.name += " scraped"
	scraped.run = func(ctx context.Context, t trial) (services.Cost, error) {
		running, end := context.WithCancel(ctx)
		scrapes := make(chan int)
		go func() { scrapes <- keepScraping(running, t.addr) }()
		cost, err := b.runOnce(ctx, t, fmt.Sprintf("admin { listen = %q }\n%s", t.addr, agentConfig(t, t.path(), "")), nil)
		end()
		if fewest = min(fewest, <-scrapes); err == nil && fewest == 0 {
			err = fmt.Errorf("%d lines were delivered before a scrape succeeded", t.log.Lines)
		}
		return cost, err
	}
	with, without, err := b.both(ctx, name, t, scraped, b.weblogAgent())
	if err == nil {
		each := (with.CPU - without.CPU).Seconds() / float64(fewest)
		what := fmt.Sprintf("CPU that a scrape each second adds to the file job, at %.1f ms for each of %d scrapes", 1000*each, fewest)
		b.report.addFootprint(name, what, 100*each*without.Wall.Seconds()/without.CPU.Seconds(), 2, "%")
		b.report.addMemory(name, "the file job while it is scraped", t.load, with)
	}
	return err
}

func keepScraping(ctx context.Context, addr string) (succeeded int) {
	for ticks := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if scrape(addr) == nil {
			succeeded++
		}
	}
	return succeeded
}

func scrape(addr string) error {
	answer, err := http.Get("http://" + addr + "/metrics")
	if err != nil {
		return err
	}
	defer answer.Body.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(answer.Body)
	if err == nil && !bytes.Contains(text, []byte("weblog_agent_sink_events_total")) {
		err = fmt.Errorf("/metrics has no sink: %s", answer.Status)
	}
	return err
}
