package cli

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"weblog-agent/agent"
	"weblog-agent/internal/control"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/printable"
)

type statusCommand struct {
	JSON  bool `name:"json" help:"Print one line of JSON, with exact numbers."`
	Watch bool `help:"Show it again every 2 s, until Ctrl-C."`
}

const (
	watchEvery = 2 * time.Second
	homeScreen = "\x1b[H\x1b[2J"
)

// diagnosis is a report, and what follows from it.
type diagnosis struct {
	Health   health    `json:"health"`
	Findings []finding `json:"findings"`
	*agent.Report
}

func (c statusCommand) Run(inv invocation) error {
	for ; ; time.Sleep(watchEvery) {
		d := examine(inv)
		text := strings.Join(d.lines(), "\n")
		if c.JSON {
			line, err := json.Marshal(d)
			if err != nil {
				return err
			}
			text = printable.String(string(line))
		} else if c.Watch && terminalWidth(inv.stdout) > 0 {
			text = homeScreen + text
		} else if c.Watch {
			text += "\n"
		}
		if _, err := io.WriteString(inv.stdout, text+"\n"); err != nil {
			return err
		}
		if !c.Watch {
			return exitCode(d.Health)
		}
	}
}

func examine(inv invocation) diagnosis {
	ctx, cancel := answerWithin(answerTime)
	defer cancel()
	var report agent.Report
	dir, err := inv.dataDir()
	if err == nil {
		report, err = agent.StatusRoute.Call(ctx, dir, control.None{})
	}
	if errors.Is(err, control.ErrNotRunning) {
		report, err = agent.ReportStopped(disk.OS{}, dir)
	}
	if err != nil {
		f := finding{Health: unknown, Text: err.Error()}
		if errors.Is(err, errNoAnswer) {
			f.Health = failing
		}
		return diagnosis{Health: f.Health, Findings: []finding{f}}
	}
	return diagnose(report)
}
