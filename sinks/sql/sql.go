// Package sql is the sink that writes to a table of SQLite, PostgreSQL or MySQL.
package sql

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"weblog-agent/internal/component"
	"weblog-agent/internal/listen"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/status"
)

// Config holds the settings of an sql sink.
type Config struct {
	URL      setting.Secret    `hcl:"url,required" doc:"sqlite:FILE, postgres://USER@HOST:PORT/DATABASE or mysql://USER@HOST:PORT/DATABASE."`
	Table    string            `hcl:"table,required" doc:"NAME or SCHEMA.NAME, in the letter case that the database has. The sink creates it if need be."`
	Password setting.Secret    `hcl:"password" doc:"In place of one in the URL. Use env() or file()."`
	TLS      *listen.ClientTLS `hcl:"tls" doc:"Insist on TLS, and check the server's certificate. An empty block trusts the system's authorities."`
}

type sink struct {
	database
	table  *table
	window time.Duration // of its groups
	status *status.Board

	conn    conn    // nil after an error
	layout  *layout // as that session found it
	state   state
	writing bool  // a transaction is open
	written int64 // rows in it
	pending bool  // it has its receipt
	step    int   // rows to try at once
}

// New makes an sql sink.
func New(cfg Config, env component.Env) (component.Sink, error) {
	db, err := cfg.database(env)
	if err != nil {
		return nil, err
	}
	t, err := newTable(db.dialect, cfg.Table, env.Output)
	return &sink{database: db, table: t, status: env.Status, step: maxStep}, err
}

// server is a URL taken apart. No error quotes the URL, as a slip can move the password to any part of it.
type server struct {
	url      *url.URL // without the password
	database string
	password string
	tls      *tls.Config
}

func (c Config) database(env component.Env) (database, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(string(c.URL)), ":")
	var describe func(server) (database, error)
	switch strings.ToLower(scheme) {
	case "sqlite":
		if c.Password != "" || c.TLS != nil {
			return database{}, setting.Errorf("url", "names an SQLite file, which takes neither password nor tls")
		}
		return sqliteFile(rest, env)
	case "postgres", "postgresql":
		describe = postgresServer
	case "mysql", "mariadb":
		describe = mysqlServer
	default:
		return database{}, setting.Errorf("url", `must start with sqlite:, postgres:// or mysql://, as in "sqlite:web.db" or "postgres://weblog@db:5432/web"`)
	}
	u, err := url.Parse(scheme + ":" + rest)
	if err != nil || u.Opaque != "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return database{}, setting.Errorf("url", "is not of the form %s://USER@HOST:PORT/DATABASE. A password with / ? # @ or %% belongs in the setting password", scheme)
	}
	query := u.Query()
	inURL, _ := u.User.Password()
	s := server{url: u, database: strings.TrimPrefix(u.Path, "/"), password: cmp.Or(string(c.Password), inURL, query.Get("password"))}
	if u.Host == "" && !query.Has("host") && !query.Has("socket") || s.database == "" {
		return database{}, setting.Errorf("url", "needs a host and a database, as in %s://weblog@db/web", scheme)
	}
	if query.Del("password"); u.User != nil {
		u.User = url.User(u.User.Username())
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	var tlsErr error
	if c.TLS != nil {
		s.tls, tlsErr = c.TLS.Load(env)
	}
	db, err := describe(s)
	return db, errors.Join(err, tlsErr)
}

// tlsFor gives the settings of the tls block for one host.
func (s server) tlsFor(host string) *tls.Config {
	c := s.tls.Clone()
	c.ServerName = cmp.Or(c.ServerName, host)
	return c
}

// Destination implements component.Remote.
func (s *sink) Destination() string { return fmt.Sprintf("table %s of %s", s.table, s.place) }
