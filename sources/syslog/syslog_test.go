package syslog

import (
	"crypto/tls"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"weblog-agent/internal/component"
	"weblog-agent/internal/listen"
	"weblog-agent/internal/listen/listentest"
	"weblog-agent/internal/push"
	"weblog-agent/internal/setting"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(r *listentest.Rig, cfg listen.Config) (stop func()) {
	return r.Start(listentest.Must(New(Config{Config: cfg, Protocol: "both", Timezone: setting.Zone{Location: time.UTC}}, r.Env)).Run)
}

func TestBadSendersAreRefusedWhileOthersCarryOn(t *testing.T) {
	r := listentest.New(t)
	start(r, listentest.Loopback)
	good := r.Dial("tcp", "")
	for text, reason := range map[string]string{
		"\x16\x03\x01\x02\x00": "TLS", "GET / HTTP/1.1\r\n\r\n": "HTTP", "\xac\xed\x00\x05": "binary",
		"999999999999 <14>": "over the limit", head + strings.Repeat("x", push.MaxLine+maxHeader): "over the limit",
	} {
		r.Refused(r.Dial("tcp", text), reason)
	}
	cut := r.Dial("tcp", "50 <14>half")
	_ = cut.Close()
	r.Refused(cut, "ended 11 bytes into")

	r.Dial("udp", head+"a\nb\n")
	r.Bodies(1)
	_, _ = good.Write([]byte(head + "unframed"))
	if got := r.Bodies(2); !slices.Equal(got, []string{"a\nb", "unframed"}) {
		t.Errorf("%q", got)
	}
}

func TestSenderField(t *testing.T) {
	r := listentest.New(t)
	r.Start(listentest.Must(New(Config{Config: listentest.Loopback, Protocol: "both", Timezone: setting.Zone{Location: time.UTC}, SenderField: "from"}, r.Env)).Run)
	r.Dial("tcp", head+"a\n")
	r.Dial("udp", head+"b")
	r.Bodies(2)
	for _, e := range r.Events() {
		if e["from"] != "127.0.0.1" {
			t.Error(e)
		}
	}
}

func TestAllowCoversUDP(t *testing.T) {
	r, cfg := listentest.New(t), listentest.Loopback
	cfg.Allow = []string{"192.0.2.0/24"}
	stop := start(r, cfg)
	r.Refused(r.Dial("udp", head+"a"), "not in allow")
	if stop(); len(r.Events()) > 0 {
		t.Error(r.Events())
	}
}

func TestTLSMeansTCPOnly(t *testing.T) {
	r, cfg := listentest.New(t), listentest.Loopback
	var client *tls.Config
	cfg.TLS, client = r.TLS()
	start(r, cfg)
	_, _ = tls.Client(r.Dial("tcp", ""), client).Write([]byte("5 <14>a"))
	if got := r.Bodies(1); got[0] != "a" || strings.Contains(r.Log(), "udp") {
		t.Errorf("%q, %s", got, r.Log())
	}
	if _, err := New(Config{Config: cfg, Protocol: "udp"}, r.Env); err == nil {
		t.Error("TLS over UDP was accepted")
	}
}

func TestAStopCountsWhatAFullChannelLeaves(t *testing.T) {
	r := listentest.New(t)
	r.Full.Store(true)
	stop := start(r, listentest.Loopback)
	r.Dial("tcp", head+"a\n"+head+"b\n")
	r.Dial("udp", head+"c")
	r.Await("both pushes", func() bool { return r.Waiting.Load() == 2 })
	r.Dial("udp", head+"d")
	if stop(); r.Env.Status.Counts()[component.CountDropped] != 4 {
		t.Error(r.Env.Status.Counts())
	}
}

func TestAStopCountsAMessageThatIsShortOfItsLength(t *testing.T) {
	r := listentest.New(t)
	stop := start(r, listentest.Loopback)
	r.Dial("tcp", "5 <14>a50 <14>half")
	r.Bodies(1)
	if stop(); len(r.Events()) != 1 || r.Env.Status.Counts()[component.CountDropped] != 1 {
		t.Error(r.Events(), r.Env.Status.Counts())
	}
}

func TestEachDatagramOfAFloodIsStoredOrCounted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells of drops")
	}
	const sent = 3000
	r := listentest.New(t)
	r.Full.Store(true)
	start(r, listentest.Loopback)
	conn := r.Dial("udp", "").(*net.UDPConn)
	for i := range sent {
		_, _ = fmt.Fprintf(conn, "<14>%8000d", i)
	}
	r.Full.Store(false)
	r.Logged("the kernel has dropped")
	r.Await("all to be accounted for", func() bool {
		return len(r.Events())+int(r.Env.Status.Counts()[component.CountDropped]) == sent
	})
}
