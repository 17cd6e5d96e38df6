package flume

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// group is a sink group.
type group struct {
	section
	failover bool
	priority map[string]int64
}

var processorTypes = types[bool]{ // true for failover
	role: "sink processor", prefix: "org.apache.flume.sink.",
	known: map[string]bool{
		"default DefaultSinkProcessor": false, "failover FailoverSinkProcessor": true, "load_balance LoadBalancingSinkProcessor": false,
	},
	nearest: [][2]string{{"fail", "failover"}, {"", "load_balance"}},
}

// groups gives each sink's group, by the sink's name.
func (w *wiring) groups() map[string]*group {
	groups := map[string]*group{}
	for _, s := range w.listed("sinkgroups") {
		g, members := &group{section: s, priority: map[string]int64{}}, s.get("sinks")
		_, g.failover, _ = processorTypes.find(s, s.get("processor.type").or("default"))
		if !members.given {
			s.warn(members, "the group has no key sinks, so it is left out")
		}
		channels := map[string]bool{}
		for i, name := range members.words() {
			if !slices.Contains(w.agent.get("sinks").words(), name) {
				s.warn(members, "there is no sink %.100q", name)
			} else if groups[name] != nil {
				s.fail(members, "%s is in the group %s already", name, groups[name].name)
			} else {
				channels[w.agent.sub("sinks."+name).get("channel").text] = true
			}
			groups[name] = g
			g.priority[name], _ = s.number("processor.priority."+name, int64(-1-i))
		}
		if g.failover && len(channels) > 1 {
			s.fail(members, "the failover group %s has sinks on different channels, which is not supported. Give them one channel", s.name)
		}
		s.ignore("processor.maxpenalty processor.backoff processor.selector.maxTimeOut", "a collector that failed is tried last for 30 s")
		s.ignore("processor.selector", "collectors are taken in turn")
		s.finish()
	}
	return groups
}

// Sinks of a kind are alike if they agree in these settings: any of them could have taken an event, so only one may.
var essential = strings.Fields("path format brokers zookeeper topic table family columns")

func alike(a, b *block) bool {
	same := func(name string) bool { return canonical(a.get(name)) == canonical(b.get(name)) }
	if a.kind == "avro" && (!same("compression") || len(a.blocks) != len(b.blocks)) { // one sink has one way to speak
		return false
	}
	return a.kind == b.kind && !slices.ContainsFunc(essential, func(name string) bool { return !same(name) })
}

func canonical(setting any) string {
	if list, isList := setting.([]string); isList {
		setting = slices.Sorted(slices.Values(list))
	}
	return strings.TrimRight(fmt.Sprint(setting), "/")
}

// mergeSinks translates the sinks of one queue, and makes one of those that are alike.
func mergeSinks(sinks []outlet, known headers) (merged []*block) {
	var sets [][]outlet
	blocks := map[string]*block{}
	for _, o := range sinks {
		b := o.translate(known)
		b.name, blocks[o.prefix] = o.name, b
		if i := slices.IndexFunc(merged, func(other *block) bool { return alike(other, b) }); i >= 0 {
			sets[i] = append(sets[i], o)
			o.change(o.here(), "it is like %s, so the two become one sink with the settings of that one, and nothing is written twice", merged[i].name)
			continue
		}
		if i := slices.IndexFunc(slices.Concat(sets...), func(other outlet) bool { return o.group != nil && other.group == o.group }); i >= 0 {
			o.group.fail(o.group.get("sinks"), "the group %s has the unlike sinks %s and %s, which is not supported. A group may hold Avro sinks, or sinks with the same destination and format. "+
				"Keep one: the channel holds its events while it fails", o.group.name, slices.Concat(sets...)[i].name, o.name)
		} else if len(merged) > 0 {
			o.warn(o.here(), "in Flume it splits its channel's events with the unlike sink %s. Here each of them gets every event", merged[0].name)
		}
		sets, merged = append(sets, []outlet{o}), append(merged, b)
	}
	for i, set := range sets {
		if merged[i].kind == "avro" && len(set) > 1 {
			joinCollectors(merged[i], set, blocks)
		}
	}
	return merged
}

// joinCollectors gives one Avro sink the addresses of all.
func joinCollectors(b *block, set []outlet, blocks map[string]*block) {
	g := set[0].group
	failover := g != nil && g.failover && !slices.ContainsFunc(set, func(o outlet) bool { return o.group != g })
	if failover {
		slices.SortStableFunc(set, func(a, b outlet) int { return cmp.Compare(g.priority[b.name], g.priority[a.name]) })
	}
	var addresses []string
	for _, o := range set {
		if own, _ := blocks[o.prefix].get("addresses").([]string); len(own) > 0 && !slices.Contains(addresses, own[0]) {
			addresses = append(addresses, own[0])
		}
	}
	b.put("addresses", addresses, set[0].here())
	if !failover && len(addresses) > 1 {
		b.put("mode", "balance", set[0].here())
	}
}
