package flume

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A selector says whether events go to a channel, and which.
type selector func(channel string) (r route, reached bool)

var selectorTypes = types[func(section, headers) selector]{
	role: "selector", prefix: "org.apache.flume.channel.",
	known: map[string]func(section, headers) selector{
		"replicating ReplicatingChannelSelector":   replicating,
		"multiplexing MultiplexingChannelSelector": multiplexing,
	},
	nearest: [][2]string{{"balanc", "one channel, as its sink uses every core"}, {"", "multiplexing, or in HCL a sink's where"}},
}

// selectChannels gives the route into each of a source's channels that its events can reach.
func selectChannels(in *inlet, channels []string) iter.Seq2[string, route] {
	s := in.sub("selector")
	if len(s.under("")) == 0 {
		s.at = in.at
	}
	kind := s.get("type").or("replicating")
	_, build, ok := selectorTypes.find(s, kind)
	if !ok {
		build = replicating
		in.blocks[0].add(s.untranslated("selector", kind))
	}
	choose := build(s, in.headers)
	for _, key := range s.under("") {
		if !s.asked[key] || key == "type" || key == "header" { // the others list channels
			continue
		}
		for _, name := range s.get(key).words() {
			if !slices.Contains(channels, name) {
				s.warn(s.get(key), "%s is not among the source's channels, so it gets nothing", name)
			}
		}
	}
	s.finish()
	return func(yield func(string, route) bool) {
		for _, name := range channels {
			r, reached := choose(name)
			r.inlet = in
			if reached && !yield(name, r) {
				return
			}
		}
	}
}

const optionalChannel = "when the channel is full, the sinks of an optional one skip their oldest events, and count them"

func replicating(s section, _ headers) selector {
	optional := s.get("optional")
	if optional.given {
		s.change(optional, optionalChannel)
	}
	return func(channel string) (route, bool) {
		return route{optional: slices.Contains(optional.words(), channel)}, true
	}
}

func multiplexing(s section, known headers) selector {
	header, fallback := s.get("header").or("flume.selector.header"), s.get("default")
	mapped := s.under("mapping.")
	required, optional := map[string][]string{}, map[string][]string{} // the header's values, by channel
	for prefix, values := range map[string]map[string][]string{"mapping.": required, "optional.": optional} {
		for _, text := range s.under(prefix) {
			for _, channel := range s.get(prefix + text).words() {
				values[channel] = append(values[channel], text)
			}
		}
	}
	mapped = slices.DeleteFunc(mapped, func(text string) bool { return !s.get("mapping." + text).given })
	if !known.has(header.text) {
		s.warn(header, "no source or interceptor sets the header %s, so every event goes the default way", header.text)
		mapped, required, optional = nil, nil, nil
	}
	if !fallback.given {
		s.change(s.here(), "there is no default, so an event with another value goes nowhere, as in Flume. It is counted as filtered")
	}
	if len(optional) > 0 {
		s.change(s.here(), optionalChannel)
	}
	name := whereName(field(header.text))
	return func(channel string) (route, bool) {
		values := slices.Compact(slices.Sorted(slices.Values(slices.Concat(required[channel], optional[channel]))))
		if !slices.Contains(fallback.words(), channel) {
			return route{where: header.with(name + among(values, "==", "in")), optional: len(required[channel]) == 0}, len(values) > 0
		}
		others := slices.DeleteFunc(slices.Clone(mapped), func(text string) bool { return slices.Contains(values, text) })
		if len(others) == 0 {
			return route{}, true
		}
		return route{where: header.with(fmt.Sprintf("%s == nil or %[1]s%s", name, among(others, "!=", "not in")))}, true
	}
}

var (
	plainName    = regexp.MustCompile(`^[a-zA-Z_]\w*$`)
	exprKeywords = strings.Fields("and or not in matches contains startsWith endsWith let if else nil true false")
)

func whereName(name string) string {
	switch {
	case slices.Contains([]string{"partition", "offset", "byteoffset"}, name): // numbers here, and text in Flume
		return "string(" + name + ")"
	case plainName.MatchString(name) && !slices.Contains(exprKeywords, name):
		return name
	}
	return "$env[" + whereText(name) + "]"
}

func whereText(text string) string {
	escaped := strconv.Quote(text)
	if strings.ContainsAny(text, `'"`) {
		return escaped
	}
	return "'" + escaped[1:len(escaped)-1] + "'"
}

func among(values []string, one, many string) string {
	texts := make([]string, len(values))
	for i, text := range values {
		texts[i] = whereText(text)
	}
	if len(texts) == 1 {
		return " " + one + " " + texts[0]
	}
	return " " + many + " [" + strings.Join(texts, ", ") + "]"
}
