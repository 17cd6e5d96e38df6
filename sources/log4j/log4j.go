// Package log4j is the source for log4j 2's Socket appender and logback's TCP appenders with a JSON encoder.
package log4j

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/layout"
	"weblog-agent/internal/listen"
	"weblog-agent/internal/push"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// Config holds the settings of a log4j source.
type Config struct {
	listen.Config
	Pattern  string       `hcl:"pattern" doc:"ConversionPattern of senders that use a PatternLayout. It gives their events fields, and says where each starts. JSON needs none."`
	Timezone setting.Zone `hcl:"timezone" default:"Local" doc:"Zone of the pattern's times, if they name none. The default is this machine's, as log4j prints local time."`
}

// quietTime is how long a text event waits for more of its lines. Appenders write an event in
// one go, so it only has to outlast the resending of a lost packet.
const quietTime = 500 * time.Millisecond

type source struct {
	server   *listen.Server
	reader   push.Reader
	layout   *layout.Layout
	onlyText bool // the pattern prints what would pass for JSON
	status   *status.Board
}

// New makes a log4j source.
func New(cfg Config, env component.Env) (component.Source, error) {
	server, serverErr := listen.New(cfg.Config, env)
	l, err := layout.Compile(cmp.Or(cfg.Pattern, "%m%n"), cfg.Timezone.Location)
	if err != nil {
		return nil, errors.Join(serverErr, &setting.Error{Name: "pattern", Err: err})
	}
	env.Schema.AddCut(layout.Time, layout.Level, layout.Logger, layout.Thread, layout.Message)
	env.Schema.AddCut(l.Fields...)
	env.Schema.Add(event.AnyField)
	return &source{
		server: server, reader: push.Reader{Quiet: quietTime, Stall: push.StallLimit, Gather: true},
		layout: l, onlyText: opensObject([]byte(cfg.Pattern)) == yes, status: env.Status,
	}, serverErr
}

// Server implements listen.Listener.
func (s *source) Server() *listen.Server { return s.server }

func (s *source) Run(ctx context.Context, in component.Intake) error {
	if s.server.Skip(in) {
		return nil
	}
	return s.server.Serve(ctx, func(conn net.Conn) error {
		secure, err := s.server.Secure(ctx, conn)
		if err != nil {
			return err
		}
		return s.receive(ctx, secure, in.Push)
	})
}

// receive takes the events of one connection.
func (s *source) receive(ctx context.Context, stream push.Stream, store component.Push) error {
	var (
		out     *push.Builder
		consume push.Consumer
	)
	err := s.reader.Read(ctx, stream, func(data []byte, state push.State) (used int, err error) {
		if consume == nil {
			var sent protocol
			if sent, used, err = sniff(data, state); sent == undecided {
				return used, err
			}
			out, consume = s.decoder(ctx, sent, store)
		}
		n, err := consume(data[used:], state)
		// A push fails only after the stop. Reading on then counts what else is lost.
		_ = out.Flush()
		if state == push.End && used+n < len(data) && ctx.Err() != nil {
			push.CountCut(s.status)
		}
		return used + n, err
	})
	if out != nil {
		out.Close(s.status)
	}
	return err
}

func (s *source) decoder(ctx context.Context, sent protocol, store component.Push) (*push.Builder, push.Consumer) {
	if sent == jsonObjects && !s.onlyText {
		out := push.NewBuilder(ctx, store)
		return out, (&objects{out: out}).consume
	}
	// Parsing whole batches makes the fields spans of the bodies, not copies.
	out := push.NewBuilder(ctx, func(ctx context.Context, b *event.Batch) error {
		b.Arrival = event.At(time.Now())
		s.layout.Parse(b)
		return store(ctx, b)
	})
	return out, (&lines{out: out, layout: s.layout}).consume
}
