package agent

import (
	"context"
	"fmt"
	"io"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
)

// tidyTime is what a probe gets after its time limit, to remove what it has made and to say where it was stuck.
const tidyTime = 3 * time.Second

// Finding is what came of trying one component. It has neither Found nor Err if there is nothing to try.
type Finding struct {
	Name, Found string
	Err         error
}

// Probe tries data_dir and every source and sink, all at once and in place of Open. Findings come in that order.
func (a *Agent) Probe(limit time.Duration) (findings []Finding) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	tidied, cancel := context.WithTimeout(context.Background(), limit+tidyTime)
	defer cancel()

	var answers []chan Finding
	start := func(name string, part any) {
		answer := make(chan Finding, 1)
		answers = append(answers, answer)
		unwatch := context.AfterFunc(tidied, func() { answer <- Finding{Name: name, Err: fmt.Errorf("no answer within %s", limit)} })
		go func() {
			found, err := probe(ctx, part)
			if err != nil && ctx.Err() != nil {
				err = fmt.Errorf("gave up after %s: %w", limit, err)
			}
			if unwatch() {
				answer <- Finding{name, found, err}
			}
		}()
	}
	start("data_dir", a.data)
	for _, s := range a.now().config.Sources {
		start("source "+s.Name, s.Source)
	}
	for _, s := range a.now().config.Sinks {
		tellWindow(s)
		start("sink "+s.Name, s.Sink)
	}
	for _, answer := range answers {
		findings = append(findings, <-answer)
	}
	return findings
}

func probe(ctx context.Context, part any) (string, error) {
	prober, ok := part.(component.Prober)
	if !ok {
		return "", nil
	}
	if closer, ok := part.(io.Closer); ok {
		defer closer.Close() //nolint:errcheck // nothing was written
	}
	return prober.Probe(ctx)
}

// Probe implements component.Prober.
func (d dataDir) Probe(context.Context) (string, error) {
	return "can write in " + d.path, disk.TryFolder(d.path)
}
