package anonymize_test

import (
	"bytes"
	"testing"

	it "weblog-agent/internal/intercepttest"
)

func TestAddressesAsKeys(t *testing.T) {
	it.New(t, it.Block("json")+it.Block("anonymize")).Want(t,
		`{"hits":{"203.0.113.77":1,"203.0.113.78":2}}`, `{"hits.203.0.113.0":"1","hits.203.0.113.0_2":"2"}`,
		`{"2001:db8::9":{"via":"192.0.2.9"}}`, `{"2001:db8::.via":"192.0.2.0"}`,
		`{"hits":{"203.0.113.78":3}}`, `{"hits.203.0.113.0":"3"}`,
	)
}

func TestTheClientsNameBeyondClientIP(t *testing.T) {
	for format, line := range map[string]string{
		"%a %h":    "203.0.113.77 dsl-77.example.net",
		"combined": `dsl-77.example.net - - [05/Mar/2024:07:08:09 +0000] "GET /`,
	} {
		b := it.New(t, it.Block("access_log", `format = "`+format+`"`)+it.Block("anonymize")).Run(line)
		if bytes.Contains(b.Data, []byte("77")) || !bytes.Contains(b.Body(0), []byte("0.0.0.0")) {
			t.Errorf("%s left %s", line, b.Data)
		}
	}
}
