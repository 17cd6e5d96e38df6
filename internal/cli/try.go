package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"weblog-agent/agent"
	"weblog-agent/conf"
	"weblog-agent/internal/setting"
)

// Of a sample, so much is read at most.
const (
	maxTried = 100_000 // events
	maxPiped = 64 << 20
)

type tryCommand struct {
	Sample string `arg:"" optional:"" help:"A file of lines, or - for standard input. The default is what is piped in, or else the tail and files sources' own files."`
	Source string `help:"Try only this source."`
	Events int    `short:"n" default:"3" help:"How many to show of the events that parse, of those that do not, and of those that are removed."`
}

func (c tryCommand) Run(inv invocation) error {
	a, err := inv.load(agent.Options{})
	if err != nil {
		return err
	}
	sources, err := c.choose(a.Sources())
	if err != nil {
		return err
	}
	path, remove, err := c.sampleFile()
	if err != nil {
		return err
	}
	defer remove()
	events := 0
	for _, source := range sources {
		p := newTrialPrinter(inv.stdout, source, c.Events)
		readable, err := a.Try(context.Background(), source, path, func(t agent.Trial) bool { return p.print(t) < maxTried })
		if readable {
			err = errors.Join(err, p.summarize())
		}
		events += p.events
		if err != nil {
			return err
		}
	}
	switch {
	case events > 0:
		return nil
	case path != "":
		return errors.New("the sample has no lines")
	}
	return fmt.Errorf("found no lines in the files of a tail or files source. Name a sample: weblog-agent try -f %s sample.log", inv.file)
}

func (c tryCommand) choose(sources []conf.Source) ([]conf.Source, error) {
	var names []string
	for _, s := range sources {
		names = append(names, s.Name)
	}
	if i := slices.Index(names, c.Source); i >= 0 {
		return sources[i : i+1], nil
	} else if c.Source != "" {
		return nil, fmt.Errorf("there is no source %q. %s", c.Source, setting.Suggest(c.Source, names))
	}
	return sources, nil
}

// sampleFile gives the path of a regular file, which for a pipe is a copy, or "" if there is no sample.
func (c tryCommand) sampleFile() (path string, remove func(), err error) {
	in, remove := os.Stdin, func() {}
	if c.Sample != "" && c.Sample != "-" {
		if in, err = os.Open(c.Sample); err != nil {
			return "", remove, err
		}
		defer func() { _ = in.Close() }()
	}
	info, err := in.Stat()
	switch {
	case err != nil:
		return "", remove, err
	case info.IsDir():
		return "", remove, fmt.Errorf("%s is a folder. Name a file in it", in.Name())
	case c.Sample == "" && info.Mode()&(fs.ModeDevice|fs.ModeSocket) != 0: // such as a terminal
		return "", remove, nil
	case in != os.Stdin && info.Mode().IsRegular():
		path, err = filepath.Abs(c.Sample)
		return path, remove, err
	}
	saved, err := os.CreateTemp("", "weblog-agent-sample-")
	if err != nil {
		return "", remove, err
	}
	n, err := io.Copy(saved, io.LimitReader(in, maxPiped))
	if err = errors.Join(err, saved.Close()); err != nil || n == 0 && c.Sample == "" {
		return "", remove, errors.Join(err, os.Remove(saved.Name()))
	}
	return saved.Name(), func() { _ = os.Remove(saved.Name()) }, nil
}
