package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"weblog-agent/agent"
	"weblog-agent/internal/control"
)

type stateCommand struct {
	List   listCommand   `cmd:"" help:"List the components that have state, with each sink's counts."`
	Rename renameCommand `cmd:"" help:"Hand a component's state to its new name in the config."`
	Rewind rewindCommand `cmd:"" help:"Have a sink deliver again what the channel still holds, or a source read again."`
	Forget forgetCommand `cmd:"" help:"Delete a component's state. A forgotten source reads its files again; a forgotten channel takes its sources and sinks with it."`
}

type listCommand struct{}

func (listCommand) Run(inv invocation) error {
	a, err := inv.load(agent.Options{})
	if err != nil {
		return err
	}
	entries, err := a.ListState()
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return inv.say("No state yet: this config has not run.")
	}
	rows := [][]string{{"ROLE", "NAME", "KIND", "CHANNEL", "IN", "DELIVERED", "FILTERED", "DEAD", "QUEUED", "LOST", "NOTE"}}
	for _, e := range entries {
		counts, notes := make([]string, 6), []string(nil)
		if e.Orphan {
			notes = append(notes, "not in the config")
		}
		if e.Err != nil {
			notes = append(notes, e.Err.Error())
		} else if c := e.Counts; c != nil {
			counts = strings.Fields(fmt.Sprint(c.In, c.Delivered, c.Filtered, c.DeadLetters, c.Queued, c.AllLost()))
			notes = append(notes, account(agent.Counts{Lost: c.Lost, Notes: c.Notes})...)
		}
		rows = append(rows, slices.Concat([]string{string(e.Role), e.Name, e.Kind, e.Channel}, counts, []string{strings.Join(notes, "; ")}))
	}
	_, err = fmt.Fprintln(inv.stdout, strings.Join(table(rows), "\n"))
	return err
}

type renameCommand struct {
	Role agent.Role `arg:"" enum:"source,channel,sink" help:"source, channel or sink."`
	Old  string     `arg:"" help:"The name that the state has."`
	New  string     `arg:"" help:"The name in the config."`
}

func (c renameCommand) Run(inv invocation) error {
	if c.New == "" { // which would mean forgetting
		return errors.New("the new name is empty")
	}
	return edit(inv, agent.Edit{Role: c.Role, Name: c.Old, NewName: c.New}, fmt.Sprintf("The state of %s %s now belongs to %s.", c.Role, c.Old, c.New))
}

type forgetCommand struct {
	Role  agent.Role `arg:"" enum:"source,channel,sink" help:"source, channel or sink."`
	Name  string     `arg:"" help:"The name that the state has."`
	Force bool       `help:"Delete it even with undelivered events or dead letters."`
}

func (c forgetCommand) Run(inv invocation) error {
	return edit(inv, agent.Edit{Role: c.Role, Name: c.Name, Force: c.Force}, fmt.Sprintf("The state of %s %s is given up.", c.Role, c.Name))
}

// edit asks the running agent, which has the config's secrets, or with none changes data_dir.
func edit(inv invocation, change agent.Edit, done string) error {
	if _, err := ask(inv, longestReload, agent.EditRoute, change); err == nil {
		return inv.say("%s To put that in force: weblog-agent reload -f %s", done, inv.file)
	} else if !errors.Is(err, control.ErrNotRunning) {
		return err
	}
	a, err := inv.load(agent.Options{})
	if err != nil {
		return err
	}
	if err := becomeOwner(a.DataDir()); err != nil {
		return err
	}
	if err := a.EditState(change); err != nil {
		return err
	}
	return inv.say("%s", done)
}
