// Package accesslog is the interceptor that parses web server access logs.
//
// With no format, a hand-written scanner reads the common and combined formats
// (combined.go), and a W3C log is read by its header (w3c.go). A pasted format
// becomes variables (apache.go, nginx.go), then steps (format.go) that match.go runs.
package accesslog

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
)

// Config holds the settings of an access_log interceptor.
type Config struct {
	Format         string       `hcl:"format" doc:"A pasted Apache LogFormat, nginx log_format or #Fields line; or w3c, to name any column of such logs. The default reads common, combined and W3C logs."`
	TrustedProxies []string     `hcl:"trusted_proxies" doc:"Addresses and networks of your own proxies, or private for all private and loopback ones. Behind them, client_ip comes from client_header."`
	ClientHeader   string       `hcl:"client_header" default:"X-Forwarded-For" doc:"Logged header in which those proxies name the client."`
	Timezone       setting.Zone `hcl:"timezone" default:"UTC" doc:"Zone of times that name none. A W3C log's date and time are always UTC."`
}

type interceptor struct {
	format  *format // of lines that no header applies to
	pasted  bool    // the log is Apache's or nginx's, and has no headers or comments
	proxies proxies
	zone    *time.Location

	lastHeader atomic.Pointer[format]
}

// New makes an access_log interceptor.
func New(cfg Config, env component.Env) (component.Interceptor, error) {
	i := &interceptor{zone: cfg.Timezone.Location}
	var proxiesErr, err error
	i.proxies, proxiesErr = newProxies(cfg.TrustedProxies, cfg.ClientHeader)
	text := strings.TrimSpace(cfg.Format)
	switch name := strings.ToLower(text); {
	case slices.Contains(builtInNames, name):
		i.format = builtIn(i.proxies)
	case slices.Contains(w3cNames, name):
		i.format = builtIn(i.proxies)
		defer env.Schema.Add(event.AnyField)
		defer env.Schema.AddCut(w3cNumbers()...)
	case event.IsHeader([]byte(text)):
		i.format = compileHeader(text, i.proxies)
		err = i.format.broken
		defer env.Schema.Add(event.AnyField) // a file's own header comes first
	default:
		i.pasted = true
		i.format, err = compilePasted(text, i.proxies)
	}
	if err != nil {
		env.Schema.Add(event.AnyField) // so that this mistake brings no others
		return nil, errors.Join(setting.Errorf("format", "%w", err), proxiesErr)
	}
	if i.pasted && i.proxies.any() && i.format.forwarded == none {
		err = setting.Errorf("trusted_proxies", "the format does not log %s. Add it there, or name another header in client_header", cfg.ClientHeader)
	}
	for _, o := range slices.Concat(i.format.outputs, i.format.rare) {
		env.Schema.AddCut(o.Field)
	}
	env.Schema.Add(faultField)
	return i, errors.Join(err, proxiesErr)
}

var errManyHeaders = errors.New("#Fields changes too often")

var (
	builtInNames = []string{"", "common", "combined", "vhost_combined"}
	w3cNames     = []string{"w3c", "iis", "cloudfront"}
)

func (i *interceptor) Intercept(b *event.Batch) {
	s := scanner{batch: b, proxies: &i.proxies, zone: i.zone}
	t := table{batch: b}
	f := i.format
	if b.Header != "" && !i.pasted {
		f = i.formatOf(b.Header)
	}
	if !i.pasted {
		t.bind(i.format.outputs) // the usual fields are there, whatever a header leaves out
	}
	t.bind(f.outputs)
	faults := b.Edit(faultField) // an earlier interceptor's fault stays
	var comments []int
	for row, body := range b.Bodies {
		s.begin(body, f)
		if !i.pasted && len(s.line) > 0 && s.line[0] == '#' && isComment(s.line, f) {
			if comments = append(comments, row); event.IsHeader(s.line) && string(s.line) != f.header {
				if f = i.formatOf(string(s.line)); len(b.Columns) > event.MaxColumns {
					f = &format{header: f.header, broken: errManyHeaders}
				}
				t.bind(f.outputs)
			}
			continue
		}
		if !s.scan(f) {
			faults[row] = s.explain(f)
			t.setTime(row, s.anyTime())
			continue
		}
		t.set(row, &s.values)
		if s.rare {
			t.setRare(row, &s.values, f.rare)
		}
	}
	if len(comments) > 0 {
		b.Keep(func(row int) bool {
			_, found := slices.BinarySearch(comments, row)
			return !found
		})
	}
	b.Parsed = true
}

func (i *interceptor) formatOf(header string) *format {
	f := i.lastHeader.Load()
	if f == nil || f.header != header {
		f = compileHeader(header, i.proxies)
		i.lastHeader.Store(f)
	}
	return f
}
