package remove_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	it "weblog-agent/internal/intercepttest"
)

func TestLeavesNoTrace(t *testing.T) {
	const request = ` [05/Mar/2024:07:08:09 +0000] "GET /bobcat HTTP/1.1" 200 5`
	for _, c := range []struct{ parser, line, want string }{
		{it.Block("access_log"), "192.0.2.1 - hunter2" + request, "192.0.2.1 - -" + request},
		{it.Block("access_log"), `192.0.2.1 - hunter2\xC3\xA9` + request, "192.0.2.1 - -" + request},
		{it.Block("split", `names = ["a", "user"]`), `x,"hunter2 ""b"" c"`, `x,"-"`},
		{it.Block("regex", `pattern = "u=(?<user>\\w+)"`), "a u=hunter2 b", "a u=- b"},
		{it.Block("json"), `{"a":"user","user":"hunter2"}`, `{"a":"user","user":"-"}`},
		{it.Block("json"), `{"a":"\/","user":"hunter2\n\u00e9\ud83d\ude00\\n"}`, `{"a":"\/","user":"-"}`},
		{it.Block("json"), `{"user": ["hunter2", "\u00e9"]}`, `{"user": null}`},
		{it.Block("json", `types = { user = "int" }`), `{"user":1234,"n":12345}`, `{"user":null,"n":12345}`},
		{it.Block("json"), `{"user":{"pw":{"old":"hunter2"}},"users":1}`, `{"user":{"pw":{"old":"-"}},"users":1}`},
		{it.Block("json"), `{"a": [1, "]"], "user": "a"}`, `{"a": [1, "]"], "user": "-"}`},
		{it.Block("json"), `{"a":"\"","user":5,"n":5}`, `{"a":"\"","user":null,"n":5}`},
		{it.Block("regex", `pattern = "u=(?<user>\\d+)"`, `types = { user = "int" }`), "a u=1234 b", "a u=- b"},
		{it.Block("regex", `pattern = "u=(?<user>\\w+)"`) + it.Block("replace", `pattern = "a "`), "a u=hunter2 b", "u=- b"},
		{it.Block("regex", `pattern = "(?<a>a) u=(?<user>\\w+)"`) + it.Block("remove", `fields = "a"`), "a u=hunter2 b", "- u=- b"},
	} {
		chain := it.New(t, c.parser+it.Block("remove", `fields = ["user"]`))
		for _, lines := range [][]string{{c.line}, {c.line, c.line}} {
			if b := chain.Run(lines...); string(b.Body(b.Len()-1)) != c.want || b.Has("user") || bytes.Contains(b.Data, []byte("hunter2")) {
				t.Errorf("%s left the body %s in %s", c.line, b.Body(0), b.Data)
			}
		}
	}
}

func TestHeadersLeaveTheBodyAlone(t *testing.T) {
	it.New(t, it.Block("static", `fields = { x_a = "web", x_b = "1", ax_c = "2" }`)+it.Block("remove", `matching = "x_.*"`)).Want(t, "web 1", `{"ax_c":"2","body":"web 1"}`)
}

func TestAddedFieldsLeaveAParsedBodyAlone(t *testing.T) {
	const line = `192.0.2.1 - - [05/Mar/2024:07:08:09 +0000] "GET /shop/ HTTP/1.1" 200 5 "-" "curl/8.0"`
	chain := it.New(t, it.Block("static", `fields = { site = "shop", shard = "0" }`)+it.Block("access_log")+it.Block("user_agent")+
		it.Block("remove", `fields = ["site", "shard", "browser"]`))
	if b := chain.Run(line); string(b.Body(0)) != line {
		t.Errorf("the body became %s", b.Body(0))
	}
}

func TestBody(t *testing.T) {
	parser := it.Block("regex", `pattern = "(?<a>\\d)(?<b>\\d)"`)
	it.New(t, parser+it.Block("remove", `fields = "a"`, `keep_body = true`)).Want(t, "x12", `{"b":"2","body":"x12"}`)
	if b := it.New(t, parser+it.Block("remove", `fields = ["a", "body"]`)).Run("x12", "y34"); string(b.Data) != "24" || it.Rows(b)[1] != `{"b":"4"}` {
		t.Errorf("%s in %q", it.Rows(b), b.Data)
	}
}

