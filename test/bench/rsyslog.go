package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"weblog-agent/internal/samplelog"
	"weblog-agent/test/services"
)

// rsyslog always runs through memory and syncs nothing, even against the
// agent's file channel: its synced disk queue is too slow to be a yardstick.
var rsyslog = program{name: "rsyslog", run: runRsyslog, checkJSON: checkRsyslogJSON}

// jemalloc doubles rsyslog's speed.
const jemalloc = "libjemalloc.so.2"

func runRsyslog(ctx context.Context, t trial) (services.Cost, error) {
	conf, rules := t.file("rsyslog.conf"), t.file("combined.rules")
	if err := errors.Join(
		os.WriteFile(conf, []byte(rsyslogConfig(t, rules)), 0o644),
		os.WriteFile(rules, []byte(rsyslogRules), 0o644),
	); err != nil {
		return services.Cost{}, err
	}
	cmd := exec.Command("/usr/sbin/rsyslogd", "-n", "-iNONE", "-f", conf)
	cmd.Env = append(os.Environ(), "LD_PRELOAD="+jemalloc)
	start := time.Now()
	p, err := services.Start(cmd, t.file("rsyslog.log"))
	if err != nil {
		return services.Cost{}, fmt.Errorf("%w (on Debian: apt install rsyslog libjemalloc2)", err)
	}
	defer p.Kill()
	cost, err := untilQuiet(ctx, p, start, t.out.root(), 2*time.Second)
	if err != nil {
		return cost, err
	}

	// The loader only warns of a missing preload, which would flatter the agent.
	mapped, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", cmd.Process.Pid))
	if err == nil && !bytes.Contains(mapped, []byte(jemalloc)) {
		err = errors.New("it ran without jemalloc (on Debian: apt install libjemalloc2)")
	}
	return cost, err
}

// rsyslogConfig has the fastest queue settings that were found for each load.
func rsyslogConfig(t trial, rules string) string {
	property, size, batch, workers, parse := "rawmsg", 100_000, 4096, 1, ""
	if t.json {
		property, size, batch, workers = "$!", 20_000, 1024, 2
		parse = fmt.Sprintf(`action(type="mmnormalize" useRawMsg="on" rulebase=%q)`, rules)
	}
	return fmt.Sprintf(`global(maxMessageSize="64k" workDirectory=%q)
module(load="imfile")
module(load="mmnormalize")
input(type="imfile" file=%q ruleset="deliver" tag="web")
template(name="row" type="string" string="%%%s%%\n")
ruleset(
  name="deliver"
  queue.type="FixedArray"
  queue.size="%d"
  queue.dequeueBatchSize="%d"
  queue.workerThreads="%d"
  queue.timeoutEnqueue="600000"
) {
  %s
  action(type="omfile" template="row" file=%q asyncWriting="off" flushOnTXEnd="on" ioBufferSize="1m")
}
`, t.dir, t.in, property, size, batch, workers, parse, filepath.Join(t.out.root(), "rsyslog"+t.extension()))
}

const rsyslogRules = "version=2\nrule=:" +
	`%client:word% %ident:word% %user:word% [%time:char-to:]%] ` +
	`"%method:word% %url:word% %protocol:char-to:"%" %status:number% %bytes:word% ` +
	`"%referer:char-sep:"%" "%agent:char-sep:"%"` + "\n"

// checkRsyslogJSON puts the line together again: rsyslog's fields are all its own text.
func checkRsyslogJSON(row []byte, r samplelog.Request) error {
	var f struct{ Client, Ident, User, Time, Method, URL, Protocol, Status, Bytes, Referer, Agent string }
	if err := json.Unmarshal(row, &f); err != nil {
		return err
	}
	got := fmt.Sprintf(`%s %s %s [%s] "%s %s %s" %s %s "%s" "%s"`,
		f.Client, f.Ident, f.User, f.Time, f.Method, f.URL, f.Protocol, f.Status, f.Bytes, f.Referer, f.Agent)
	if want := string(r.Append(nil)); got != want {
		return fmt.Errorf("want the fields of %s", want)
	}
	return nil
}
