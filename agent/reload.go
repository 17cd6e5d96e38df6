package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
)

// reloadPatience bounds each wait of a reload, unless shutdown_timeout is less.
const reloadPatience = 5 * time.Second

// ConfigReport is about the config in force.
type ConfigReport struct {
	Path     string    `json:"path"`
	Version  string    `json:"version"` // begins the SHA-256 of its text
	LoadedAt time.Time `json:"loaded_at"`
	Reloads
}

// Reloads is how those of this run went.
type Reloads struct {
	Done      int64     `json:"reloads"`
	Refused   int64     `json:"refused_reloads"`
	LastAt    time.Time `json:"last_reload_at,omitzero"`
	LastError string    `json:"last_reload_error,omitempty"` // may quote the config
}

// Reloaded is what a reload did.
type Reloaded struct {
	Path, Version           string
	Added, Changed, Removed []string // such as "sink lake"
	Restarted               []string // though unchanged, as with their channel
	Warnings                []string
}

func (r Reloaded) String() string {
	var parts []string
	tell := func(did string, names []string) {
		if names != nil {
			parts = append(parts, did+" "+strings.Join(names, ", "))
		}
	}
	tell("added", r.Added)
	tell("changed", r.Changed)
	tell("removed", r.Removed)
	tell("restarted", r.Restarted)
	return fmt.Sprintf("reloaded %s, version %s: %s", r.Path, r.Version, cmp.Or(strings.Join(parts, "; "), "no component has changed"))
}

func halfWay(err error) error {
	return fatal{fmt.Errorf("the reload failed half way, so the agent ends: %w", err)}
}

// Reload puts in force what the config's file now says, or else leaves all as it is. It waits for Run.
func (a *Agent) Reload(ctx context.Context) (r Reloaded, err error) {
	err = a.exclusively(ctx, func() error {
		defer a.tellReloading()()
		r, err = a.reload()
		a.record(r, err)
		if a.options.AfterReload != nil {
			a.options.AfterReload()
		}
		return err
	})
	return r, err
}

// quotedLine is one of those that follow a problem, to show its place.
var quotedLine = regexp.MustCompile(`\n {4}.*`)

func (a *Agent) record(r Reloaded, err error) {
	tally := *a.reloads.Load()
	defer a.reloads.Store(&tally)
	if tally.LastAt, tally.LastError = time.Now(), ""; err == nil {
		tally.Done++
		a.options.Log.Info(r.String())
		for _, warning := range r.Warnings {
			a.options.Log.Warn(warning)
		}
		return
	}
	tally.Refused++
	tally.LastError = strings.Join(strings.Fields(quotedLine.ReplaceAllString(err.Error(), "")), " ")
	if _, ends := errors.AsType[fatal](err); !ends {
		a.options.Log.Error(fmt.Sprintf("reload refused, so version %s stays in force: %s", a.now().config.Version, tally.LastError))
	}
}

// loadAgain names the file in full, as advice goes to someone in another folder.
func (a *Agent) loadAgain() (*conf.Config, *manifest, error) {
	running := a.now().config
	path, err := filepath.Abs(running.Path)
	if err != nil {
		return nil, nil, err
	}
	config, err := conf.Reload(path, running, Kinds, a.options.env(), a.options.Log)
	if err != nil {
		return nil, nil, err
	}
	if withoutLinks(config.DataDir) != a.realData() {
		return nil, nil, fmt.Errorf("%s: data_dir cannot change from %s to %s in a reload. Stop the agent, move the folder, and start it again",
			config.DataDirAt, a.data.path, config.DataDir)
	}
	m, err := a.data.existingManifest()
	return config, m, err
}

func (a *Agent) patience() time.Duration { return min(reloadPatience, a.now().config.ShutdownTimeout) }

