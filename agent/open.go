package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
	"weblog-agent/internal/journal"
)

// Open locks data_dir and recovers its state. Run must follow.
func (a *Agent) Open() (err error) {
	if a.lock, err = a.data.lock(); err != nil {
		return err
	}
	a.lock = controlled{a.lock, a.stopAdmin}
	if err = a.setAdmin(a.now().config.Admin); err == nil {
		err = a.recover()
	}
	if err != nil {
		return errors.Join(err, a.lock.Close())
	}
	return nil
}

func (a *Agent) recover() error {
	config, load := a.now().config, a.data.checkpointsOnce()
	m, err := a.data.loadManifest()
	if err != nil {
		return err
	}
	if err := m.checkOrphans(config, load, a.data.checkEmpty); err != nil {
		return err
	}
	// A killed agent may have left a rename that only the page cache knows of.
	if err := a.ballast.withRoom(func() error { return a.data.fs.SyncDir(a.data.path) }); err != nil {
		return err
	}
	if m.Made == 0 {
		a.options.Log.Info("starting with no saved positions, in " + a.data.path)
	}
	if m.adopt(config) {
		if err := a.saveManifest(m); err != nil {
			return err
		}
	}
	p, err := a.assemble(m, config, &pipeline{}, load)
	if err == nil {
		a.pipeline.Store(p)
	}
	return err
}

func (a *Agent) saveManifest(m *manifest) error {
	return a.ballast.withRoom(func() error { return a.data.saveManifest(m) })
}

// assemble opens the components of a config, but for those that are kept from the last, and starts none.
func (a *Agent) assemble(m *manifest, config *conf.Config, kept *pipeline, load checkpoints) (*pipeline, error) {
	p := &pipeline{config: config, since: time.Now()}
	for _, c := range config.Channels {
		if err := a.assembleChannel(p, m, c, kept, load); err != nil {
			return nil, err
		}
	}
	forgotten := m.Forgotten != nil
	if err := a.data.sweep(m); err != nil {
		return nil, err
	}
	if m.settle(config) || forgotten {
		return p, a.saveManifest(m)
	}
	return p, nil
}

func (a *Agent) assembleChannel(p *pipeline, m *manifest, c conf.Channel, kept *pipeline, load checkpoints) (err error) {
	id, ch := m.find(RoleChannel, c.Name).ID, named(kept.channels, c.Name)
	if ch != nil {
		defer ch.journal.NewHold(journal.Position{}, false).Release() // until the new sinks have theirs
	}
	sinks, live := a.data.survey(m, id, p.config, load), m.sourcesOn(id)
	options := c.Channel.Journal(a.data.fs, a.data.dirOf(entry{Role: RoleChannel, ID: id}))
	if ch != nil {
		ch.journal.Resize(options.Capacity)
	} else if err := a.ballast.withRoom(func() (err error) {
		ch, err = a.openChannel(c, id, options, sinks, live)
		return err
	}); err != nil {
		return fmt.Errorf("channel %q: %w", c.Name, err)
	}
	p.channels = append(p.channels, ch)

	for _, s := range p.config.Sources {
		if s.Channel == c.Name {
			p.intakes = append(p.intakes, cmp.Or(named(kept.intakes, s.Name), a.newIntake(m, p.config, s, ch.journal)))
		}
	}
	first := sinks.oldestIn(ch.journal)
	for _, s := range p.config.Sinks {
		if s.Channel != c.Name {
			continue
		}
		d := named(kept.deliveries, s.Name)
		if d == nil {
			if d, err = a.newDelivery(m, s, load); err == nil {
				err = d.join(ch.journal, first, live, m.find(RoleSink, s.Name).Removed)
			}
			if err != nil {
				return err
			}
		}
		p.deliveries = append(p.deliveries, d)
	}
	return nil
}

func (a *Agent) openChannel(c conf.Channel, id string, options journal.Options, sinks survey, live map[string]bool) (*channel, error) {
	if err := disk.MkdirAll(a.data.fs, options.Dir, disk.PrivateDir); err != nil {
		return nil, err
	}
	options.OnDiskFull = a.ballast.drop
	j, err := journal.Open(options, c.Status, sinks.furthest)
	if err != nil {
		return nil, err
	}
	j.Remember(sinks.lowest, func(source string) bool { return live[source] })
	for dir, saved := range sinks.removed {
		if saved.Cursor.Offset > j.End().Offset { // as join does for the others
			saved.Cursor = j.End()
			if err := saveSealed(a.data.fs, checkpointPath(dir), saved); err != nil {
				return nil, err
			}
		}
	}
	return &channel{c.Identity, id, j, sync.OnceValue(j.Close)}, nil
}

