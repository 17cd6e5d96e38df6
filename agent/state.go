package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"weblog-agent/internal/control"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/journal"
	"weblog-agent/internal/setting"
)

// StateEntry is a component that has state in data_dir.
type StateEntry struct {
	Role       Role
	Kind, Name string
	Channel    string
	Orphan     bool    // the config no longer has it
	Counts     *Counts // of a sink, as of its last checkpoint
	Err        error
}

// DataDir is the folder of the agent's state.
func (a *Agent) DataDir() string { return a.data.path }

// CheckState refuses a config that would orphan state, as a start would.
func (a *Agent) CheckState() error {
	m, err := a.data.loadManifest()
	if errors.Is(err, fs.ErrPermission) {
		return nil // a config can be checked by someone who may not run it
	} else if err != nil {
		return err
	}
	empty := a.data.checkEmpty
	if errors.Is(disk.Probe(control.LockPath(a.data.path)), disk.ErrLocked) { // a reload lets a sink that is to go catch up
		empty = a.data.checkNoLetters
	}
	return m.checkOrphans(a.now().config, a.data.loadCheckpoint, empty)
}

// ListState works beside a running agent.
func (a *Agent) ListState() ([]StateEntry, error) {
	m, err := a.data.loadManifest()
	wanted := wantedBy(a.now().config)
	var list []StateEntry
	for _, e := range m.Entries {
		s := StateEntry{Role: e.Role, Kind: e.Kind, Name: e.Name, Channel: m.nameOf(e.Channel), Orphan: wanted.find(e.Role, e.Name) == nil}
		if e.Role == RoleSink {
			s.Counts, s.Err = a.data.countsOf(e)
		}
		list = append(list, s)
	}
	return list, err
}

func (d dataDir) countsOf(sink entry) (*Counts, error) {
	c, err := d.loadCheckpoint(sink)
	if c == nil {
		return &Counts{}, err
	} else if sink.Removed { // nothing is queued for it
		return &c.Counts, nil
	}
	end, err := journal.Peek(d.fs, d.dirOf(entry{Role: RoleChannel, ID: sink.Channel}))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return new(c.Counts.behind(c.Cursor, end)), err
}

// existingManifest is for commands, which have nothing to do in a data_dir that no agent has used.
func (d dataDir) existingManifest() (*manifest, error) {
	m, err := d.loadManifest()
	if err == nil && m.Made == 0 {
		err = fmt.Errorf("%s has no state: this config has not run", d.path)
	}
	return m, err
}

// named is find for a name that a user has typed.
func (m *manifest) named(role Role, name string) (*entry, error) {
	if e := m.find(role, name); e != nil {
		return e, nil
	}
	var names []string
	for _, e := range m.Entries {
		if e.Role == role {
			names = append(names, e.Name)
		}
	}
	return nil, fmt.Errorf("data_dir has no state of a %s %q. %s", role, name, setting.Suggest(name, names))
}

// withEntry gives use the named entry, under the lock.
func (d dataDir) withEntry(role Role, name string, use func(*manifest, *entry) error) (err error) {
	if _, err := d.existingManifest(); err != nil { // locking would make data_dir
		return err
	}
	lock, err := d.lock()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	m, err := d.loadManifest()
	if err != nil {
		return err
	}
	e, err := m.named(role, name)
	if err != nil {
		return err
	}
	return use(m, e)
}

func (d dataDir) checkEmpty(e entry) error {
	if e.Role != RoleSink {
		return nil
	}
	counts, err := d.countsOf(e)
	if err != nil {
		return fmt.Errorf("sink %q may have undelivered events, as its state is unreadable", e.Name)
	}
	if counts.Queued > 0 {
		return fmt.Errorf("sink %q has %d undelivered events", e.Name, counts.Queued)
	}
	return d.checkNoLetters(e)
}

func (d dataDir) checkNoLetters(e entry) error {
	dead := newDeadLetters(d.fs, d.dirOf(e))
	if size, _ := dead.size(); size > 0 {
		return fmt.Errorf("sink %q has dead letters in %s", e.Name, dead.path)
	}
	return nil
}

func removeTree(fsys disk.FS, path string) (err error) {
	names, _ := fsys.List(path) // a file has none
	for _, name := range names {
		err = errors.Join(err, removeTree(fsys, filepath.Join(path, name)))
	}
	return errors.Join(err, disk.Discard(fsys, path))
}
