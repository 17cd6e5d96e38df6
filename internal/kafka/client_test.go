package kafka

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weblog-agent/internal/component"
	"weblog-agent/internal/listen"
)

// hangUpServer acts as a proxy does whose broker is down.
func hangUpServer(t *testing.T) (address string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_ = conn.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, conn) // unread bytes would make it a reset
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

func TestAHangUpIsNotBlamedOnTLS(t *testing.T) {
	for mismatch, cfg := range map[string]Config{
		"needs a tls block, or needs sasl":  {},
		"takes no tls block, or needs sasl": {TLS: &listen.ClientTLS{}},
		"needs a tls block":                 {SASL: "plain", Username: "u", Password: "p"},
	} {
		cfg.Brokers = []string{hangUpServer(t)}
		cluster, err := cfg.Load(component.Env{})
		if err != nil {
			t.Fatal(err)
		}
		client, err := cluster.Connect(t.Context(), kgo.RequestRetries(1))
		if err != nil {
			t.Fatal(err)
		}
		_, err = client.Admin.Metadata(t.Context())
		err = client.Explain(err)
		client.Close()
		want := "a new connection was closed without an answer (EOF): the broker is restarting, or is down behind a proxy, or else this port " + mismatch
		if !errors.Is(err, io.EOF) || !strings.HasSuffix(err.Error(), want) || !strings.Contains(err.Error(), cfg.Brokers[0]) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}