func (a *Agent) reload() (Reloaded, error) {
	old := a.now()
	if sources, _ := old.tasks(); a.options.Once || !slices.ContainsFunc(sources, (*task).running) {
		return Reloaded{}, errors.New("this run ends with its input, and does not reload")
	}
	config, m, err := a.loadAgain()
	if err != nil {
		return Reloaded{}, err
	}
	if err := errors.Join(checkFeeder(old.config, config), checkPorts(old.config, config)); err != nil {
		return Reloaded{}, err
	}
	if err := m.checkOrphans(config, a.data.loadCheckpoint, a.letFinish); err != nil {
		return Reloaded{}, err
	}
	if err := a.setAdmin(config.Admin); err != nil {
		return Reloaded{}, fmt.Errorf("%s: %w", config.AdminBlock.At, err)
	}
	m.adopt(config)
	if err := a.saveManifest(m); err != nil { // also if unchanged, which shows that the disk takes writes
		return Reloaded{}, errors.Join(err, a.setAdmin(old.config.Admin))
	}

	kept, ended := a.divide(m, config)
	r := differences(old.config, config, ended)
	if r.Warnings, err = a.retire(ended, m, config); err != nil {
		return r, halfWay(err)
	}
	p, err := a.assemble(m, config, kept, a.data.checkpointsOnce())
	if err != nil {
		return r, halfWay(err)
	}
	p.succeed(ended)
	a.pipeline.Store(p)
	a.launch(p)
	r.Warnings = append(r.Warnings, a.awaitListeners()...)
	return r, nil
}

func checkFeeder(running, next *conf.Config) error {
	s, feeder := feederOf(next)
	if _, old := feederOf(running); old != feeder {
		return fmt.Errorf("%s: a stdin source is added, removed or given another linger only by a restart", cmp.Or(s.At, next.Path))
	}
	return nil
}

// letFinish is checkEmpty for a sink that may be running, and so may yet deliver all that it has been given by now.
func (a *Agent) letFinish(e entry) error {
	i := slices.IndexFunc(a.now().deliveries, func(d *delivery) bool { return d.dir == a.data.dirOf(e) })
	if i < 0 {
		return a.data.checkEmpty(e)
	}
	return cmp.Or(a.drain(a.now().deliveries[i]), a.data.checkNoLetters(e))
}

func (a *Agent) drain(d *delivery) error {
	if total, _ := d.counts(); total.Queued == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(a.abort, a.patience())
	defer cancel()
	if err := d.flush(ctx, d.journal.End().Offset); err != nil {
		total, _ := d.counts()
		return fmt.Errorf("sink %q has %d undelivered events (%w)", d.Name, total.Queued, err)
	}
	return nil
}

// retire ends components as a stop would, but sooner.
func (a *Agent) retire(ended *pipeline, m *manifest, next *conf.Config) (warnings []string, err error) {
	if err := a.halt(&pipeline{intakes: ended.intakes}, a.patience()); err != nil {
		return nil, err
	}
	// A sink that leaves with its source is the last chance of the events that came meanwhile.
	for _, d := range ended.deliveries {
		leaves := func(e entry) bool { return a.data.dirOf(e) == d.dir && named(next.Sinks, e.Name).Sink == nil }
		if slices.ContainsFunc(m.Entries, leaves) && slices.ContainsFunc(ended.intakes, func(in *intake) bool { return in.journal == d.journal }) {
			if err := a.drain(d); err != nil {
				warnings = append(warnings, err.Error())
			}
		}
	}
	return warnings, a.halt(ended, a.patience())
}

// succeed takes over from the components that have ended: their room in the channel, and the totals of this run.
func (p *pipeline) succeed(ended *pipeline) {
	carry := func(from, to conf.Identity, names ...string) {
		for name, n := range from.Status.Counts() {
			if slices.Contains(names, name) && from.Status != to.Status {
				to.Status.Add(name, n)
			}
		}
	}
	for _, in := range p.intakes {
		if i := slices.IndexFunc(ended.intakes, func(old *intake) bool { return old.id == in.id }); i >= 0 {
			carry(ended.intakes[i].Identity, in.Identity, CountEvents, CountBytes, CountFiltered, component.CountLost, component.CountDropped)
		}
	}
	for _, old := range ended.deliveries {
		old.hold.Release()
		if i := slices.IndexFunc(p.deliveries, func(d *delivery) bool { return d.dir == old.dir }); i >= 0 {
			carry(old.Identity, p.deliveries[i].Identity, component.CountFiles)
			p.deliveries[i].atStart = old.atStart
		}
	}
}
