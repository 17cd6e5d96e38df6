package replace_test

import (
	"bytes"
	"strings"
	"testing"

	"weblog-agent/interceptors/replace"
	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	it "weblog-agent/internal/intercepttest"
)

func TestReplacesAsJavaDoes(t *testing.T) {
	it.New(t, it.Block("replace", `pattern = "(?<k>\\w)=(\\d)?"`, `with = "$20\\$$${k}"`)).Want(t, "a=1 b=", `{"body":"10$a 0$b"}`, "none", `{"body":"none"}`)
	it.New(t, it.Block("replace", `pattern = "^\\w+ "`)).Want(t, "a b c", `{"body":"b c"}`)
}

func TestLeavesNoTrace(t *testing.T) {
	const line = `192.0.2.1 - - [05/Mar/2024:07:08:09 +0000] "GET /a?token=hunter2&b=\x22 HTTP/1.1" 200 5`
	lines := []string{line, strings.Replace(line, `&b=\x22`, "", 1), line[:70]}
	hide := []string{`pattern = "(?<=token=)\\w+"`, `with = "x"`}
	for _, blocks := range []string{
		it.Block("replace", hide...) + it.Block("access_log"),
		it.Block("access_log") + it.Block("replace", hide...),
		it.Block("access_log") + it.Block("replace", `pattern = "hunter."`, `with = "x"`),
		it.Block("access_log") + it.Block("replace", append(hide, `fields = ["url", "query"]`)...),
	} {
		b := it.New(t, blocks).Run(lines...)
		if rows := it.Rows(b); bytes.Contains(b.Data, []byte("hunter2")) || !strings.Contains(rows[1], `"query":"token=x"`) ||
			string(b.Body(1)) != strings.Replace(lines[1], "hunter2", "x", 1) || !strings.Contains(rows[2], "token=x") {
			t.Errorf("%sgave %s\nin %s", blocks, rows, b.Data)
		}
	}
}

func TestReachesAValueThatTheBodyHasInEscapes(t *testing.T) {
	chain := it.New(t, it.Block("json")+it.Block("replace", `pattern = "&token=\\w+"`))
	if b := chain.Run(`{"url":"/a?b=1\u0026token=hunter2"}`); string(b.Body(0)) != `{"url":"/a?b=1"}` || bytes.Contains(b.Data, []byte("hunter2")) {
		t.Errorf("the body is %s in %s", b.Body(0), b.Data)
	}
}

func TestWithholdsWhatItCannotSearch(t *testing.T) {
	it.New(t, it.Block("replace", `pattern = "x|(a+)+\\1b"`, `with = "_"`)).Want(t,
		"1x"+strings.Repeat("a", 100)+"x", `{"parse_error":"replace could not finish, so the rest of the text is withheld","body":"1_"}`)
}

func TestRefusals(t *testing.T) {
	it.Refuses(t, it.Block("replace", `pattern = "(a)"`, `with = "$2"`), "group 2")
	it.Refuses(t, it.Block("replace", `pattern = "a"`, `with = "5$"`), "starts nothing")
	it.Refuses(t, it.Block("access_log")+it.Block("replace", `pattern = "^\\S+"`), "every field")
	it.Refuses(t, it.Block("access_log")+it.Block("replace", `pattern = "a"`, `fields = "status"`), "only text")
}

func TestAMatchSurvivesNowhere(t *testing.T) {
	const line = `192.0.2.1 - hunter2 [05/Mar/2024:07:08:09 +0000] "GET /a HTTP/1.1" 200 5`
	const query = `192.0.2.1 - - [05/Mar/2024:07:08:09 +0000] "GET /a?pw=hunter2 HTTP/1.1" 200 5`
	log := it.Block("access_log")
	hide := func(pattern, fields string) string {
		return it.Block("replace", `pattern = "`+pattern+`"`, `with = "x"`, "fields = "+fields)
	}
	for _, c := range []struct{ blocks, line, want string }{
		{log + hide("hunter.", `"query"`), query, `"url":"/a?pw=x","path":"/a","query":"pw=x"`},
		{log + hide("hunter.", `"url"`), query, `"url":"/a?pw=x","path":"/a","query":"pw=x"`},
		{log + hide(`\\?.*`, `"url"`), query, `"url":"/ax","path":"/a","query":null`},
		{log + hide(`^\\w+$`, `["user", "body"]`), line, `"user":"x"`},
		{log + hide(`^\\w+$`, `"user"`), line[:30], `replace withheld the text`},
		{it.Block("json") + it.Block("json", `field = "log"`) + hide("hunter.", `"pw"`), `{"log":"{\"pw\":\"hunter2"}`, `"log":"{\"pw\":\"x"`},
		{it.Block("json") + hide(`\\w+@\\w+`, "[]"), `{"to":{"hunter2@a":1,"b@c":2}}`, `"to.x":"1","to.x_2":"2"`},
		{it.Block("json") + hide(`\\w+\\.\\w+`, "[]"), `{"a":{"b":"hunter2.c"}}`, `"a.b":"x"`},
	} {
		b := it.New(t, c.blocks).Run(c.line, c.line)
		if row := it.Rows(b)[1]; bytes.Contains(b.Data, []byte("hunter2")) || !strings.Contains(row, c.want) {
			t.Errorf("%s%s\ngave %s\nin %s", c.blocks, c.line, row, b.Data)
		}
	}
}

func TestReplacesOnceInTheBody(t *testing.T) {
	chain := it.New(t, it.Block("split", `names = ["a", "b"]`)+it.Block("replace", `pattern = "\\d+"`, `with = "<$0>"`))
	if b := chain.Run("a,1"); string(b.Body(0)) != "a,<1>" {
		t.Errorf("the body is %s", b.Body(0))
	}
}

func TestAParserKeepsTheMarkOfACutText(t *testing.T) {
	chain := it.New(t, it.Block("replace", `pattern = "x|(a+)+\\1b"`, `with = "_"`)+it.Block("log4j", `pattern = "%p %m%n"`))
	if row := it.Rows(chain.Run("INFO x" + strings.Repeat("a", 100)))[0]; !strings.Contains(row, "could not finish") {
		t.Error(row)
	}
}

func FuzzWith(f *testing.F) {
	f.Add(`$10\$${k}`, "a=1")
	f.Fuzz(func(t *testing.T, with, line string) {
		cfg := replace.Config{With: with}
		if err := cfg.Pattern.UnmarshalText([]byte(`(?<k>\w)=(\d)?`)); err != nil {
			t.Fatal(err)
		}
		i, err := replace.New(cfg, component.Env{Schema: &event.Schema{}})
		if err != nil {
			return
		}
		if got := (it.Chain{i}).Run("k=" + line).Body(0); !strings.ContainsAny(with, `$\`) && !bytes.HasPrefix(got, []byte(with)) {
			t.Errorf("got %q", got)
		}
	})
}
