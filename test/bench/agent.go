package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"weblog-agent/internal/samplelog"
	"weblog-agent/test/services"
)

const (
	agentName    = "weblog-agent"
	agentFile    = "agent.hcl"
	agentDataDir = "agent.data"
	agentLog     = "agent.log"
)

// weblogAgent is the agent with the config that the trial's load calls for.
func (b *bench) weblogAgent() program {
	return b.agentWith(func(t trial) string { return agentConfig(t, t.path(), "") })
}

// agentWith is timed for its whole life, publishing included.
func (b *bench) agentWith(config func(trial) string) program {
	return program{name: agentName, checkJSON: checkAgentJSON, run: func(ctx context.Context, t trial) (services.Cost, error) {
		return b.runConfig(ctx, t, config(t))
	}}
}

func (b *bench) agentOn(config string) program {
	return b.agentWith(func(trial) string { return config })
}

func (b *bench) runConfig(ctx context.Context, t trial, config string) (services.Cost, error) {
	if t.sdk != nil {
		return b.serve(ctx, t, config, func() (time.Time, error) {
			began, _, err := t.sdk.Send(ctx, t.addr, t.in)
			return began, err
		})
	}
	return b.runOnce(ctx, t, config, nil)
}

func (b *bench) runOnce(ctx context.Context, t trial, config string, stdin io.Reader) (services.Cost, error) {
	cmd, err := b.agentCommand(t, config, "--once")
	if err != nil {
		return services.Cost{}, err
	}
	cmd.Stdin = stdin
	cost, err := timeCommand(ctx, cmd, t.file(agentLog))
	return cost, cmp.Or(err, t.checkSummary())
}

// serve times an agent that listens, from when send began until the agent has delivered everything and ended.
func (b *bench) serve(ctx context.Context, t trial, config string, send func() (began time.Time, err error)) (services.Cost, error) {
	p, err := b.startAgent(t, config)
	if err != nil {
		return services.Cost{}, err
	}
	defer p.Kill()
	if _, err := p.AwaitLog(ctx, "listening on"); err != nil {
		return services.Cost{}, err
	}
	began, err := send()
	if err != nil {
		return services.Cost{}, err
	}
	peak, err := p.PeakRSS() // the stop can be over before untilExit looks
	if err := cmp.Or(err, p.Signal(syscall.SIGTERM)); err != nil {
		return services.Cost{}, err
	}
	cost, err := untilExit(ctx, p, began)
	cost.PeakRSS = max(cost.PeakRSS, peak)
	return cost, cmp.Or(err, t.checkSummary())
}

// checkSummary judges a run that leaves no files by what the agent said at its end.
func (t trial) checkSummary() error {
	if !t.null {
		return nil
	}
	log, err := os.ReadFile(t.file(agentLog))
	want := fmt.Sprintf(": delivered %s event", humanize.Comma(int64(t.log.Lines)))
	if err == nil && (!bytes.Contains(log, []byte(want)) || bytes.Contains(log, []byte("did not parse"))) {
		return fmt.Errorf("want %d events delivered, none unparsed, but it said:\n%.3000s", t.log.Lines, log)
	}
	return err
}

func (b *bench) startAgent(t trial, config string) (*services.Process, error) {
	cmd, err := b.agentCommand(t, config)
	if err != nil {
		return nil, err
	}
	return services.Start(cmd, t.file(agentLog))
}

func (b *bench) agentCommand(t trial, config string, flags ...string) (*exec.Cmd, error) {
	file := t.file(cmp.Or(t.configName, agentFile))
	cmd := exec.Command(b.agent, append([]string{"-f", file}, flags...)...)
	cmd.Env = append(os.Environ(), t.env...)
	return cmd, os.WriteFile(file, []byte(config), 0o644)
}

// verify has the agent's own command count the events in the files, whatever their format.
func (b *bench) verify(ctx context.Context, t trial) error {
	said, err := exec.CommandContext(ctx, b.agent, "verify", "-f", t.file(agentFile), t.path()).CombinedOutput()
	if want := "\n" + humanize.Comma(int64(t.log.Lines)) + " events in"; err != nil || !bytes.Contains(said, []byte(want)) {
		return errors.Join(err, fmt.Errorf("verify should say %q, and said %s", want, said))
	}
	return nil
}

// agentRow is the agent's JSON, in which a null decodes to the zero value.
type agentRow struct {
	Time                                              time.Time
	User, Method, URL, Path, Query, Protocol, Referer string
	Status, Bytes                                     int
	ClientIP                                          string `json:"client_ip"`
	UserAgent                                         string `json:"user_agent"`
}

func checkAgentJSON(row []byte, r samplelog.Request) error {
	var got agentRow
	if err := json.Unmarshal(row, &got); err != nil {
		return err
	}
	got.Time = got.Time.UTC()
	path, query, _ := strings.Cut(r.URL, "?")
	want := agentRow{
		Time: r.Time.UTC(), ClientIP: r.ClientIP.String(), User: r.User,
		Method: r.Method, URL: r.URL, Path: path, Query: query, Protocol: r.Protocol,
		Status: r.Status, Bytes: r.Bytes, Referer: r.Referer, UserAgent: r.UserAgent,
	}
	if got != want {
		return fmt.Errorf("want %+v", want)
	}
	return nil
}
