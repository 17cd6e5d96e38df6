package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"weblog-agent/internal/admin"
	"weblog-agent/internal/component"
	"weblog-agent/internal/journal"
)

// adminPort is the admin listener in force. The zero value is none.
type adminPort struct {
	server *admin.Server
	stop   func()
}

// setAdmin makes the listener that of a config, which may have none. If it cannot, the one before stays.
func (a *Agent) setAdmin(next *admin.Server) error {
	old := a.admin.server
	if next == old { // as conf.Reload gives it when unchanged
		return nil
	}
	a.stopAdmin() // first, as the two may want the same port
	err := a.startAdmin(next)
	if err != nil {
		err = errors.Join(err, a.startAdmin(old))
	}
	return err
}

func (a *Agent) startAdmin(s *admin.Server) error {
	if s == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	l, err := s.Listen(ctx)
	if err != nil {
		cancel()
		return err
	}
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(l, admin.Agent{Pipeline: a.drawing, Charts: a.Charts, Metrics: &collector{agent: a}}) })
	a.admin = adminPort{s, func() {
		cancel()
		serving.Wait()
	}}
	return nil
}

func (a *Agent) stopAdmin() {
	if a.admin.server != nil {
		a.admin.stop()
		a.admin = adminPort{}
	}
}

// unready says why senders should go elsewhere. A failing sink is no reason while its channel has room.
func (a *Agent) unready() (reasons []string) {
	if !a.Ready() {
		reasons = append(reasons, "the agent is starting or stopping, or a source cannot listen")
	}
	for _, c := range a.now().channels {
		if c.Status.Failing(journal.FullKey) {
			reasons = append(reasons, fmt.Sprintf("channel %s is full", c.Name))
		}
	}
	return reasons
}

// drawing is the part of a report that anyone may see.
func (a *Agent) drawing() admin.Pipeline {
	r := a.Report()
	p := admin.Pipeline{
		Config: filepath.Base(r.Config.Path), ConfigVersion: r.Config.Version, ReloadFailed: r.Config.LastError != "",
		Uptime: r.Time.Sub(r.Started).Seconds(), Unready: a.unready(),
	}
	for _, s := range r.Sources {
		n := nodeOf(RoleSource, s.ComponentReport, s.Channel, Backlog{})
		n.Events, n.Filtered, n.UnreadBytes = s.Counts[CountEvents], s.Counts[CountFiltered], s.Counts[component.CountUnread]
		n.Lost, n.LostBytes = s.Counts[component.CountDropped], s.Counts[component.CountLost]
		p.Nodes = append(p.Nodes, n)
	}
	for _, c := range r.Channels {
		n := nodeOf(RoleChannel, c.ComponentReport, c.Name, c.Backlog)
		n.Events, n.Capacity = c.Events, c.Capacity
		p.Nodes = append(p.Nodes, n)
	}
	for _, s := range r.Sinks {
		n := nodeOf(RoleSink, s.ComponentReport, s.Channel, s.Backlog)
		n.Events, n.Filtered, n.DeadLetters, n.Lost = s.Total.Delivered, s.Total.Filtered, s.Total.DeadLetters, s.Total.AllLost()
		n.From, n.OpenFiles = s.From, s.OpenFiles
		if s.Stuck() && !s.Failing() {
			n.Conditions = append(n.Conditions, admin.Condition{Level: slog.LevelError.String(), Gist: "it has work, and has finished none for over a minute"})
		}
		p.Nodes = append(p.Nodes, n)
	}
	return p
}

func nodeOf(role Role, c ComponentReport, channel string, b Backlog) admin.Node {
	n := admin.Node{
		Role: string(role), Name: c.Name, Kind: c.Kind, Channel: channel, Rate: c.Rate,
		Queued: b.Events, QueuedBytes: b.Bytes, Oldest: float64(b.Age), FullIn: (*float64)(b.FullIn), ByDisk: b.FullBy == ByDisk,
	}
	for _, condition := range c.Conditions {
		shown := admin.Condition{Level: condition.Level.String(), Gist: condition.Gist}
		if !slices.Contains(n.Conditions, shown) { // as when every file has the same
			n.Conditions = append(n.Conditions, shown)
		}
	}
	return n
}
