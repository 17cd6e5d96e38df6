package main

import (
	"context"
	"fmt"

	"weblog-agent/test/services"
)

// A use is one interceptor, as a user might write it.
type use struct {
	name, block string
	proof       string // a where that every event must pass afterwards
}

// A family is the uses that read one kind of line, after the same interceptor if they need fields.
type family struct {
	load   load
	encode encoder
	after  string
	uses   func(trial) []use
}

var families = []family{
	{uses: usesOfText},
	{after: accessLog, uses: usesOfFields},
	{after: accessLog, load: load{enrich: true}, uses: func(t trial) []use {
		return []use{{"user_agent", userAgent, "browser != nil"}, {"geoip", geoip(t), "city != nil"}}
	}},
	{encode: encodeLog4jJSON, uses: func(trial) []use {
		return []use{{"json", interceptor("json"), "level == 'INFO'"}}
	}},
	{encode: encodeLog4jLine, uses: func(trial) []use {
		return []use{{"log4j", interceptor("log4j", set("pattern", log4jPattern)), "level == 'INFO'"}}
	}},
}

func usesOfText(trial) []use {
	with := func(kind, pattern string, settings ...string) string {
		return interceptor(kind, append(settings, set("pattern", pattern))...)
	}
	return []use{
		{"access_log", accessLog, "status >= 200"},
		{"filter, a word", with("filter", "ERROR", "exclude = true"), ""},
		{"filter, a word between .*", with("filter", ".*(ERROR|WARN).*", "exclude = true"), ""},
		{"host", interceptor("host"), "host != nil"},
		{"regex", with("regex", `^(?<ip>\S+) \S+ \S+ \[(?<time>[^\]]+)\] "(?<request>[^"]*)" (?<code>\d+) `), "code != nil"},
		{"regex of .*", with("regex", `(?<ip>.*) - .* \[(?<time>.*)\] "(?<request>.*)" (?<code>\d+) .*`), "code != nil"},
		{"replace, in each line", with("replace", `req-\d+`, set("with", "hidden")), "body contains 'hidden'"},
		{"replace, mail addresses", with("replace", `[\w.]+@[\w.]+`), ""},
		{"split", interceptor("split", set("delimiter", " "), set("quoting", "none"), list("names", "ip", "dash", "user", "rest")), "dash == nil and rest != nil"},
		{"static", interceptor("static", `fields = { site = "shop" }`), "site == 'shop'"},
		{"timestamp", with("timestamp", `\[([^\]]+)\]`, set("into", "millis")), "millis startsWith '17734'"},
		{"uuid", interceptor("uuid"), "uuid != nil"},
	}
}

func usesOfFields(trial) []use {
	return []use{
		{"anonymize", interceptor("anonymize"), "client_ip endsWith '.0' or client_ip endsWith '::'"},
		{"anonymize, hash", interceptor("anonymize", set("method", "hash"), set("key", "only for a benchmark")), "not (client_ip contains '.')"},
		{"remove", interceptor("remove", list("fields", "client_ip")), "body startsWith '- '"},
	}
}

// everyInterceptor gives the CPU time that each adds to a job into a null sink, with that of its proof.
func everyInterceptor(ctx context.Context, b *bench, name string) error {
	for _, f := range families {
		usual, err := f.cells(ctx, b, name, 200_000)
		if err != nil {
			return err
		}
		f.load.padding = longLines
		long, err := f.cells(ctx, b, name, 5000)
		if err != nil {
			return err
		}
		for i, u := range f.uses(trial{}) {
			b.report.interceptors = append(b.report.interceptors, fmt.Sprintf("| %s | %s | %s |", u.name, usual[i], long[i]))
		}
	}
	return nil
}

// cells has the figures of each use on one input.
func (f family) cells(ctx context.Context, b *bench, job string, lines int) (cells []string, err error) {
	f.load.null = true
	t, err := b.newTrial(ctx, f.load, lines, 1)
	if err == nil && f.encode != nil {
		err = t.rewrite(f.encode)
	}
	if err != nil {
		return nil, err
	}
	measure := func(u use) (services.Cost, error) {
		var where []string
		if u.proof != "" {
			where = append(where, set("where", u.proof))
		}
		p := b.agentOn(tailSource(t, f.after, u.block) + block("sink", "null", "out", where...))
		p.name = u.name
		return best(ctx, job, p, t, min(b.runs, 2))
	}
	bare, err := measure(use{name: "without"})
	if err != nil {
		return nil, err
	}
	for _, u := range f.uses(t) {
		cost, err := measure(u)
		if err != nil {
			return nil, err
		}
		cells = append(cells, fmt.Sprintf("%.2f | %.0f", 1e6*(cost.CPU-bare.CPU).Seconds()/float64(lines), megabytes(cost)))
	}
	return cells, nil
}
