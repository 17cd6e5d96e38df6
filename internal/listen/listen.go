// Package listen is the network side of every source that senders connect to.
package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/printable"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// Config holds the settings of all such sources.
type Config struct {
	Listen         string     `hcl:"listen,required" doc:"Address and port. A port alone, or :PORT, means loopback; write 0.0.0.0:PORT for every interface."`
	Allow          []string   `hcl:"allow" doc:"Addresses and networks, such as 10.0.0.0/8, that may send. The default is all."`
	MaxConnections int        `hcl:"max_connections" default:"4096" doc:"Connections beyond this many are closed at once."`
	TLS            *ServerTLS `hcl:"tls" doc:"Take only TLS connections."`
}

// Server is a checked Config. It opens nothing until it is asked to listen.
type Server struct {
	Address string
	// Networks are those that its source listens on.
	Networks []string
	// TLS is nil without a tls block. Connections come plain, because protocols layer it differently.
	TLS *tls.Config

	allow  []netip.Prefix
	limit  int
	open   atomic.Int32
	bound  atomic.Bool
	status *status.Board

	mu         sync.Mutex
	complaints int // in this minute
	minute     time.Time
}

// New checks the settings and reads the TLS files.
func New(cfg Config, env component.Env) (*Server, error) {
	s := &Server{Address: loopbackUnlessNamed(cfg.Listen), Networks: []string{"tcp"}, limit: cfg.MaxConnections, status: env.Status}
	var allowErr, tlsErr, limitErr error
	s.allow, allowErr = parseAllow(cfg.Allow)
	if cfg.TLS != nil {
		s.TLS, tlsErr = cfg.TLS.load(env)
	}
	if cfg.MaxConnections < 1 {
		limitErr = setting.Errorf("max_connections", "must be at least 1")
	}
	return s, errors.Join(CheckAddress("listen", s.Address), allowErr, tlsErr, limitErr)
}

func loopbackUnlessNamed(address string) string {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		return "127.0.0.1:" + port
	}
	return address
}

func parseAllow(list []string) (networks []netip.Prefix, err error) {
	if list != nil && len(list) == 0 {
		return nil, setting.Errorf("allow", "is empty, so nobody could send. Leave it out to allow all")
	}
	for _, text := range list {
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			networks = append(networks, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if network, networkErr := netip.ParsePrefix(text); networkErr == nil {
			networks = append(networks, network)
		} else {
			err = errors.Join(err, setting.Errorf("allow", "%q is not an address or a network, such as 192.0.2.7 or 10.0.0.0/8", text))
		}
	}
	return networks, err
}

// CheckAddress blames a setting for an address that is not host:port.
func CheckAddress(name, address string) error {
	host, port, err := net.SplitHostPort(address)
	if _, portErr := netip.ParseAddrPort("0.0.0.0:" + port); err != nil || portErr != nil || host == "" || strings.ContainsAny(host, "/ ") {
		return setting.Errorf(name, `%q is not a host and a port, such as "127.0.0.1:4141"`, address)
	}
	return nil
}

// Allows reports whether a peer may send.
func (s *Server) Allows(peer netip.Addr) bool {
	return len(s.allow) == 0 || slices.ContainsFunc(s.allow, func(p netip.Prefix) bool { return p.Contains(peer.Unmap().WithZone("")) })
}

// CountRefused is the number of connections, requests and datagrams that Refuse was told of.
const CountRefused = "refusals"

// Refuse counts what a peer did wrong, and logs it, up to 20 times a minute.
func (s *Server) Refuse(peer string, reason error) {
	const perMinute = 20
	s.status.Add(CountRefused, 1)
	s.mu.Lock()
	if time.Since(s.minute) >= time.Minute {
		s.minute, s.complaints = time.Now(), 0
	}
	s.complaints++
	n := s.complaints
	s.mu.Unlock()
	if n <= perMinute {
		s.status.Log.Warn(fmt.Sprintf("refused %s: %s", peer, printable.String(strings.ReplaceAll(reason.Error(), "\n", "; "))))
	} else if n == perMinute+1 {
		s.status.Log.Warn("further refusals in this minute are only counted")
	}
}

// ErrNotAllowed is the reason for refusing a peer that Allows does not.
var ErrNotAllowed = errors.New("its address is not in allow")

// Skip reports a single run, which takes nothing from the network.
func (s *Server) Skip(in component.Intake) bool {
	if in.Once {
		s.status.Notef("once", "does not listen in a single run")
	}
	return in.Once
}

// Listen gives a listener whose connections are allowed and within the limit. It closes when ctx ends.
func (s *Server) Listen(ctx context.Context) (net.Listener, error) {
	inner, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen: %w", err)
	}
	release := sync.OnceFunc(func() {
		_ = inner.Close()
		s.bound.Store(false)
	})
	context.AfterFunc(ctx, release)
	s.Announce("tcp", inner.Addr())
	return listener{inner, s, release}, nil
}

// Announce logs that a socket is ready.
func (s *Server) Announce(network string, addr net.Addr) {
	s.status.Clear(component.RunKey)
	s.status.Log.Info(fmt.Sprintf("listening on %s (%s)", addr, network))
	s.bound.Store(true)
}

// Try takes the address on one of the Networks, only to see that it can.
func (s *Server) Try(network string) (io.Closer, error) {
	if network == "udp" {
		return new(net.ListenConfig).ListenPacket(context.Background(), network, s.Address)
	}
	return new(net.ListenConfig).Listen(context.Background(), network, s.Address)
}

// Bound reports that senders can connect.
func (s *Server) Bound() bool { return s.bound.Load() }

// Listener is a component that has a Server.
type Listener interface {
	Server() *Server
}

type listener struct {
	net.Listener
	*Server
	release func()
}

func (l listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			l.release() // waits for the port to be free, as a successor may want it
			return nil, err
		} else if err != nil { // out of descriptors, most likely
			l.Refuse("a connection", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		tcp := conn.(*net.TCPConn)
		switch {
		case !l.Allows(tcp.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()):
			err = ErrNotAllowed
		case int(l.open.Load()) >= l.limit:
			err = fmt.Errorf("%d connections are open, which is max_connections", l.limit)
		default:
			l.open.Add(1)
			return &counted{tcp, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		l.Refuse(conn.RemoteAddr().String(), err)
		_ = conn.Close()
	}
}

type counted struct {
	*net.TCPConn
	uncount func()
}

func (c *counted) Close() error {
	c.uncount()
	return c.TCPConn.Close()
}

// Serve calls handle for each connection, and returns when ctx has ended and they all have. A
// handler's error is logged with the peer's name. Idle connections stay: appenders do not expect a close.
func (s *Server) Serve(ctx context.Context, handle func(conn net.Conn) error) error {
	l, err := s.Listen(ctx)
	if err != nil {
		return err
	}
	s.ServeOn(l, handle)
	return nil
}

// ServeOn is Serve for a listener from Listen.
func (s *Server) ServeOn(l net.Listener, handle func(conn net.Conn) error) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		conn, err := l.Accept()
		if err != nil {
			return // only the stop closes the listener
		}
		handlers.Go(func() {
			defer func() { _ = conn.Close() }()
			if err := handle(conn); isPeersFault(err) {
				s.Refuse(conn.RemoteAddr().String(), err)
			}
		})
	}
}

// isPeersFault excuses the stop, and a reset by itself, which is how many clients and health checks say goodbye.
func isPeersFault(err error) bool {
	_, alone := err.(*net.OpError) //nolint:errorlint // not when joined to more
	return err != nil && !errors.Is(err, context.Canceled) && (!alone || !errors.Is(err, syscall.ECONNRESET))
}
