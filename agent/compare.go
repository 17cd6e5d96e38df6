package agent

import (
	"maps"
	"slices"

	"weblog-agent/conf"
)

// divide tells the running components that can go on under a config from those that must end. It puts
// the first in that config, in place of their twins.
func (a *Agent) divide(m *manifest, config *conf.Config) (kept, ended *pipeline) {
	old, kept, ended := a.now(), &pipeline{}, &pipeline{}
	for _, c := range old.channels {
		i := slices.IndexFunc(config.Channels, func(next conf.Channel) bool { return next.Name == c.Name && next.Kind == c.Kind })
		if i >= 0 && m.find(RoleChannel, c.Name).ID == c.id {
			kept.channels, config.Channels[i].Status = append(kept.channels, c), c.Status
		} else {
			ended.channels = append(ended.channels, c)
		}
	}
	for _, in := range old.intakes {
		s := named(config.Sources, in.Name)
		if s.Digest == in.Digest && named(kept.channels, s.Channel) != nil && m.find(RoleSource, s.Name).marksID() == in.id && a.runsOnce(config, s) == in.offer.Once {
			kept.intakes = append(kept.intakes, in)
		} else {
			ended.intakes = append(ended.intakes, in)
		}
	}
	for _, d := range old.deliveries {
		i := slices.IndexFunc(config.Sinks, func(s conf.Sink) bool {
			return s.Name == d.Name && s.Digest == d.Digest && named(kept.channels, s.Channel) != nil &&
				a.data.dirOf(*m.find(RoleSink, s.Name)) == d.dir && (s.FromAll || maps.Equal(m.idsOf(s.From), d.reads))
		})
		if i >= 0 {
			s := d.Sink
			s.From = config.Sinks[i].From
			kept.deliveries, config.Sinks[i] = append(kept.deliveries, d), s
		} else {
			ended.deliveries = append(ended.deliveries, d)
		}
	}
	return kept, ended
}

func differences(old, next *conf.Config, ended *pipeline) Reloaded {
	r := Reloaded{Path: next.Path, Version: next.Version}
	compare(&r, string(RoleSource)+" ", old.Sources, next.Sources)
	compare(&r, string(RoleChannel)+" ", old.Channels, next.Channels)
	compare(&r, string(RoleSink)+" ", old.Sinks, next.Sinks)
	compare(&r, "admin", []conf.Identity{old.AdminBlock}, []conf.Identity{next.AdminBlock})
	r.Restarted = append(unchanged(string(RoleSource)+" ", ended.intakes, next.Sources), unchanged(string(RoleSink)+" ", ended.deliveries, next.Sinks)...)
	return r
}

func unchanged[Old, Next identified](prefix string, old []Old, next []Next) (names []string) {
	for _, c := range old {
		if named(next, c.ID().Name).ID().Digest == c.ID().Digest {
			names = append(names, prefix+c.ID().Name)
		}
	}
	return names
}

// absent reports the zero that stands for a block which a config lacks.
func absent(id conf.Identity) bool { return id.Status == nil }

func compare[T identified](r *Reloaded, prefix string, old, next []T) {
	for _, c := range next {
		switch now, before := c.ID(), named(old, c.ID().Name).ID(); {
		case absent(now) || now.Digest == before.Digest:
		case absent(before):
			r.Added = append(r.Added, prefix+now.Name)
		default:
			r.Changed = append(r.Changed, prefix+now.Name)
		}
	}
	for _, c := range old {
		if before := c.ID(); !absent(before) && absent(named(next, before.Name).ID()) {
			r.Removed = append(r.Removed, prefix+before.Name)
		}
	}
}
