// Package agent wires sources, channels and sinks together and runs them.
package agent

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
)

// Options are what the command line decides.
type Options struct {
	Once bool // deliver what is there, then end
	// Patience is how long a single run bears with failures while nothing moves.
	Patience time.Duration
	FS       disk.FS
	Stdin    io.Reader
	Stdout   io.Writer
	Log      *slog.Logger
	Flume    component.FlumeFlags
	// AfterReload, if set, can give back the memory that building every component once more took.
	AfterReload func()
}

// Agent is a loaded config. Open and Run start it.
type Agent struct {
	options   Options
	data      dataDir
	ballast   *ballast
	realData  func() string // data_dir without links
	charts    chartCache
	meter     meter
	lock      io.Closer
	admin     adminPort
	pipeline  atomic.Pointer[pipeline] // see now
	reloads   atomic.Pointer[Reloads]
	toldReady atomic.Bool // systemd

	// The goroutine of Run alone starts and ends components.
	abort     context.Context
	taskEnded chan struct{}
	requests  chan func() error // see exclusively
	pulse     chan struct{}     // it sends here whenever it waits
	ending    chan struct{}     // closed when the stop begins
}

// Load reads and checks a config. It starts nothing and changes nothing.
func Load(path string, options Options) (*Agent, error) {
	config, err := conf.Load(path, Kinds, options.env(), options.Log)
	if err != nil {
		return nil, err
	}
	data := dataDir{options.FS, config.DataDir}
	a := &Agent{
		options: options, data: data, ballast: &ballast{dataDir: data}, realData: sync.OnceValue(func() string { return withoutLinks(data.path) }),
		taskEnded: make(chan struct{}, 1), requests: make(chan func() error), pulse: make(chan struct{}), ending: make(chan struct{}),
	}
	a.pipeline.Store(&pipeline{config: config})
	a.reloads.Store(&Reloads{})
	return a, nil
}

func (o Options) env() component.Env {
	return component.Env{FS: o.FS, Stdin: o.Stdin, Stdout: o.Stdout, Flume: o.Flume}
}

// Run carries events until stop ends, or with Once until all are delivered. It
// then publishes what it can within shutdown_timeout, or until abort ends.
func (a *Agent) Run(stop, abort context.Context) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	stop, doStop := context.WithCancel(stop)
	defer doStop()
	defer context.AfterFunc(abort, doStop)()

	a.abort = abort
	a.launch(a.now())
	helpers.Go(a.tellSystemd)
	if a.options.Once {
		helpers.Go(func() {
			a.bearWithFailures(stop)
			doStop()
		})
	}
	err := a.supervise(stop)
	close(a.ending)
	doStop()

	if err = errors.Join(err, a.halt(a.now(), a.now().config.ShutdownTimeout)); errors.Is(err, errStuck) {
		return err // the lock must outlast that write
	}
	return errors.Join(err, a.lock.Close())
}

// supervise returns when it is time to stop.
func (a *Agent) supervise(stop context.Context) error {
	for !a.finished() && stop.Err() == nil {
		select {
		case request := <-a.requests:
			if err := request(); err != nil {
				return err
			}
		case <-a.taskEnded:
		case a.pulse <- struct{}{}:
		case <-stop.Done():
		}
	}
	return nil
}

// fatal is a failure of data_dir after components were stopped. To start the old ones again would take
// the same disk, so the agent ends, as a start that met it would.
type fatal struct{ error }

// exclusively has the goroutine of Run do something, while no component starts or ends.
func (a *Agent) exclusively(ctx context.Context, do func() error) error {
	result := make(chan error, 1)
	request := func() error {
		err := do()
		result <- err
		f, _ := errors.AsType[fatal](err)
		return f.error
	}
	select {
	case a.requests <- request:
		return <-result
	case <-a.ending:
		return errStopping
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
