package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"weblog-agent/internal/control"
)

const (
	answerTime = 10 * time.Second
	// longestReload is well above the sum of the agent's own limits.
	longestReload = time.Minute
)

var errNoAnswer = errors.New("the agent is there, but has not answered")

// answerWithin ends a question to the running agent.
func answerWithin(limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("%w in %s: it is suspended, or its disk hangs", errNoAnswer, limit))
}

// ask puts a question to the agent that -f names.
func ask[In, Out any](inv invocation, limit time.Duration, route control.Route[In, Out], in In) (answer Out, err error) {
	dir, err := inv.dataDir()
	if err != nil {
		return answer, err
	}
	ctx, cancel := answerWithin(limit)
	defer cancel()
	return route.Call(ctx, dir, in)
}

// waiting is for a command that the agent may take a while over.
type waiting struct {
	Timeout timeLimit `default:"30s" help:"How long to wait for the running agent."`
}

// limit outlasts the agent's own wait, so that its reason gets through.
func (w waiting) limit() time.Duration { return time.Duration(w.Timeout) + answerTime }

// timeLimit is a flag's duration.
type timeLimit time.Duration

func (l *timeLimit) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if err != nil || d <= 0 {
		return fmt.Errorf("must be a duration above zero, such as 30s, and not %q", text)
	}
	*l = timeLimit(d)
	return nil
}
