// Package admin shows a running agent over HTTP: its page, its metrics and its health.
package admin

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"weblog-agent/internal/component"
	"weblog-agent/internal/listen"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// Config holds the settings of the admin block.
type Config struct {
	Listen string            `hcl:"listen" default:"127.0.0.1:9464" doc:"Address and port. A port alone, or :PORT, means loopback; write 0.0.0.0:PORT for every interface."`
	Hosts  []string          `hcl:"hosts" doc:"Host names under which a browser, a proxy or Prometheus asks. IP addresses, localhost and the name in listen always work."`
	Allow  []string          `hcl:"allow" doc:"Addresses and networks, such as 10.0.0.0/8, that may ask. The default is all."`
	TLS    *listen.ServerTLS `hcl:"tls" doc:"Take only TLS connections."`
}

const maxConnections = 256

// Server is a checked Config. It opens nothing until it is asked to serve.
type Server struct {
	socket *listen.Server
	hosts  []string
	status *status.Board
}

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)

// New checks the settings and reads the TLS files.
func New(cfg Config, env component.Env) (*Server, error) {
	socket, err := listen.New(listen.Config{Listen: cfg.Listen, Allow: cfg.Allow, TLS: cfg.TLS, MaxConnections: maxConnections}, env)
	s := &Server{socket: socket, status: env.Status, hosts: []string{"localhost", plainHost(socket.Address)}}
	for _, name := range cfg.Hosts {
		s.hosts = append(s.hosts, plainHost(name))
		if !hostName.MatchString(name) && !isAddress(name) {
			err = errors.Join(err, setting.Errorf("hosts", `%q is not a host name, such as "logs.example.com". Leave out the scheme and the port`, name))
		}
	}
	return s, err
}

// plainHost gives the spelling in which hosts are compared.
func plainHost(hostAndPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostAndPort}).Hostname(), "."))
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
