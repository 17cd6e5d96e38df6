package accesslog_test

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"weblog-agent/interceptors/accesslog"
	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/samplelog"
)

// row holds an event's fields as text, without the null ones.
type row = map[string]string

func build(cfg accesslog.Config) (component.Interceptor, event.Schema, error) {
	cfg.ClientHeader, cfg.Timezone.Location = cmp.Or(cfg.ClientHeader, "X-Forwarded-For"), cmp.Or(cfg.Timezone.Location, time.UTC)
	var schema event.Schema
	interceptor, err := accesslog.New(cfg, component.Env{Schema: &schema})
	return interceptor, schema, err
}

func newInterceptor(t testing.TB, cfg accesslog.Config) component.Interceptor {
	t.Helper()
	interceptor, _, err := build(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return interceptor
}

func batchOf(lines ...string) *event.Batch {
	b := &event.Batch{}
	for _, line := range lines {
		b.Add(event.Store(b, line), 0)
	}
	return b
}

func parse(t *testing.T, lines ...string) []row {
	t.Helper()
	return parseWith(t, accesslog.Config{}, lines...)
}

func parseWith(t *testing.T, cfg accesslog.Config, lines ...string) []row {
	t.Helper()
	b := batchOf(lines...)
	before := string(b.Data)
	if newInterceptor(t, cfg).Intercept(b); !strings.HasPrefix(string(b.Data), before) {
		t.Fatalf("the bodies %q became %q", before, b.Data)
	}
	return rowsOf(b)
}

func TestAnEarlierFaultStays(t *testing.T) {
	b := batchOf(combined)
	b.Share(event.Field{Name: event.ParseErrorField, Sparse: true}, event.Store(b, "cut short"))
	newInterceptor(t, accesslog.Config{}).Intercept(b)
	if got := rowsOf(b)[0]; got["parse_error"] != "cut short" || got["status"] == "" {
		t.Errorf("got %q", got)
	}
}

func rowsOf(b *event.Batch) (rows []row) {
	for i := range b.Len() {
		r := row{}
		for _, c := range b.Columns {
			if v := c.At(i); v != event.Null {
				r[c.Name] = string(b.AppendText(nil, c.Type, v))
			}
		}
		rows = append(rows, r)
	}
	return rows
}

func wantRow(t *testing.T, line string, got, want row) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", line, got, want)
	}
}

const (
	stamp     = "[05/Mar/2024:08:08:09 +0100]"
	stampUTC  = "2024-03-05T07:08:09Z"
	request   = "GET /a?b=1 HTTP/1.1"
	common    = `192.0.2.1 - - ` + stamp + ` "` + request + `" 200 512`
	combined  = common + ` "http://example.com/" "curl/8.0 (x)"`
	null      = "<null>"
	forwarded = "http_x_forwarded_for"
)

// with is the row of the common line, but for the given names and values.
func with(pairs ...string) row {
	r := row{
		"time": stampUTC, "client_ip": "192.0.2.1", "method": "GET", "url": "/a?b=1", "path": "/a", "query": "b=1",
		"protocol": "HTTP/1.1", "status": "200", "bytes": "512",
	}
	for i := 0; i < len(pairs); i += 2 {
		r[pairs[i]] = pairs[i+1]
	}
	maps.DeleteFunc(r, func(_, value string) bool { return value == null })
	return r
}

func swap(old, text string) string { return strings.Replace(common, old, text, 1) }

func onlyURL(url string) row {
	return with("method", null, "url", url, "path", null, "query", null, "protocol", null)
}

