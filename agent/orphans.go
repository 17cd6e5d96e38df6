package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"weblog-agent/conf"
	"weblog-agent/internal/count"
)

// checkOrphans refuses a config that would leave state behind, and so lose or repeat events. A component may
// leave the config if nothing suggests that it was renamed, and if empty, which may take a while, has no objection.
func (m *manifest) checkOrphans(cfg *conf.Config, load checkpoints, empty func(entry) error) error {
	wanted := wantedBy(cfg)
	errs := make([]error, len(m.Entries))
	for i, e := range m.Entries {
		errs[i] = cmp.Or(m.checkSuccession(cfg, wanted, e), checkResumable(cfg, e, load))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	var checks sync.WaitGroup
	for i, e := range m.Entries {
		if !e.Removed && wanted.find(e.Role, e.Name) == nil {
			checks.Go(func() {
				if err := empty(e); err != nil {
					errs[i] = fmt.Errorf("%w, and %s no longer has it.\n  To keep them, put it back until it has none.\n  If it was removed: %s",
						err, cfg.Path, forgetCommand(cfg, e))
				}
			})
		}
	}
	checks.Wait()
	return errors.Join(errs...)
}

func (m *manifest) checkSuccession(cfg *conf.Config, wanted *manifest, e entry) error {
	now, channel := wanted.find(e.Role, e.Name), m.nameOf(e.Channel)
	switch successor := m.successor(wanted, e); {
	case successor != nil:
		return fmt.Errorf("%s: %s %q is new, and %s has the state of %[2]s %[5]q, which the config no longer has.\n"+
			"  If it was renamed: weblog-agent state rename -f %[6]s %[2]s %[5]s %[3]s\n  If it was removed: %[7]s",
			successor.at, e.Role, successor.Name, cfg.DataDir, e.Name, cfg.Path, forgetCommand(cfg, e))
	case now == nil || e.Role == RoleChannel: // both kinds of channel read the same segments
	case now.Kind != e.Kind:
		return fmt.Errorf("%s: %s %q was of kind %q and is now %q, which cannot take over its state.\n  Let it finish as it was, then: %s",
			now.at, e.Role, e.Name, e.Kind, now.Kind, forgetCommand(cfg, e))
	case now.Channel != channel && m.successor(wanted, *m.find(RoleChannel, channel)) == nil:
		return fmt.Errorf("%s: %s %q has its position in channel %q, and cannot take it to %q.\n  To start it afresh there: %s",
			now.at, e.Role, e.Name, channel, now.Channel, forgetCommand(cfg, e))
	}
	return nil
}

// checkResumable refuses a sink that would count something else than its totals are of, or that returns to a damaged checkpoint.
func checkResumable(cfg *conf.Config, e entry, load checkpoints) error {
	s := named(cfg.Sinks, e.Name)
	if e.Role != RoleSink || s.Sink == nil {
		return nil
	}
	saved, err := load(e)
	if err != nil && e.Removed { // any other may be running, and then writes its checkpoint anew
		return err
	} else if saved == nil {
		return nil
	}
	if err := count.Check(s.Count, saved.Groups); err != nil {
		return fmt.Errorf("%s: sink %q cannot go on: %w.\n  To count afresh: %s", s.At, e.Name, err, forgetCommand(cfg, e))
	}
	return nil
}

// successor finds the new component that may be e under another name. Where several of a kind are renamed, they pair off in order.
func (m *manifest) successor(wanted *manifest, e entry) *entry {
	missingFrom := func(other *manifest, all []entry) []entry {
		return slices.DeleteFunc(slices.Clone(all), func(c entry) bool {
			return c.Role != e.Role || c.Kind != e.Kind && e.Role != RoleChannel || c.Removed || other.find(c.Role, c.Name) != nil
		})
	}
	i, newcomers := slices.Index(missingFrom(wanted, m.Entries), e), missingFrom(m, wanted.Entries)
	if i < 0 || len(newcomers) == 0 {
		return nil
	}
	return &newcomers[min(i, len(newcomers)-1)]
}

func forgetCommand(cfg *conf.Config, e entry) string {
	return fmt.Sprintf("weblog-agent state forget -f %s %s %s", cfg.Path, e.Role, e.Name)
}
