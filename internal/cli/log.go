package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"weblog-agent/internal/printable"
)

// logHandler writes a line for each record. As text that is the time, the level, the component, the message
// as inert text, and other attributes as key=value.
type logHandler struct {
	screen *screen
	attrs  []slog.Attr
}

func (s *screen) logger() *slog.Logger { return slog.New(logHandler{screen: s}) }

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h logHandler) WithGroup(string) slog.Handler                  { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h logHandler) Handle(ctx context.Context, r slog.Record) (err error) {
	var line strings.Builder
	r.Time = r.Time.UTC()
	if h.screen.journald {
		r.Time = time.Time{} // it has its own
	}
	if h.screen.json {
		err = slog.NewJSONHandler(&line, nil).WithAttrs(h.attrs).Handle(ctx, r)
	} else {
		h.writeText(&line, r)
	}
	h.screen.printAt(r.Level, printable.String(strings.TrimSuffix(line.String(), "\n")))
	return err
}

func (h logHandler) writeText(line *strings.Builder, r slog.Record) {
	if !h.screen.journald {
		fmt.Fprintf(line, "%s %-5s ", r.Time.Format(time.RFC3339), r.Level)
	}
	for _, a := range h.attrs {
		line.WriteString(a.Value.String() + ": ")
	}
	line.WriteString(r.Message)
	r.Attrs(func(a slog.Attr) bool {
		line.WriteString(" " + a.String())
		return true
	})
}

// priorities are those of syslog, as journald reads them at the start of a line.
var priorities = map[slog.Level]string{slog.LevelInfo: "<6>", slog.LevelWarn: "<4>", slog.LevelError: "<3>"}

func (s *screen) printAt(level slog.Level, line string) {
	if s.journald {
		line = priorities[level] + line
	}
	s.print(line)
}

// tell prints a summary or a command's failure: as it is for a person, and as a record in a log of JSON.
func (s *screen) tell(level slog.Level, line string) {
	if s.json {
		s.logger().Log(context.Background(), level, line)
	} else {
		s.printAt(level, printable.String(line))
	}
}
