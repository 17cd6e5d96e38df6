package hdfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"weblog-agent/internal/component"
	"weblog-agent/internal/kerberos"
)

// confDir sets HADOOP_CONF_DIR to a folder with some properties, each as name=value.
func confDir(t *testing.T, properties ...string) {
	dir, text := t.TempDir(), ""
	for _, p := range properties {
		name, value, _ := strings.Cut(p, "=")
		text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	if err := os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte("<configuration>"+text+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HADOOP_CONF_DIR", dir)
}

func wantOpen(t *testing.T, c Cluster, url, want string) {
	t.Helper()
	f, name, err := c.Open(component.Env{}, "path", url)
	got := fmt.Sprint(err)
	if err == nil {
		got = fmt.Sprintf("%s %s umask %03o", f.URL(name), f.namenodes, uint32(f.Umask))
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s gives %q, want %q", url, got, want)
	}
}

func TestURLs(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", "")
	for url, want := range map[string]string{
		"hdfs://nn:9000/a/b/": "hdfs://nn:9000/a/b [nn:9000] umask 022",
		"HDFS://nn/a//b":      "hdfs://nn:8020/a/b [nn:8020]",
		"hdfs://[::1]":        "hdfs://[::1]:8020 [[::1]:8020]",
		"hdfs:///a":           "or else HADOOP_CONF_DIR",
		"/a":                  "path: must name",
		"s3://nn/a":           "path: must name",
		"hdfs://nn:99999/a":   "path: must name",
		"hdfs://me@nn/a":      "path: must name",
		"hdfs://a,b/a":        "path: must name",
		"hdfs://nn/a:b":       "no colon",
	} {
		wantOpen(t, Cluster{}, url, want)
	}
	pair := Cluster{Namenodes: []string{"a", "b:9000"}}
	wantOpen(t, pair, "hdfs://prod/x", "hdfs://prod/x [a:8020 b:9000]")
	wantOpen(t, pair, "hdfs://a:9000/x", "path: with namenodes")
	wantOpen(t, Cluster{Namenodes: []string{"a:1,b:2"}}, "hdfs://prod/x", `namenodes: "a:1,b:2" is not`)
}

func TestHadoopConfDir(t *testing.T) {
	confDir(t, "fs.defaultFS=hdfs://${dfs.nameservices}/", "dfs.nameservices=prod", "dfs.ha.namenodes.prod=x, y", "unused=${unknown}",
		"dfs.namenode.rpc-address.prod.x=a:1", "dfs.namenode.rpc-address.prod.y=b:2", "dfs.namenode.rpc-address.alone=c:3",
		"dfs.ha.namenodes.half=x", "fs.permissions.umask-mode=u=rwx,g=rx,o=")
	for url, want := range map[string]string{
		"hdfs:///x":          "hdfs://prod/x [a:1 b:2] umask 027",
		"hdfs:/x":            "hdfs://prod/x [a:1 b:2]",
		"hdfs://prod:8020/x": "hdfs://prod/x [a:1 b:2]",
		"hdfs://alone/x":     "hdfs://alone/x [c:3]",
		"hdfs://other/x":     "hdfs://other:8020/x [other:8020]",
		"hdfs://half/x":      "dfs.namenode.rpc-address.half.x is not set",
	} {
		wantOpen(t, Cluster{}, url, want)
	}
	wantOpen(t, Cluster{HadoopConfDir: t.TempDir()}, "hdfs://nn/x", "hadoop_conf_dir: there is no core-site.xml")
	for property, want := range map[string]string{
		"fs.defaultFS=viewfs://all":               "is viewfs://all, which is not one HDFS",
		"fs.defaultFS=hdfs://${host}":             "refers to ${host}",
		"fs.permissions.umask-mode=9":             "neither like 027",
		"hadoop.security.authentication=Kerberos": "uses Kerberos, which needs a kerberos block",
		"hadoop.rpc.protection=privacy":           "asks for privacy, which only Kerberos gives",
		"dfs.data.transfer.protection=private":    `has "private", which is not`,
	} {
		confDir(t, property)
		wantOpen(t, Cluster{}, "hdfs:///x", want)
	}
	confDir(t, "hadoop.security.authentication=kerberos", "hadoop.rpc.protection=privacy")
	wantOpen(t, Cluster{Authentication: "simple"}, "hdfs://nn/x", "[nn:8020]")
}

func challenge(digest string) []byte {
	return protowire.AppendBytes(nil, append(numberField(1, 0), bytesField(2, []byte(digest))...))
}

func TestDatanodeLevels(t *testing.T) {
	const all = `qop="auth,auth-int,auth-conf",cipher="3des,rc4,des"`
	for _, c := range []struct{ property, digest, want string }{
		{"", all, `qop="auth-conf,auth-int,auth"`},
		{"integrity", all, `qop="auth-int,auth,auth-conf"`},
		{"Authentication, privacy", all, `qop="auth,auth-int,auth-conf"`},
		{"privacy,authentication", `qop="auth"`, `qop="auth"`},
		{"authentication", `qop="auth-int"`, `qop="auth-int"`},
		{"privacy", `qop="auth,auth-int"`, "it offers only authentication or integrity, but p in"},
		{"privacy", `qop="auth-conf",cipher="rc4-56,rc4-40"`, "nothing is sent with less"},
		{"privacy", "", "it offers no protection"},
	} {
		confDir(t, "p="+c.property)
		site, _ := readSite(component.Env{}, "")
		got, err := readChallenge(bytes.NewReader(challenge(c.digest)), site.wish("", "", "p"))
		if text := fmt.Sprint(string(got), err); !strings.Contains(text, c.want) {
			t.Errorf("%+v gives %q", c, text)
		}
	}
}

func TestNothingBypassesTheHandshake(t *testing.T) {
	for _, first := range []string{"hrpc\x09", "\x00\x1c\x50"} {
		c := &datanodeConn{data: wish{levels: []kerberos.Protection{kerberos.Privacy}}}
		if _, err := c.Write([]byte(first)); !errors.Is(err, errUnprotected) || c.RemoteAddr().(*net.TCPAddr).Port < 1024 {
			t.Errorf("%q gives %v", first, err)
		}
	}
}

func TestServerPrincipals(t *testing.T) {
	for _, c := range []struct{ setting, service, host, want string }{
		{"", "nn", "right", "nn/right"},
		{"", "HTTP", "right", ""},
		{"", "hdfs", "other", ""},
		{"hadoop/_HOST@R", "hadoop", "right", "hadoop/right@R"},
		{"hadoop/_HOST@R", "hdfs", "right", ""},
		{"hdfs/other", "hdfs", "other", "hdfs/other"},
		{"hdfs/other", "hdfs", "right", ""},
	} {
		s := security{serverPrincipal: c.setting}
		if got, err := s.expect(c.service, c.host, func(host string) bool { return host == "right" }); got != c.want || (err != nil) != (got == "") {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}

func reply(status uint64, class string) []byte {
	header := protowire.AppendBytes(nil, slices.Concat(numberField(2, status), bytesField(4, []byte(class)), bytesField(5, []byte("No.\n\tat Java"))))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(header))), header...)
}

func TestRepliesThatEndAConnection(t *testing.T) {
	for raw, want := range map[string]string{
		string(reply(1, standbyException)): "the namenode at nn is a standby",
		string(reply(2, "a.Fatal")):        "the namenode at nn refuses this agent: Fatal: No",
		string(reply(0, "")[:9]):           "no answer from a namenode at nn (EOF)",
		"HTTP/1.1 400":                     "no answer from a namenode at nn (its reply is not in Hadoop's protocol)",
	} {
		if _, _, err := readReply(strings.NewReader(raw)); unusable("nn", err) != want {
			t.Errorf("%q gives %q", raw, unusable("nn", err))
		}
	}
}

func FuzzHandshakes(f *testing.F) {
	f.Add(reply(2, "a.Fatal"))
	f.Add(challenge(`qop="auth,auth-conf",cipher="rc4"`))
	f.Fuzz(func(_ *testing.T, data []byte) {
		_, _, _ = readReply(bytes.NewReader(data))
		_, _ = readChallenge(bytes.NewReader(data), strongest)
	})
}

func TestRoutesKeepAMajority(t *testing.T) {
	for want, lengths := range map[int][]int{1: {1}, 2: {2, 1}, 3: {3, 2}, 5: {5, 4, 3}} {
		var got []int
		for r, tries := (route{replicas: want}), 1; tries <= maxTries; tries++ {
			got, r = append(got, r.replicas), r.after(tries, want)
		}
		if !slices.Equal(slices.Compact(got), lengths) {
			t.Errorf("replication %d tries %v, want %v", want, got, lengths)
		}
	}
}

func TestDetourEnds(t *testing.T) {
	var d detour
	usual, short := route{3, setupTimeout}, route{2, hastySetup}
	if d.set(short, time.Now().Add(time.Hour)); d.or(usual) != short {
		t.Error("the detour is not taken")
	}
	if d.set(short, time.Now().Add(-time.Second)); d.or(usual) != usual {
		t.Error("the detour outlives its time")
	}
}

func TestExplain(t *testing.T) {
	f, c := &FS{namenodes: []string{"nn:8020"}}, &connection{user: "web", namenode: &namenodeConn{}}
	explain := func(cause error) error { return f.explain(c, &fs.PathError{Op: "create", Path: "/a", Err: cause}) }
	if got := explain(fs.ErrPermission); !strings.Contains(got.Error(), `for HDFS user "web"`) {
		t.Error(got)
	}
	c.namenode.failure.Store(new(io.EOF))
	if got := explain(errors.New("no available namenodes")); !strings.Contains(got.Error(), "no answer from a namenode at nn:8020 (EOF)") {
		t.Error(got)
	}
	// The rolling writer tells a published file from a lost one by this, so a missing keytab must not give it.
	if err := explain(fs.ErrNotExist); !errors.Is(err, fs.ErrNotExist) || errors.Is(f.noNamenode([]error{loginError{fs.ErrNotExist}}), fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestOldConnectionsAreNotReused(t *testing.T) {
	f := &FS{}
	for age, kept := range map[time.Duration]int{0: 1, maxAge + time.Second: 0} {
		c := f.takeIdle()
		c.namenode, c.born, f.idle = &namenodeConn{}, time.Now().Add(-age), nil
		if err := f.release(c, true, nil); err != nil || len(f.idle) != kept {
			t.Errorf("at the age of %s, %d are kept: %v", age, len(f.idle), err)
		}
		f.idle = nil
	}
}

func FuzzURL(f *testing.F) {
	f.Add("hdfs://namenode:8020/weblogs/../a")
	f.Add("HDFS://[::1]")
	f.Fuzz(func(t *testing.T, url string) {
		var first, second FS
		name, err := first.locate(url, nil, &site{})
		if err != nil {
			return
		}
		if again, err := second.locate(first.URL(name), nil, &site{}); err != nil || again != name || second.authority != first.authority {
			t.Errorf("%q gives %q, and that %q, %v", url, first.URL(name), second.URL(again), err)
		}
	})
}
