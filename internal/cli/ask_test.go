package cli

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestATimeLimitIsAboveZero(t *testing.T) {
	for _, line := range []string{"--once --patience 0s", "validate --timeout=-1s", "flush --timeout 5"} {
		var out bytes.Buffer
		if code := Main(strings.Fields(line+" -f none.hcl"), &out, &out); code != exitUsage || !strings.Contains(out.String(), "above zero") {
			t.Errorf("%s ended with %d: %s", line, code, &out)
		}
	}
}

func TestSilenceIsToldWithTheTimeThatWasWaited(t *testing.T) {
	ctx, cancel := answerWithin(time.Millisecond)
	defer cancel()
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, errNoAnswer) || !strings.Contains(err.Error(), "answered in 1ms") {
		t.Error(err)
	}
}
