package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"weblog-agent/agent"
	"weblog-agent/internal/control"
)

type reloadCommand struct{}

func (reloadCommand) Run(inv invocation) error {
	r, err := ask(inv, longestReload, agent.ReloadRoute, control.None{})
	if errors.Is(err, control.ErrNotRunning) {
		return fmt.Errorf("%w; if the config's data_dir has just changed, that takes a restart", err)
	} else if err != nil {
		return err
	}
	err = inv.say("%s", r)
	for _, warning := range r.Warnings {
		err = errors.Join(err, inv.say("warning: %s", warning))
	}
	return err
}

// catchHangups keeps SIGHUP from ending the process. After follow, it reloads an agent.
func catchHangups() (follow func(*agent.Agent), release func()) {
	hangups := make(chan os.Signal, 1) // those that come during a reload are served by one more
	signal.Notify(hangups, syscall.SIGHUP)
	follow = func(a *agent.Agent) {
		for range hangups {
			_, _ = a.Reload(context.Background()) // it logs how it went
		}
	}
	return follow, func() {
		signal.Stop(hangups)
		close(hangups)
	}
}
