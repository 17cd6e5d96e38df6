// Package syslog is the source that takes RFC 5424 and RFC 3164 messages over UDP, TCP and TLS.
package syslog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/listen"
	"weblog-agent/internal/push"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// Config holds the settings of a syslog source.
type Config struct {
	listen.Config
	Protocol    string           `hcl:"protocol" default:"both" oneof:"both,udp,tcp" doc:"What to listen on. A tls block means TCP only."`
	Timezone    setting.Zone     `hcl:"timezone" default:"Local" doc:"Zone of RFC 3164 times, which name none."`
	Format      string           `hcl:"format" default:"fields" oneof:"fields,flume,flume_multiport" doc:"fields parses all of a message. The others give the body and the headers of Flume's syslog sources."`
	Keep        []string         `hcl:"keep" doc:"In Flume's formats, the parts to leave in the body: priority, version, timestamp and hostname."`
	SenderField setting.NewField `hcl:"sender_field" doc:"Name of a field to add, holding the sender's IP address."`
}

var (
	facilityField  = event.Field{Name: "facility", Type: event.Int}
	severityField  = event.Field{Name: "severity", Type: event.Int}
	hostField      = event.Field{Name: "host"}
	appField       = event.Field{Name: "app"}
	processIDField = event.Field{Name: "process_id", Sparse: true}
	messageIDField = event.Field{Name: "message_id", Sparse: true}
)

type source struct {
	Config
	server *listen.Server
	status *status.Board
	flume  *flumeShape
}

// New makes a syslog source.
func New(cfg Config, env component.Env) (component.Source, error) {
	server, err := listen.New(cfg.Config, env)
	if cfg.TLS != nil {
		if cfg.Protocol == "udp" {
			err = errors.Join(err, setting.Errorf("protocol", "UDP has no TLS. Remove this setting or the tls block"))
		}
		cfg.Protocol = "tcp"
	}
	if server.Networks = []string{cfg.Protocol}; cfg.Protocol == "both" {
		server.Networks = []string{"tcp", "udp"}
	}
	flume, formatErr := newFlumeShape(cfg)
	if env.Schema.Add(event.Field{Name: event.TimeField, Type: event.Time}); flume != nil {
		env.Schema.Add(flume.fields()...)
	} else {
		env.Schema.Add(facilityField, severityField, hostField, appField, processIDField, messageIDField,
			event.Field{Name: event.ParseErrorField, Sparse: true}, event.AnyField)
	}
	if cfg.SenderField != "" {
		env.Schema.Add(event.Field{Name: string(cfg.SenderField)})
	}
	return &source{cfg, server, env.Status, flume}, errors.Join(err, formatErr)
}

// Server implements listen.Listener.
func (s *source) Server() *listen.Server { return s.server }

// Run implements component.Source.
func (s *source) Run(ctx context.Context, in component.Intake) error {
	if s.server.Skip(in) {
		return nil
	}
	var udp *net.UDPConn
	var tcp net.Listener
	var err error
	if s.Protocol != "tcp" {
		if udp, err = listenUDP(ctx, s.server.Address); err != nil {
			return fmt.Errorf("cannot listen: %w", err)
		}
		defer func() { _ = udp.Close() }()
	}
	if s.Protocol != "udp" {
		if tcp, err = s.server.Listen(ctx); err != nil {
			return err
		}
	}

	var halves sync.WaitGroup
	if udp != nil {
		s.server.Announce("udp", udp.LocalAddr())
		halves.Go(func() { s.serveUDP(ctx, udp, in.Push) })
	}
	if tcp != nil {
		s.server.ServeOn(tcp, func(conn net.Conn) error { return s.serveConn(ctx, conn, in.Push) })
	}
	halves.Wait()
	return nil
}

func (s *source) serveConn(ctx context.Context, conn net.Conn, to component.Push) error {
	conn, err := s.server.Secure(ctx, conn)
	if err != nil {
		return err
	}
	b := push.NewBuilder(ctx, to)
	defer b.Close(s.status)
	var f framer
	sender, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // TCP always has one
	reader := push.Reader{Stall: push.StallLimit, Quiet: time.Second, Gather: true}
	return reader.Read(ctx, conn, func(data []byte, state push.State) (int, error) {
		p := s.newParser()
		p.sender = sender.Addr()
		used, err := f.split(data, state, func(text []byte) { p.add(b, text) })
		_ = b.Flush() // it fails only at the stop, when reading on lets Close count the loss
		if state == push.End && used < len(data) && ctx.Err() != nil {
			push.CountCut(s.status)
		}
		return used, err
	})
}

func (s *source) newParser() *parser {
	return &parser{now: time.Now().In(s.Timezone.Location), flume: s.flume, senderField: event.Field{Name: string(s.SenderField)}}
}
