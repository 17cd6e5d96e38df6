package flume

import (
	"maps"
	"slices"
	"strings"

	"weblog-agent/internal/setting"
)

// In Flume a source writes to many channels, and a channel's sinks share its events. Here a source writes to
// one, and each sink sees all of it. So the queues that a source joins become one channel, on which
// each sink chooses its own queue's events with from and where.

// queue is a channel of Flume's. A Kafka channel is two: one that is written, and one that is read.
type queue struct {
	section
	durable     bool
	capacity    size     // that the file asks for
	transaction int64    // its capacity in events, if Flume has one
	dirs        []string // of a file channel
	unknown     *block   // for a type that cannot be translated
	routes      []route
	sinks       []outlet
	joined      *queue // an earlier one that is part of the same channel
}

func (q *queue) first() *queue {
	for q.joined != nil {
		q = q.joined
	}
	return q
}

// route is the way from a source into a queue.
type route struct {
	*inlet
	where    value // empty for every event
	optional bool
}

// inlet is a source. Its blocks are several where taildir's groups differ.
type inlet struct {
	section
	blocks  []*block
	headers headers
	queue   *queue // one of those that it writes to
}

// outlet is a sink, which is translated for the headers that reach it.
type outlet struct {
	section
	translate func(headers) *block
	group     *group
}

// wiring is the agent's components, as they are connected.
type wiring struct {
	agent   section
	queues  []*queue
	in, out map[string]*queue // by the name of Flume's channel
	kafka   []*queue          // the ends that are written
	inlets  []*inlet
}

const maxComponents = 1000

// listed gives the components of a role that have a type. Flume leaves the others out too.
func (w *wiring) listed(role string) (all []section) {
	list := w.agent.get(role)
	if len(list.words()) > maxComponents {
		w.agent.fail(list, "lists over %d names", maxComponents)
		return nil
	}
	for _, name := range list.words() {
		if s := w.agent.sub(role + "." + name); s.get("type").given || role == "sinkgroups" {
			all = append(all, s)
		} else {
			s.all("*")
			s.warn(list, "%s is listed, but there is no key %stype, so it is left out, as in Flume", name, s.prefix)
		}
	}
	return all
}

func (t *translator) wire(agent section) []*block {
	w := &wiring{agent: agent, in: map[string]*queue{}, out: map[string]*queue{}}
	agent.all("configfilters configfilters.*") // for variables
	for _, s := range w.listed("channels") {
		w.addChannel(s)
	}
	groups := w.groups()
	for _, s := range w.listed("sinks") {
		if q := w.find(s, w.out, s.get("channel"), s.get("channel").text); q != nil {
			checkBatch(s, sinkTypes, q)
			q.sinks = append(q.sinks, outlet{s, sinkOf(s), groups[s.name]})
		} else {
			s.leaveOut("it has no channel, so it is left out, as in Flume")
		}
	}
	for _, s := range w.listed("sources") {
		w.addSource(s)
	}
	w.addKafkaSources()
	defer w.finishKafka()
	return w.blocks()
}

func (s section) leaveOut(why string) {
	s.all("*")
	s.warn(s.here(), "%s", why)
}

// find gives the queue of a channel that a key names, or nil.
func (w *wiring) find(s section, among map[string]*queue, v value, name string) *queue {
	if among[name] == nil && name != "" {
		s.warn(v, "there is no channel %.100q. %s", name, setting.Suggest(short(name), slices.Sorted(maps.Keys(among))))
	}
	return among[name]
}

func (w *wiring) addSource(s section) {
	list := s.get("channels")
	names := slices.DeleteFunc(list.words(), func(name string) bool { return w.find(s, w.in, list, name) == nil })
	if len(names) == 0 {
		s.leaveOut("it has no channel, so it is left out, as in Flume")
		return
	}
	in := translateSource(s)
	for name, r := range selectChannels(in, names) {
		checkBatch(s, sourceTypes, w.in[name])
		w.connect(w.in[name], r)
	}
	s.finish()
	if in.queue == nil {
		s.warn(s.here(), "no sink would get its events, so it is left out")
	}
}

func (w *wiring) connect(q *queue, r route) {
	if len(q.sinks) == 0 {
		q.warn(q.here(), "no sink reads it, so it is left out. In Flume it fills up, and then stops its sources")
		return
	}
	q.routes = append(q.routes, r)
	if r.queue == nil {
		r.queue, w.inlets = q, append(w.inlets, r.inlet)
	} else if a, b := r.queue.first(), q.first(); slices.Index(w.queues, a) < slices.Index(w.queues, b) {
		b.joined = a
	} else if a != b {
		a.joined = b
	}
}

// blocks gives each channel with its sources before it and its sinks after it.
func (w *wiring) blocks() (all []*block) {
	var channels []*queue
	for _, q := range w.queues {
		if len(q.routes) == 0 {
			for _, o := range q.sinks {
				o.leaveOut("no source writes to its channel, so it is left out")
			}
		} else if q.joined == nil {
			channels = append(channels, q)
		}
	}
	if len(channels) == 0 && !w.agent.Failed() {
		w.agent.fail(w.agent.here(), "no source is connected to a sink by a channel, so the agent would carry nothing")
	}
	for _, first := range channels {
		queues := slices.DeleteFunc(slices.Clone(w.queues), func(q *queue) bool { return q.first() != first })
		inlets := slices.DeleteFunc(slices.Clone(w.inlets), func(in *inlet) bool { return in.queue.first() != first })
		var sources, sinks []*block
		for _, in := range inlets {
			sources = append(sources, in.blocks...)
		}
		for _, q := range queues {
			sinks = append(sinks, q.sinkBlocks(len(sources))...)
		}
		for _, b := range slices.Concat(sources, sinks) {
			if len(channels) > 1 {
				b.attributes = slices.Insert(b.attributes, 0, attribute{"channel", first.name, first.here()})
			}
		}
		all = slices.Concat(all, sources, []*block{channelBlock(queues, sources)}, sinks)
	}
	return all
}

// sinkBlocks gives the queue's sinks once for each way in which its sources choose events.
func (q *queue) sinkBlocks(sourcesOnChannel int) (all []*block) {
	var ways [][]route
	for _, r := range q.routes {
		if i := slices.IndexFunc(ways, func(way []route) bool { return way[0].where.text == r.where.text }); i >= 0 {
			ways[i] = append(ways[i], r)
		} else {
			ways = append(ways, []route{r})
		}
	}
	for i, way := range ways {
		known, from, optional := headers{}, []string{}, true
		for _, r := range way {
			known, optional = union(known, r.headers), optional && r.optional
			for _, b := range r.blocks {
				from = append(from, b.name)
			}
		}
		choice := &block{}
		if len(from) < sourcesOnChannel {
			choice.put("from", from, q.here())
		}
		choice.set("where", way[0].where)
		if optional {
			choice.put("when_full", "skip", q.here())
		}
		for _, b := range mergeSinks(q.sinks, known) {
			b.attributes = slices.Concat(choice.attributes, b.attributes)
			if i > 0 {
				b.name += "-" + way[0].name
				q.change(q.here(), "its sources choose events in different ways, so the sink %s takes those of %s", b.name, strings.Join(from, ", "))
			}
			all = append(all, b)
		}
	}
	return all
}
