//go:build services

package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"weblog-agent/test/services"
)

// shell runs a script at the top of the project. Its arguments are $1 and so on.
func shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = ".."
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestPackages(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	shell(t, `DIST=$1 packaging/build --host v1.2.3-rc1`, dist)
	for name, test := range map[string]func(t *testing.T, dist string){"unit": unitFile, "rpm": rpmPackage, "deb": debUnderSystemd} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, dist)
		})
	}
}

func unitFile(t *testing.T, dist string) {
	plain := filepath.Join(dist, "plain.service")
	must(t, os.WriteFile(plain, []byte("[Service]\nExecStart=/bin/true\n"), 0o644))
	if out, _ := exec.Command("systemd-analyze", "verify", "--recursive-errors=no", plain).CombinedOutput(); len(out) > 0 {
		t.Skipf("systemd-analyze cannot judge even a plain unit here: %s", out)
	}
	out := shell(t, `sed "s|/usr/bin/weblog-agent|$(echo "$1"/*-linux-*)|; /^Documentation/d" packaging/weblog-agent.service >"$1/weblog-agent.service"
		systemd-analyze verify --recursive-errors=no "$1/weblog-agent.service"
		systemd-analyze security --offline=true --threshold=20 "$1/weblog-agent.service"`, dist)
	says(t, out, "Overall exposure level")
}

func rpmPackage(t *testing.T, dist string) {
	out := shell(t, `rpm -qp --dbpath "$1/db" --info --configfiles "$1"/*.rpm; rpm -qp --dbpath "$1/db" --scripts "$1"/*.rpm`, dist)
	says(t, out, "1.2.3~rc1", "/etc/weblog-agent/agent.hcl", "useradd", "try-restart")
	if err := exec.Command("chroot", "/", "true").Run(); err != nil {
		t.Skip("rpm installs into another root only where it may chroot:", err)
	}
	// That root has no shell for the scripts, which are those of the deb.
	out = shell(t, `rpm="rpm --root $2 --nodeps --noscripts"
		$rpm --install "$1"/*.rpm
		chroot "$2" /usr/bin/weblog-agent --version
		chroot "$2" /usr/bin/weblog-agent validate -f /etc/weblog-agent/agent.hcl
		grep "^======== " "$2/usr/share/doc/weblog-agent/third-party-licenses.txt"
		echo "# my change" >>"$2/etc/weblog-agent/agent.hcl"
		echo "my queue" >"$2/var/lib/weblog-agent/queue"
		$rpm --upgrade --replacepkgs "$1"/*.rpm
		$rpm --erase weblog-agent
		test ! -e "$2/usr/bin/weblog-agent"
		cat "$2/etc/weblog-agent/agent.hcl.rpmsave" "$2/var/lib/weblog-agent/queue"`, dist, t.TempDir())
	says(t, out, "weblog-agent 1.2.3-rc1 (", "is valid", "franz-go@", "my change", "my queue")
}

// host is a machine with nginx, whose requests are for /0, /1 and so on.
type host struct {
	services.Machine
	t      *testing.T
	served atomic.Int64
}

func (h *host) run(script string) string {
	h.t.Helper()
	out, err := h.Run(h.t.Context(), script)
	must(h.t, err)
	return out
}

func (h *host) printed() string {
	text, _ := os.ReadFile(h.Path("/run/weblog-agent.log")) // there is none before the first start
	return string(text)
}

func (h *host) request() error {
	conn, err := net.Dial("unix", h.Path("/run/nginx.sock"))
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // the answer has been read
	if _, err = fmt.Fprintf(conn, "GET /%d HTTP/1.0\r\n\r\n", h.served.Add(1)-1); err == nil {
		_, err = io.Copy(io.Discard, conn)
	}
	return err
}

// browse makes requests until end is called.
func (h *host) browse() (end func()) {
	ctx, cancel := context.WithCancel(h.t.Context())
	var visitor errgroup.Group
	visitor.Go(func() (err error) {
		for ; ctx.Err() == nil && err == nil; time.Sleep(2 * time.Millisecond) {
			err = h.request()
		}
		return err
	})
	return func() {
		cancel()
		must(h.t, visitor.Wait())
	}
}

const withConfig = " -f /etc/weblog-agent/agent.hcl"

// awaitTaken waits for the agent to have all that nginx has served so far.
func (h *host) awaitTaken() {
	h.t.Helper()
	served := int(h.served.Load())
	await(h.t, "the requests to be taken", func() bool { return countsIn(h.t, h.run("weblog-agent state list"+withConfig), "out").in >= served })
}

var requestNumber = regexp.MustCompile(`(?m)^.*"GET /(\d+) .*$`)