var wellFormed = map[string]row{
	common:                      with(),
	common + " \r\n":            with(),
	combined:                    with("referer", "http://example.com/", "user_agent", "curl/8.0 (x)"),
	common + ` "-" "-"`:         with(),
	common + ` "" ""`:           with("referer", "", "user_agent", ""),
	common + ` "-" "a" "b" 0.2`: with("user_agent", "a", "extra", `"b" 0.2`),
	common + ` 1234`:            with("extra", "1234"),

	swap("512", "-"):          with("bytes", null),
	swap("512", "0"):          with("bytes", "0"),
	swap("512", "9876543210"): with("bytes", "9876543210"),

	swap("192.0.2.1", "2001:db8::1"): with("client_ip", "2001:db8::1"),
	swap("192.0.2.1", "unix:"):       with("client_ip", "unix:"),
	swap("- -", "ident ann"):         with("user", "ann"),
	swap("- -", "- Ann B [x]"):       with("user", "Ann B [x]"),
	swap("- -", `- ""`):              with(),
	swap("- -", `- CORP\\ann`):       with("user", `CORP\ann`),

	"example.com " + common:              with("server_name", "example.com"),
	"example.com:443 " + common:          with("server_name", "example.com", "server_port", "443"),
	"[2001:db8::2]:80 " + common:         with("server_name", "[2001:db8::2]", "server_port", "80"),
	"_ " + swap("- -", "- Ann B"):        with("server_name", "_", "user", "Ann B"),
	"- " + common:                        with(),
	"203.0.113.5," + common:              with(forwarded, "203.0.113.5"),
	"203.0.113.5, 2001:db8::2 " + common: with(forwarded, "203.0.113.5, 2001:db8::2"),
	`a:80 "203.0.113.5, b" ` + common:    with("server_name", "a", "server_port", "80", forwarded, "203.0.113.5, b"),
	"#Date:, " + common:                  with(forwarded, "#Date:"),
	"#Fields:, " + common:                with(forwarded, "#Fields:"),

	swap("/a?b=1", "http://example.com/a?b=1"): with("url", "http://example.com/a?b=1"),
	swap("/a?b=1", "/a?b=http://c/"):           with("url", "/a?b=http://c/", "query", "b=http://c/"),

	swap("- -", "- [01/Jan/2000:00:00:00 +0000]"): with("user", "[01/Jan/2000:00:00:00 +0000]"),

	swap(request, ""):                    onlyURL(null),
	swap(request, "-"):                   onlyURL(null),
	swap(request, "hello"):               onlyURL("hello"),
	swap(request, `\x16\x03\x01\xfc`):    onlyURL(`\x16\x03\x01\xfc`),
	swap(" HTTP/1.1", ""):                with("protocol", null),
	swap("GET", "M-SEARCH"):              with("method", "M-SEARCH"),
	swap("/a?b=1", "/a b.pdf"):           with("url", "/a b.pdf", "path", "/a b.pdf", "query", null),
	swap("/a?b=1", "/a%20?"):             with("url", "/a%20?", "path", "/a%20", "query", ""),
	swap("/a?b=1", `/\xC3\xA9?q=\"x\"?`): with("url", `/é?q="x"?`, "path", "/é", "query", `q="x"?`),

	common + ` "a\\" "say \"hi\" \x22\t"`: with("referer", `a\`, "user_agent", "say \"hi\" \"\t"),
	common + ` "\q" "\xZZ \x4"`:           with("referer", `\q`, "user_agent", `\xZZ \x4`),
}

func TestFields(t *testing.T) {
	for line, want := range wellFormed {
		// A full line goes first, so that a value left over from it shows.
		wantRow(t, line, parse(t, "example.com:80 203.0.113.9, "+combined+" x", line)[1], want)
	}
}

func wantUnparsed(t *testing.T, line, at string) {
	t.Helper()
	got := parse(t, combined, line)[1]
	want := row{"parse_error": got["parse_error"]}
	if at != "" {
		want["time"] = at
	}
	if !maps.Equal(got, want) {
		t.Errorf("%s\ngot %q, want only parse_error and the time %q", line, got, at)
	}
}

func TestOtherFormatsKeepOnlyTheirTime(t *testing.T) {
	for _, line := range []string{
		swap("- -", "- [203.0.113.5] - -"),
		swap("- -", "- 203.0.113.5 - ann"),
		swap("- -", "example.com - -"),
		"example.com " + swap("- -", "-"),
		"web1 example.com " + combined,
		"nginx: " + combined,
		swap("200 512", "51234 200"),
		common[:strings.Index(common, "?")] + combined,
		common[:strings.Index(common, "Mar")] + combined,
		combined[:len(combined)-3] + combined,
		"Mar  5 07:08:09 web1 nginx: " + combined,
		stamp + ` 192.0.2.1 TLSv1.3 AES "GET / HTTP/1.1" 512`,
		swap("- - ", ""),
		swap("200", "OK"),
		swap("512", "0.003"),
		swap("512", "99999999999999999999"),
	} {
		wantUnparsed(t, line, stampUTC)
	}
	for _, line := range []string{"", "\x00\xff[", `{"status":200}`, swap("05/Mar", "30/Feb"), swap(stamp, "["+stampUTC+"]")} {
		wantUnparsed(t, line, "")
	}
}

func TestCutOffLines(t *testing.T) {
	timeEnd, bytesStart := strings.Index(combined, "]"), strings.Index(combined, "512")
	refererEnd := strings.LastIndex(combined, ` "`)
	for n := range len(combined) {
		switch {
		case n < timeEnd:
			wantUnparsed(t, combined[:n], "")
		case n > bytesStart && n <= len(common)+1, n == refererEnd, n == refererEnd+1: // these look like whole lines
		default:
			wantUnparsed(t, combined[:n], stampUTC)
		}
	}
}

func TestUnparsedLineKeepsAnEarlierTime(t *testing.T) {
	b := batchOf("junk", common)
	b.Share(event.Field{Name: event.TimeField, Type: event.Time}, 42)
	newInterceptor(t, accesslog.Config{}).Intercept(b)
	if times := b.Column(event.TimeField); times.At(0) != 42 || times.At(1) != 1709622489e6 || !b.Parsed {
		t.Errorf("times %d, parsed %t", times.Values, b.Parsed)
	}
}

func sampleLines() (lines []string) {
	for i := range samplelog.Sample.Lines {
		lines = append(lines, samplelog.Sample.Line(i))
	}
	return lines
}

func TestAgreesWithTheSampleLog(t *testing.T) {
	for _, format := range []string{"", apacheCombined, nginxCombined} {
		wantSample(t, parseWith(t, accesslog.Config{Format: format}, sampleLines()...))
	}
}

func wantSample(t *testing.T, rows []row) {
	t.Helper()
	for i, got := range rows {
		r := samplelog.Sample.Request(i)
		path, query, _ := strings.Cut(r.URL, "?")
		want := row{
			"time": r.Time.UTC().Format(time.RFC3339), "client_ip": r.ClientIP.String(), "user": r.User,
			"method": r.Method, "url": r.URL, "path": path, "query": query, "protocol": r.Protocol,
			"status": strconv.Itoa(r.Status), "bytes": strconv.Itoa(r.Bytes), "referer": r.Referer, "user_agent": r.UserAgent,
		}
		maps.DeleteFunc(want, func(_, value string) bool { return value == "" || value == "0" || value == "-" })
		if !maps.Equal(got, want) {
			t.Fatalf("line %d\n got %q\nwant %q", i, got, want)
		}
	}
}

func FuzzIntercept(f *testing.F) {
	for line := range wellFormed {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if strings.HasPrefix(line, "#") {
			t.Skip() // FuzzW3C has these
		}
		rows := parse(t, line, combined, line)
		got := rows[0]
		if !maps.Equal(got, rows[2]) || !maps.Equal(rows[1], wellFormed[combined]) {
			t.Fatalf("lines affect each other: %q", rows)
		}
		if got["parse_error"] != "" {
			wantUnparsed(t, line, got["time"])
		} else if got["time"] == "" || !strings.Contains(got["url"], got["path"]) || !strings.HasSuffix(got["url"], got["query"]) {
			t.Fatalf("got %q", got)
		}
	})
}
