package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// A topic with time escapes gets new names for as long as the agent runs.
func TestTopicsThatAreNoLongerUsedMakeRoom(t *testing.T) {
	began := time.Now()
	p := &producer{sink: &sink{}, topics: map[string]*topic{}}
	for i := range maxTopics {
		name := fmt.Sprint("logs-", i)
		p.topics[name] = &topic{name: name, usedAt: began}
	}
	if further, err := p.describe(t.Context(), "further", began.Add(topicLife/2)); err != nil || !strings.Contains(further.refusal, "over 1000 topics") {
		t.Errorf("got %+v, %v", further, err)
	}
	if _, err := p.describe(t.Context(), "logs-7", began.Add(topicLife/2)); err != nil {
		t.Fatal(err)
	}
	if !p.makeRoom(began.Add(topicLife)) || len(p.topics) != 1 || p.topics["logs-7"] == nil {
		t.Errorf("%d topics are left", len(p.topics))
	}
}
