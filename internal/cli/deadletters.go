package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/valyala/fastjson"

	"weblog-agent/agent"
	groups "weblog-agent/internal/count"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/event"
)

type deadLettersCommand struct {
	List    listLettersCommand `cmd:"" help:"Show the events that destinations have refused, and why."`
	Replay  replayCommand      `cmd:"" help:"Offer a sink its dead letters again. Those that it refuses again stay."`
	Discard discardCommand     `cmd:"" help:"Delete a sink's dead letters, and count them as lost."`
}

type listLettersCommand struct {
	Sink    string `arg:"" optional:"" help:"The default is every sink."`
	Letters uint   `short:"n" default:"10" placeholder:"N" help:"How many of each sink's to show, from the oldest."`
	JSON    bool   `name:"json" help:"Print them all, whole, as a line of JSON each."`
}

func (c listLettersCommand) Run(inv invocation) error {
	dir, err := inv.dataDir()
	if err != nil {
		return err
	}
	out, list := bufio.NewWriter(inv.stdout), c.listFirst
	inv.stdout = out
	if c.JSON {
		list = c.listAsJSON
	}
	err = list(inv, dir)
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; use sudo", err)
	}
	return cmp.Or(err, out.Flush())
}

func (c listLettersCommand) listAsJSON(inv invocation, dir string) error {
	return agent.EachLetter(disk.OS{}, dir, c.Sink, func(sink string, l agent.Letter) error {
		line, err := json.Marshal(struct {
			Sink string `json:"sink"`
			agent.Letter
		}{sink, agent.Letter{Reason: l.Reason, Event: l.Event}})
		return errors.Join(err, inv.say("%s", line))
	})
}

func (c listLettersCommand) listFirst(inv invocation, dir string) error {
	var sinks, lines []string
	counts := map[string]int64{}
	err := agent.EachLetter(disk.OS{}, dir, c.Sink, func(sink string, l agent.Letter) error {
		counts[sink]++
		if counts[sink] == 1 {
			sinks = append(sinks, sink)
		}
		if counts[sink] <= int64(c.Letters) {
			var shown struct{ Time, Body any }
			_ = json.Unmarshal(l.Event, &shown) // a damaged letter has only a reason
			if shown.Body == "" {               // a group's row
				shown.Body = columnsOf(l.Event)
			}
			lines = append(lines, fmt.Sprintf("sink %s, %v: %s", sink, shown.Time, l.Reason), "  "+shorten(fmt.Sprint(shown.Body), pageWidth-2))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, sink := range sinks {
		line := fmt.Sprintf("Sink %s has %s", sink, count(counts[sink], "dead letter"))
		if counts[sink] > int64(c.Letters) {
			line += "; -n shows more, and --json all"
		}
		lines = append(lines, line+".")
	}
	if len(sinks) == 0 {
		lines = []string{"There are no dead letters."}
	}
	for _, line := range lines {
		err = errors.Join(err, inv.say("%s", strings.TrimRight(line, " ")))
	}
	return err
}

// columnsOf shows a row without the fields that only the agent needs.
func columnsOf(row []byte) string {
	v, err := fastjson.ParseBytes(row)
	if err != nil {
		return string(row)
	}
	for _, name := range groups.Reserved {
		v.Del(name)
	}
	v.Del(event.BodyField)
	return v.String()
}

type replayCommand struct {
	Sink string `arg:"" help:"The sink that refused them. No other gets them."`
	waiting
}

func (c replayCommand) Run(inv invocation) error {
	done, running, err := c.mend(inv, agent.Mend{Verb: agent.Replay, Role: agent.RoleSink, Name: c.Sink, Confirmed: true})
	letters := count(done.Events, "dead letter")
	switch {
	case err != nil:
		return err
	case done.Events == 0:
		return inv.say("Sink %s has no dead letters.", c.Sink)
	case !running:
		return inv.say("Queued %s for sink %s. No agent is running; the next start delivers them.", letters, c.Sink)
	case done.Pending != "":
		return fmt.Errorf("queued %s for sink %s, which has yet to deliver them and keeps trying: %s", letters, c.Sink, done.Pending)
	case done.Refused > 0:
		return fmt.Errorf("offered sink %s %s, and it now has %s; dead-letters list says why", c.Sink, letters, number(done.Refused))
	}
	return inv.say("Sink %s has delivered its %s.", c.Sink, letters)
}

type discardCommand struct {
	Sink string `arg:"" help:"The sink that refused them."`
	Yes  bool   `help:"Do it. Without this, the command only says what it would do."`
	waiting
}

func (c discardCommand) Run(inv invocation) error {
	done, _, err := c.mend(inv, agent.Mend{Verb: agent.Discard, Role: agent.RoleSink, Name: c.Sink, Confirmed: c.Yes})
	switch letters := count(done.Events, "dead letter"); {
	case err != nil:
		return err
	case done.Events == 0:
		return inv.say("Sink %s has no dead letters.", c.Sink)
	case !c.Yes:
		return fmt.Errorf("this would delete the %s of sink %s for good; dead-letters list --json saves a copy. %w", letters, c.Sink, errUnconfirmed)
	default:
		return inv.say("Deleted the %s of sink %s. They count as lost.", letters, c.Sink)
	}
}
