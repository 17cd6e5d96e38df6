package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

const (
	accessLog = `interceptor "access_log" {}`
	userAgent = `interceptor "user_agent" {}`
	nullSink  = `sink "null" "out" {}`
)

// agentConfig tunes nothing: the targets are for the defaults.
func agentConfig(t trial, path, sinkSetting string) string {
	interceptors, channel, sink := interceptorsOf(t), "", "file"
	sinkSettings := []string{set("path", path), set("format", t.fileFormat()), sinkSetting}
	if t.late {
		interceptors, sinkSettings = nil, append(sinkSettings, interceptors...)
	}
	if t.memory {
		channel = `channel "memory" "ram" {}`
	}
	if t.hdfs {
		sink = "hdfs"
	}
	source := tailSource(t, interceptors...)
	if t.sdk != nil {
		source = listener(t, "avro", interceptors...)
	}
	out := block("sink", sink, "out", sinkSettings...)
	if t.null {
		out = nullSink
	}
	return source + channel + "\n" + out
}

func interceptorsOf(t trial) []string {
	switch {
	case t.logFormat != "":
		return []string{interceptor("access_log", set("format", t.logFormat))}
	case t.enrich:
		return []string{accessLog, userAgent, geoip(t)}
	case t.parses():
		return []string{accessLog}
	}
	return nil
}

func geoip(t trial) string {
	return interceptor("geoip", set("database", filepath.Join(filepath.Dir(t.in), worldFile)))
}

func tailSource(t trial, settings ...string) string {
	return block("source", "tail", "web", append(settings, list("paths", t.in))...)
}

func listener(t trial, kind string, settings ...string) string {
	return block("source", kind, "apps", append(settings, set("listen", t.addr))...)
}

func block(role, kind, name string, settings ...string) string {
	return fmt.Sprintf("%s %q %q %s", role, kind, name, body(settings))
}

func interceptor(kind string, settings ...string) string {
	return fmt.Sprintf("interceptor %q %s", kind, body(settings))
}

func body(settings []string) string { return "{\n  " + strings.Join(settings, "\n  ") + "\n}\n" }

func set(name, value string) string { return fmt.Sprintf("%s = %q", name, value) }

func list(name string, values ...string) string {
	var items strings.Builder
	for _, value := range values {
		fmt.Fprintf(&items, "%q, ", value)
	}
	return fmt.Sprintf("%s = [%s]", name, items.String())
}
