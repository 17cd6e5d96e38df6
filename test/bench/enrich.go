package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/ua-parser/uap-go/uaparser"

	"weblog-agent/internal/samplegeo"
	"weblog-agent/internal/samplelog"
)

const (
	worldFile = "world.mmdb"
	worldMB   = 67
)

type client struct {
	Browser, OS, Device string
	BrowserVersion      string `json:"browser_version"`
	OSVersion           string `json:"os_version"`
}

func askUapGo(p *uaparser.Parser, agent string) client {
	browser, system := p.ParseUserAgent(agent), p.ParseOs(agent)
	return client{browser.Family, system.Family, p.ParseDevice(agent).Family, browser.ToVersionString(), system.ToVersionString()}
}

// checkEnriched judges places by how the database was made, and one row in a hundred by uap-go.
func checkEnriched() (rowCheck, error) {
	reference, err := uaparser.New()
	rows := 0
	return func(row []byte, r samplelog.Request) error {
		var got struct {
			client
			samplegeo.Place
		}
		if err := cmp.Or(checkAgentJSON(row, r), json.Unmarshal(row, &got)); err != nil {
			return err
		}
		if want := samplegeo.Locate(r.ClientIP); got.Place != want {
			return fmt.Errorf("want %+v", want)
		}
		if rows++; rows%100 == 0 {
			if want := askUapGo(reference, r.UserAgent); got.client != want {
				return fmt.Errorf("want %+v", want)
			}
		}
		return nil
	}, err
}

// coldAgents gives the cost of a user agent that is in no cache. The agent's is that of its whole run, start and parsing included.
func coldAgents(ctx context.Context, b *bench, name string) error {
	const ours, theirs = 100_000, 2000
	t, err := b.newTrial(ctx, load{null: true}, ours, 1)
	if err != nil {
		return err
	}
	var agents []string
	seen, varied := map[string]bool{}, t.log
	varied.Varied = true
	for i := 0; len(agents) < ours; i += 10 {
		if agent := varied.Request(i).UserAgent; !seen[agent] {
			seen[agent], agents = true, append(agents, agent)
		}
	}
	if err := t.rewrite(func(w io.Writer, _ trial, n int) {
		r := varied.Request(n)
		r.UserAgent = agents[n]
		_, _ = w.Write(append(r.Append(nil), '\n'))
	}); err != nil {
		return err
	}
	cost, err := best(ctx, name, b.agentOn(tailSource(t, accessLog, userAgent)+nullSink), t, b.runs)
	if err != nil {
		return err
	}
	reference, err := uaparser.New()
	if err != nil {
		return err
	}
	before := ownCPU()
	for _, agent := range agents[:theirs] {
		askUapGo(reference, agent)
	}
	each := (ownCPU() - before) / theirs
	b.report.addFootprint(name, fmt.Sprintf("CPU for a new user agent, beside uap-go's %d µs", each.Microseconds()),
		float64(cost.CPU/ours)/1e3, float64(each.Microseconds()/20), " µs")
	b.report.addMemory(name, fmt.Sprintf("%d different user agents", ours), load{json: true}, cost)
	return nil
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