func TestRefusals(t *testing.T) {
	log := it.Block("access_log")
	it.Refuses(t, log+it.Block("remove"), "is needed")
	it.Refuses(t, log+it.Block("remove", `fields = "usr"`), `Did you mean "user"`)
	it.Refuses(t, log+it.Block("remove", `fields = "parse_error"`), "columns")
	it.Refuses(t, log+it.Block("remove", `matching = "use"`), "no whole name")
	it.Refuses(t, log+it.Block("remove", `matching = "a)(b"`), "unexpected )")
	it.Refuses(t, log+it.Block("remove", `fields = "user"`)+it.Block("filter", `pattern = "a"`, `field = "user"`), "no field")
}

const (
	head     = `192.0.2.1 - - [05/Mar/2024:07:08:09 +0000] `
	withheld = "remove withheld the text"
)

func remove(fields string) string { return it.Block("remove", "fields = "+fields) }

func TestAValueSurvivesNowhere(t *testing.T) {
	log, json := it.Block("access_log"), it.Block("json")
	message := it.Block("split", `names = ["level", "message"]`)
	for _, c := range []struct{ blocks, line, secret, want string }{
		// Lines that do not parse.
		{log + remove(`"user"`), `192.0.2.1 - hunter2 [05/Mar/2024:07:08:09 +0000] "GET /`, "hunter2", `no closing quote; ` + withheld + `","body":"-"`},
		{log + it.Block("remove", `matching = "use.*"`), `192.0.2.1 - hunter2 [05/Mar`, "hunter2", withheld},
		{json + remove(`"pw"`), `{"pw":"hunter2",`, "hunter2", withheld},
		{json + remove(`"pw"`), `ter2","a":1}`, "ter2", withheld},
		{json + it.Block("remove", `matching = "p."`), `{"pw":"hunter2",`, "hunter2", withheld},
		{it.Block("json", `types = { pw = "int" }`) + remove(`"pw"`), `{"pw":"hunter2","a":1}`, "hunter2", `"a":"1"`},
		{it.Block("log4j", `pattern = "%p [%X{pw}] %m%n"`) + remove(`"pw"`), `? [hunter2] a`, "hunter2", withheld},
		{message + it.Block("json", `field = "message"`) + remove(`"pw"`), `INFO,{"pw":"hunter2`, "hunter2", `"level":"INFO","message":null`},
		// Other fields.
		{log + remove(`"query"`), head + `"GET /a?pw=hunter2 HTTP/1.1" 200 5`, "hunter2", `"url":"/a?-","path":"/a"`},
		{log + remove(`"query"`), head + `"GET /a?pw=hunter2\x22 HTTP/1.1" 200 5`, "hunter2", `"url":"/a?-"`},
		{log + remove(`"path"`), head + `"GET /hunter2 HTTP/1.1" 200 5`, "hunter2", `"url":null`},
		{it.Block("access_log", `format = "$uri $status $args"`) + remove(`"query"`), `/a 200 pw=hunter2`, "hunter2", `"url":"/a?-"`},
		{it.Block("access_log", `trusted_proxies = ["private"]`) + remove(`"client_ip"`), head + `"GET / HTTP/1.1" 200 5`, "192.0.2.1", `"remote_addr":null`},
		{message + it.Block("regex", `field = "message"`, `pattern = "pw=(?<pw>\\w+)"`) + remove(`"pw"`), `INFO,a pw=hunter2`, "hunter2", `"message":"a pw=-"`},
		{message + it.Block("regex", `field = "message"`, `pattern = "pw=(?<pw>\\d+)"`, `types = { pw = "int" }`) + remove(`"pw"`), `INFO,a pw=4711`, "4711", `"message":"a pw=-"`},
		{json + it.Block("json", `field = "log"`) + remove(`"pw"`), `{"log":"{\"pw\":\"hunter2\"}"}`, "hunter2", `"log":"{\"pw\":\"-\"}"`},
		{json + it.Block("json", `field = "log"`) + remove(`"pw"`), `{"log":"{\"pw\":\"hunter2\\u00e9\"}"}`, "hunter2", `"log":"{\"pw\":\"-\"}"`},
		{it.Block("regex", `pattern = " (?<rest>.*)"`) + it.Block("json", `field = "rest"`) + remove(`"pw"`), `a {"pw":"hunter2\n"}`, "hunter2", `"body":"a {`},
		// Other spellings.
		{json + remove(`"pw"`), `{"pw":"hunter2%41\\b"}`, "hunter2", `{`},
		{json + it.Block("json", `field = "log"`) + remove(`"pw"`), `{"log":"{%00\"pw\":\"hunter2\\b\"}"}`, "hunter2", `withheld`},
		{it.Block("json", `types = { lat = "float" }`) + remove(`"lat"`), `{"lat":-51.5140}`, "51.514", `{`},
		{it.Block("regex", `pattern = "id(?<id>\\d+)"`, `types = { id = "int" }`) + remove(`"id"`), `a id004711x`, "4711", `"body":"a id-x"`},
		{it.Block("regex", `pattern = "id(?<id>\\w+)"`) + it.Block("replace", `pattern = "a "`) + remove(`"id"`), `a idhunter2`, "hunter2", `"body":"id-"`},
		{it.Block("access_log", `format = "%h %D"`) + remove(`"request_time"`), `192.0.2.1 4700`, "47", `192.0.2.1`},
		{it.Block("json", `types = { born = "time" }`) + remove(`"born"`), `{"born":"1984-02-03 00:00:00"}`, "1984", `withheld`},
	} {
		chain := it.New(t, c.blocks)
		for _, lines := range [][]string{{c.line}, {c.line, c.line}} {
			b := chain.Run(lines...)
			if row := it.Rows(b)[b.Len()-1]; bytes.Contains(b.Data, []byte(c.secret)) || !strings.Contains(row, c.want) {
				t.Errorf("%s\ngave %s\nin %s", c.line, row, b.Data)
			}
		}
	}
}

