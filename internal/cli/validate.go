package cli

import (
	"fmt"
	"strings"
	"time"

	"weblog-agent/agent"
	"weblog-agent/internal/printable"
)

type validateCommand struct {
	Connect bool      `help:"Also try data_dir, each source's input and each sink's destination, with their permissions. Nothing is left behind."`
	Timeout timeLimit `default:"20s" help:"With --connect, give up on what has not answered after this long."`
}

func (c validateCommand) Run(inv invocation) error {
	a, err := inv.load(agent.Options{})
	if err != nil {
		return err
	}
	if err := a.CheckState(); err != nil {
		return err
	}
	if _, err = fmt.Fprintln(inv.stdout, inv.file, "is valid."); err != nil || !c.Connect {
		return err
	}
	var lines strings.Builder
	var failed int64
	for _, f := range a.Probe(time.Duration(c.Timeout)) {
		verdict, text := "ok", f.Found
		if f.Err != nil {
			verdict, text, failed = "FAILED", strings.ReplaceAll(f.Err.Error(), "\n", "; "), failed+1
		} else if text == "" {
			verdict, text = "-", "not tried"
		}
		fmt.Fprintf(&lines, "%-6s  %s: %s\n", verdict, f.Name, printable.String(text))
	}
	if _, err = fmt.Fprint(inv.stdout, lines.String()); err == nil && failed > 0 {
		err = fmt.Errorf("%s failed", count(failed, "check"))
	}
	return err
}
