package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestDeadLettersAsJSON(t *testing.T) {
	s, tooLong := newSite(t), strings.Repeat("x", 300)
	s.write("a.log", tooLong+"\nshort\n"+tooLong+"\n")
	config := s.write("agent.hcl", `source "tail" "web" { paths = ["a.log"] }
sink "file" "out" { path = "out/{body}" }`)
	var log bytes.Buffer
	if code := Main([]string{"--once", "-f", config}, &log, &log); code != exitFailed {
		t.Fatalf("the run ended with %d:\n%s", code, &log)
	}
	letters := 0
	for line := range strings.Lines(s.run("dead-letters", "list", "--json", "-f", config)) {
		var l struct {
			Sink, Reason string
			Event        struct{ Body string }
		}
		if err := json.Unmarshal([]byte(line), &l); err != nil || l.Sink != "out" || l.Reason == "" || l.Event.Body != tooLong {
			t.Errorf("%s: %v", line, err)
		}
		letters++
	}
	if letters != 2 {
		t.Errorf("got %d letters, want 2", letters)
	}
}
