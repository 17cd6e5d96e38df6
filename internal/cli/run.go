package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"weblog-agent/agent"
	"weblog-agent/internal/component"
)

type runCommand struct {
	Once     bool      `help:"Deliver what is there, publish it, print a summary and exit. The exit code is 1 if something stays undelivered."`
	Patience timeLimit `default:"30s" help:"With --once, give up after this long of failures with no event moving."`
	Report   string    `placeholder:"FILE" help:"At the end, save the charts in this HTML file."`
}

func (c runCommand) Run(inv invocation) error {
	began, log := time.Now(), inv.screen.logger()
	reloadOnHangup, releaseHangups := catchHangups()
	defer releaseHangups()
	a, err := inv.load(agent.Options{Once: c.Once, Patience: time.Duration(c.Patience), Stdin: os.Stdin, AfterReload: func() {
		debug.FreeOSMemory()
		shedStartup()
	}})
	if err != nil {
		return err
	}
	stop, abort, release := onSignals(log)
	defer release()
	stop, err = a.Start(stop, abort)
	if errors.Is(err, agent.ErrHandedOver) {
		log.Info(err.Error())
		return nil
	} else if err != nil {
		return err
	}
	a.ServeControl()
	go reloadOnHangup(a)
	shedStartup()
	endProgress := func() {}
	if !c.Once {
		log.Info(fmt.Sprintf("running %s, version %s; state is in %s", inv.file, a.Report().Config.Version, a.DataDir()))
	} else if terminalWidth(inv.screen.out) > 0 && !inv.screen.json {
		endProgress = showProgress(inv.screen, a)
	}
	err = a.Run(stop, abort)
	endProgress()

	report := a.Report()
	for _, line := range summary(report, time.Since(began)) {
		inv.screen.tell(slog.LevelInfo, line)
	}
	if err == nil && c.Report != "" {
		err = inv.saveReport(a, c.Report)
	}
	if err == nil && c.Once && (!report.Complete() || stop.Err() != nil) {
		return errors.New("not everything was delivered; see above")
	}
	return err
}

// onSignals ends stop at the first SIGTERM or Ctrl-C, and abort at the second.
func onSignals(log *slog.Logger) (stop, abort context.Context, release func()) {
	stop, doStop := context.WithCancel(context.Background())
	abort, doAbort := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	go func() {
		for range signals {
			if stop.Err() != nil {
				doAbort()
			} else {
				log.Info("stopping: publishing open files; a second signal skips that")
				doStop()
			}
		}
	}()
	return stop, abort, func() {
		signal.Stop(signals)
		close(signals)
	}
}

func showProgress(s *screen, a *agent.Agent) (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var painter sync.WaitGroup
	painter.Go(func() {
		defer s.setBar("")
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-ticks:
				s.setBar(progressBar(a.Report(), terminalWidth(s.out)))
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		painter.Wait()
	}
}

// progressBar gives reading one half of the bar, and publishing by the slowest sink the other.
func progressBar(r agent.Report, width int) string {
	var events, read, unread int64
	for _, s := range r.Sources {
		events, read, unread = events+s.Counts[agent.CountEvents], read+s.Counts[agent.CountBytes], unread+s.Counts[component.CountUnread]
	}
	published, queued, begun := 1.0, int64(0), events > 0
	for _, s := range r.Sinks {
		begun = begun || s.Run.Delivered+s.Run.Queued > 0
		if q := s.Run.Queued; q > 0 {
			published, queued = min(published, float64(s.Run.Delivered)/float64(s.Run.Delivered+q)), max(queued, q)
		}
	}
	share := (1 + published) / 2 * float64(read+1) / float64(read+unread+1)
	if !begun {
		share = 0
	}
	const cells = 24
	bar := fmt.Sprintf("[%-*s] %3d%%  %s read, %s to publish", cells, strings.Repeat("#", int(share*cells)), int(100*share), count(events, "event"), number(queued))
	return bar[:min(len(bar), max(width-1, 0))]
}