func (a *Agent) newIntake(m *manifest, config *conf.Config, s conf.Source, j *journal.Journal) *intake {
	e := *m.find(RoleSource, s.Name)
	id, readers := e.marksID(), func() []*delivery { return a.now().readersOf(j) }
	return &intake{Source: s, id: id, journal: j, readers: readers, offer: component.Intake{
		Once: a.runsOnce(config, s), Ours: a.ours, Volatile: j.Volatile, Identity: m.identityOf(e), Rewound: e.Rewinds > 0,
		Checkpointed: func(urge bool) map[uint64]event.Mark { return checkpointed(readers(), id, urge) },
	}}
}

// runsOnce also holds for standard input where it is the only source, so that the agent ends with it.
func (a *Agent) runsOnce(config *conf.Config, s conf.Source) bool {
	_, feeds := s.Source.(component.Feeder)
	return a.options.Once || feeds && len(config.Sources) == 1
}

func (a *Agent) newDelivery(m *manifest, s conf.Sink, load checkpoints) (*delivery, error) {
	e := *m.find(RoleSink, s.Name)
	d := &delivery{
		Sink: s, sink: s.Sink, fs: a.data.fs, dir: a.data.dirOf(e), ballast: a.ballast, reads: m.idsOf(s.From),
		dead: newDeadLetters(a.data.fs, a.data.dirOf(e)), released: make(chan struct{}, 1), shipped: make(chan struct{}, 1), orders: make(chan *order),
	}
	d.counter = newCounter(s)
	d.spooler, _ = s.Sink.(component.Spooler)
	d.transactor, _ = s.Sink.(component.Transactor)
	if err := a.ballast.withRoom(func() error {
		return errors.Join(disk.MkdirAll(d.fs, d.dir, disk.PrivateDir), d.fs.SyncDir(d.dir))
	}); err != nil {
		return nil, err
	}
	saved, err := load(e)
	if saved != nil {
		d.saved = *saved
	}
	return d, err
}

// join gives a sink its hold on the channel. One that has never run starts from first, and so
// does one that returns to the config, unless it had got further.
func (d *delivery) join(j *journal.Journal, first checkpoint, live map[string]bool, returns bool) error {
	c, isNew := d.saved, d.saved.Marks.Marks == nil || returns && d.saved.Cursor.Offset < first.Cursor.Offset
	if isNew {
		c.Cursor, c.Marks = first.Cursor, first.clone().Marks
	}
	rewound := false
	for c := &c; c != nil; c = c.Prepared {
		maps.DeleteFunc(c.Marks.Marks, func(key event.StreamKey, _ event.Mark) bool { return !live[key.Source] })
		// The frames beyond the end are gone, and others will take their place. The
		// cursor must be stored before they do; the marks tell what the sink has had.
		if c.Cursor.Offset > j.End().Offset {
			c.Cursor, rewound = j.End(), true
		}
		if c.Again > j.End().Offset {
			c.Again, rewound = j.End().Offset, true
		}
	}
	if isNew || rewound {
		if err := d.ballast.withRoom(func() error { return d.save(c) }); err != nil {
			return err
		}
	}
	if isNew && j.End().Offset > 0 {
		d.Status.Notef("new", "new sink; it starts at the oldest event that the channel still holds, %d events back", j.End().Events-c.Cursor.Events)
	}
	if repeater, ok := d.sink.(component.Repeater); ok && j.Volatile {
		repeater.SetPin(d.pin)
	}
	d.journal, d.hold = j, j.NewHold(c.Cursor, d.WhenFull == "skip")
	d.reached, d.reachedAt = c.Marks.Marks, c.Cursor
	d.shown, d.shownAt, d.atStart = c.Counts.clone(), c.Cursor, c.Counts.behind(c.Cursor, j.End()).clone()
	return nil
}
