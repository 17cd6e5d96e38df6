// Package cli holds the commands of weblog-agent.
package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"

	"weblog-agent/agent"
	"weblog-agent/conf"
	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
	"weblog-agent/internal/printable"
	"weblog-agent/internal/service"
)

// version is set with -ldflags "-X weblog-agent/internal/cli.version=...".
var version = "0.1.0-dev"

// Exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
)

// exitCode ends a command that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

type commands struct {
	File      string           `short:"f" aliases:"conf-file" placeholder:"FILE" help:"The config: HCL, a folder of .hcl files, or Flume's properties. ls, cat and verify need none, but take connection settings from it."`
	LogFormat string           `enum:"text,json" default:"text" help:"How the log on standard error is written: text or json."`
	Version   kong.VersionFlag `help:"Show the version."`
	Flume     flumeFlags       `embed:"" group:"For a Flume file"`

	Run         runCommand         `cmd:"" user:"service" default:"withargs" help:"Carry events until stopped. This is the default command."`
	Validate    validateCommand    `cmd:"" user:"service" help:"Check the config, and start nothing."`
	Reload      reloadCommand      `cmd:"" help:"Have the running agent take its changed config, as SIGHUP does, and say how that went."`
	Fmt         fmtCommand         `cmd:"" help:"Lay out the config in the usual way, and list the files that changed."`
	Try         tryCommand         `cmd:"" help:"Show what the config makes of sample lines. It touches no state and no destination."`
	Report      reportCommand      `cmd:"" help:"Save the charts as one HTML file, whether or not the agent runs."`
	Import      importCommand      `cmd:"" config:"optional" help:"Print a Flume file as HCL, and report what differs."`
	DDL         ddlCommand         `cmd:"" name:"ddl" help:"Print the Hive DDL of the tables that read the sinks' files."`
	Status      statusCommand      `cmd:"" help:"Say what is stuck, why, and how long the disk will last. Exit code 0: all is well; 1: a warning; 2: a failure, or no agent; 3: unknown."`
	Tap         tapCommand         `cmd:"" help:"Show the events that pass a source or a sink of the running agent."`
	Flush       flushCommand       `cmd:"" help:"Have the running agent close and publish its open files now, and wait until they are visible."`
	DeadLetters deadLettersCommand `cmd:"" help:"List, replay or discard the events that destinations have refused."`
	State       stateCommand       `cmd:"" user:"service" help:"Show or mend what data_dir holds."`
	Ls          lsCommand          `cmd:"" config:"optional" help:"List the files in a folder, on HDFS or in a bucket, and flag unfinished and tiny ones."`
	Cat         catCommand         `cmd:"" config:"optional" help:"Print the events in a file or folder that this agent or Flume wrote."`
	Verify      verifyCommand      `cmd:"" config:"optional" help:"Decode each file to its end, and count the events."`

	Completion completionCommand `cmd:"" config:"optional" help:"Print the script that completes commands in a shell."`
	Complete   completeCommand   `cmd:"" config:"optional" hidden:""`
}

// invocation is what every command gets.
type invocation struct {
	file   string
	stdout io.Writer
	screen *screen
	flume  component.FlumeFlags
}

func (inv invocation) load(options agent.Options) (*agent.Agent, error) {
	options.FS, options.Stdout, options.Log = disk.OS{}, inv.stdout, inv.screen.logger()
	options.Flume = inv.flume
	return agent.Load(inv.file, options)
}

// say prints a line of inert text.
func (inv invocation) say(format string, args ...any) error {
	_, err := fmt.Fprintln(inv.stdout, printable.String(fmt.Sprintf(format, args...)))
	return err
}

// Main runs a command line and gives its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	var line commands
	answered := false // by --help or --version
	parser := kong.Must(&line,
		kong.Name("weblog-agent"),
		kong.Description("Carries logs through a durable channel into HDFS, S3, HBase, Kafka and local files, exactly once.\n\n"+
			"  weblog-agent -f agent.hcl         follow the logs\n  weblog-agent -f agent.hcl --once  deliver what is there, then exit"),
		kong.Vars{"version": fmt.Sprintf("weblog-agent %s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)},
		kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }),
	)
	var chosen *kong.Context
	args, err := fromFlumeNG(args)
	if err == nil {
		chosen, err = parser.Parse(args)
	}
	if answered {
		return 0
	}
	if err == nil && line.File == "" && chosen.Selected().Tag.Get("config") != "optional" {
		err = errors.New("missing flags: --file=FILE")
	}
	out := newScreen(stderr)
	if err != nil {
		out.print(fmt.Sprintf("weblog-agent: %v\nCommands look like: weblog-agent validate -f agent.hcl. See weblog-agent --help.", err))
		return exitUsage
	}
	out.json = line.LogFormat == "json"
	if tag := chosen.Selected().Tag; tag.Get("user") == "service" || chosen.Selected().Parent.Tag.Get("user") == "service" {
		err = service.Become(line.File)
	}
	if err == nil {
		err = chosen.Run(invocation{line.File, stdout, out, line.Flume.forConf()})
	}
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	text := "weblog-agent: " + err.Error()
	if problems, ok := errors.AsType[conf.Problems](err); ok {
		text = problems.Error()
	}
	for line := range strings.SplitSeq(text, "\n") {
		out.tell(slog.LevelError, service.Advise(line))
	}
	return exitFailed
}
