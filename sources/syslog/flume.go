package syslog

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"weblog-agent/internal/event"
	"weblog-agent/internal/push"
	"weblog-agent/internal/setting"
)

// flumeShape gives events the body and the headers of Flume's syslog sources.
type flumeShape struct {
	priority, version event.Field
	keep              struct{ priority, version, stamp, host bool }
	strict            bool // a message whose header does not parse is invalid
}

var (
	flumeFacility = event.Field{Name: "Facility"}
	flumeSeverity = event.Field{Name: "Severity"}
	flumeStatus   = event.Field{Name: "flume.syslog.status", Sparse: true}
	invalid, one  = []byte("Invalid"), []byte("1")
	keepable      = []string{"priority", "version", "timestamp", "hostname"}
)

// newFlumeShape gives nil for the format of our own.
func newFlumeShape(cfg Config) (*flumeShape, error) {
	f := &flumeShape{priority: event.Field{Name: "priority"}, version: event.Field{Name: "version"}}
	switch {
	case cfg.Format == "flume_multiport":
		f.priority.Name, f.version.Name, f.strict = "Priority", "Version", true
	case cfg.Format != "flume" && len(cfg.Keep) > 0:
		return nil, setting.Errorf("keep", `needs format = "flume"`)
	case cfg.Format != "flume":
		return nil, nil
	}
	f.keep.priority, f.keep.version = slices.Contains(cfg.Keep, "priority"), slices.Contains(cfg.Keep, "version")
	f.keep.stamp, f.keep.host = slices.Contains(cfg.Keep, "timestamp"), slices.Contains(cfg.Keep, "hostname")
	var err error
	for _, part := range cfg.Keep {
		if !slices.Contains(keepable, part) {
			err = errors.Join(err, setting.Errorf("keep", "%q is not a part. %s", part, setting.Suggest(part, keepable)))
		}
	}
	return f, err
}

func (f *flumeShape) fields() []event.Field {
	return []event.Field{flumeFacility, flumeSeverity, f.priority, f.version, hostField, flumeStatus}
}

// addAsFlume takes all after the host for the body. A message without both a time and a host stays whole.
func (p *parser) addAsFlume(b *push.Builder, text []byte) {
	f := p.flume
	h, rest, valid := readHeader(text)
	parsed := valid && len(rest) > 0 && (h.modern || h.stamp != nil && h.host != nil)
	if parsed {
		p.text = f.appendKept(p.text[:0], text, h)
		text = append(p.text, rest...)
		p.text = text
	}
	b.Event(text)
	var digits [3]byte
	if !valid {
		h.priority = 0
	}
	b.Text(flumeFacility, strconv.AppendInt(digits[:0], int64(h.facility()), 10))
	b.Text(flumeSeverity, strconv.AppendInt(digits[:0], int64(h.severity()), 10))
	if !valid || f.strict && !parsed {
		b.Text(flumeStatus, invalid)
	}
	if !parsed {
		b.Time(event.Null)
		return
	}
	b.Time(p.readTime(h.stamp))
	b.Text(f.priority, strconv.AppendInt(digits[:0], int64(h.priority), 10))
	if b.Text(hostField, h.host); h.modern {
		b.Text(f.version, one)
	}
}

func (f *flumeShape) appendKept(dst, text []byte, h header) []byte {
	if f.keep.priority {
		dst = append(dst, text[:bytes.IndexByte(text, '>')+1]...)
	}
	if f.keep.version && h.modern {
		dst = append(dst, "1 "...)
	}
	if f.keep.stamp {
		dst = appendWord(dst, h.stamp)
	}
	if f.keep.host {
		dst = appendWord(dst, h.host)
	}
	return dst
}

func appendWord(dst, word []byte) []byte {
	if word == nil {
		return append(dst, "- "...)
	}
	return append(append(dst, word...), ' ')
}