func TestWhatDoesNotHoldTheValueStays(t *testing.T) {
	log, json := it.Block("access_log"), it.Block("json")
	for _, c := range []struct{ blocks, line, want string }{
		{log + remove(`["url", "query"]`), head + `"GET /a HTTP/1.1" 200 5`, `"path":"/a"`},
		{log + remove(`"status"`), head + `"GET /item/200 HTTP/1.1" 200 5`, `"url":"/item/200"`},
		{it.Block("access_log", `trusted_proxies = ["private"]`) + remove(`"remote_addr"`), head + `"GET / HTTP/1.1" 200 5`, `"client_ip":"192.0.2.1"`},
		{log + it.Block("regex", `field = "url"`, `pattern = "x(?<x>.)"`) + remove(`"user"`), head + `"GET /a HTTP/1.1" 200 5`, `"url":"/a"`},
		{log + it.Block("static", `fields = { a = "b" }`) + remove(`"a"`), `no request`, `"body":"no request"`},
		{log + it.Block("remove", `fields = "user"`, `keep_body = true`), `no request`, `"body":"no request"`},
		{json + remove(`"pw"`), `  at a.B.c(B.java:1)`, `"body":"  at a.B.c(B.java:1)"`},
		{json + remove(`"pw"`), `{"\u0061":2,"b":"x 1","pw":"1"}`, `"b":"x 1"`},
	} {
		if row := it.Rows(it.New(t, c.blocks).Run(c.line))[0]; !strings.Contains(row, c.want) {
			t.Errorf("%s\ngave %s", c.line, row)
		}
	}
}

func FuzzAValueBesideAnyText(f *testing.F) {
	const secret = "hunter2"
	chain := it.New(f, it.Block("json", `types = { n = "float" }`)+it.Block("json", `field = "log"`)+remove(`["pw", "n"]`))
	f.Add(`"n":1.50e0,"a":[1, 2],`, `\u00e9\\`, true)
	f.Add(`"n":"x",`, `"`, false)
	f.Fuzz(func(t *testing.T, before, after string, nested bool) {
		if strings.Contains(before+after, "hunter") || strings.Contains(before+after, "pw") {
			return
		}
		line := `{` + before + `"pw":"` + secret + after + `"}`
		var object map[string]any
		if json.Unmarshal([]byte(line), &object) == nil && object["pw"] == nil {
			return // it is part of another key
		}
		if nested {
			quoted, _ := json.Marshal(line)
			line = `{"log":` + string(quoted) + `}`
		}
		if b := chain.Run(line); bytes.Contains(b.Data, []byte(secret)) {
			t.Errorf("%s left %s", line, b.Data)
		}
	})
}