func debUnderSystemd(t *testing.T, dist string) {
	h := &host{Machine: services.MachineFor(t), t: t}
	t.Cleanup(func() { t.Logf("the agent printed:\n%s", h.printed()) })
	shell(t, `cp "$1"/*.deb "$2"`, dist, h.Path("/tmp/agent.deb"))
	const install, mainPID = "dpkg --install /tmp/agent.deb", "systemctl show --property=MainPID weblog-agent"
	h.run(`rm -f /etc/nginx/sites-enabled/* /var/log/nginx/* /var/log/apache2/*
		sed -i '/^worker_processes/d' /etc/nginx/nginx.conf
		echo 'server { listen unix:/run/nginx.sock; return 204; }' >/etc/nginx/sites-enabled/test
		install -m 640 -o www-data -g adm /dev/null /var/log/nginx/access.log
		systemctl start nginx`)
	says(t, h.run(install+"; weblog-agent --version"), "1.2.3-rc1", runtime.GOARCH)
	says(t, h.run("weblog-agent validate --connect"+withConfig), "can write in /var/lib/weblog-agent/agent.data", "can read 1 file")

	end := h.browse()
	h.run("systemctl enable --now weblog-agent")
	for _, step := range []struct {
		script   string
		restarts bool
	}{
		{`echo 'sink "null" "added" {}' >>/etc/weblog-agent/agent.hcl; systemctl reload weblog-agent
			weblog-agent status` + withConfig + ` | grep '^added '`, false},
		{`cp /etc/weblog-agent/agent.hcl /tmp; echo 'sink {' >>/etc/weblog-agent/agent.hcl
			if systemctl reload weblog-agent; then exit 1; fi
			cp /tmp/agent.hcl /etc/weblog-agent`, false},
		{"systemctl restart weblog-agent", true},
		{install, true},
	} {
		await(t, "nginx to use the new log", func() bool { return h.run("head -c 1 /var/log/nginx/access.log") != "" })
		h.awaitTaken()
		before := h.run(mainPID)
		h.run("logrotate --force /etc/logrotate.d/nginx\n" + step.script + "\nsystemctl is-active weblog-agent")
		if restarted := h.run(mainPID) != before; restarted != step.restarts {
			t.Errorf("after %s, the process is a new one: %v", step.script, restarted)
		}
	}
	end()
	h.awaitTaken()
	says(t, h.run("ls /var/log/nginx"), "access.log.3.gz")

	// Root's commands must leave state that the service can open.
	h.run(`systemctl stop weblog-agent
		sed -i 's|"added"|"renamed"|; s|/var/lib/weblog-agent/out|/srv/weblogs|; s|compression|roll_count = 100\n&|' /etc/weblog-agent/agent.hcl
		weblog-agent state rename sink added renamed` + withConfig + `
		echo 'shutdown_timeout = "1s"' >>/etc/weblog-agent/agent.hcl
		install -d -o weblog-agent /srv/weblogs
		systemctl start weblog-agent`)
	for range 100 {
		must(t, h.request())
	}
	h.awaitTaken()
	const advice = "ReadWritePaths=/srv/weblogs"
	await(t, "the advice", func() bool { return strings.Contains(h.printed(), advice+" ") })
	h.run("dpkg --remove weblog-agent; test ! -e /usr/bin/weblog-agent; rm /var/log/nginx/*")
	says(t, h.printed(), "read-only file system", "systemctl edit weblog-agent.service", "still queued: 100")
	h.run(install + `
		mkdir /etc/systemd/system/weblog-agent.service.d
		printf '[Service]\n` + advice + `\n' >/etc/systemd/system/weblog-agent.service.d/override.conf
		sed -i /shutdown_timeout/d /etc/weblog-agent/agent.hcl
		systemctl daemon-reload; systemctl start weblog-agent; systemctl stop weblog-agent`)

	var want strings.Builder
	for n := range h.served.Load() {
		fmt.Fprintln(&want, n)
	}
	got := folder(h.Path("/var/lib/weblog-agent")).read(t, "out").allText(t) + folder(h.Path("/srv")).read(t, "weblogs").allText(t)
	sameLines(t, requestNumber.ReplaceAllString(got, "$1"), want.String())
}

// TestInstallFromGit does what docs/service.md says, with the last commit.
func TestInstallFromGit(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("this is not a git repository:", err)
	}
	s, input := newSite(t), requests(0, 5000)
	s.configure(tailSource, s.out().sink("local", hourly))
	s.log(input)
	out := shell(t, `git -c safe.directory='*' clone --quiet --depth 1 "file://$PWD" "$1/source"
		(cd "$1/source" && CGO_ENABLED=0 GOBIN=$1/bin go install .)
		rm -rf "$1/source"
		cd "$1" && bin/weblog-agent -f agent.hcl --once`, s.dir)
	says(t, out, "delivered 5,000 events")
	s.out().read(t, "local").wantOnce(t, input)
}
