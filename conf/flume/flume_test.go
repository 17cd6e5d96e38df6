package flume_test

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weblog-agent/agent"
	"weblog-agent/conf"
	"weblog-agent/conf/flume"
	"weblog-agent/internal/component"
)

var update = flag.Bool("update", false, "rewrite the expected translations")

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"FLUME_TEST_LOGS": "/var/log/nginx", "COPY_PASSWORD": "hunter2-hunter2", "FLUME_TEST_TOKEN": "s3cr3t", "HADOOP_CONF_DIR": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func env(name string) component.Env {
	return component.Env{Flume: component.FlumeFlags{Agent: name, ConfDir: "testdata/conf", Properties: map[string]string{"user.home": "/home/flume"}}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func report(t *flume.Translation) (text string) {
	for _, n := range t.Notes {
		text += n.In("") + "\n"
	}
	return text
}

func load(path, name string) (*conf.Config, error) {
	return conf.Load(path, agent.Kinds, env(name), slog.New(slog.DiscardHandler))
}

// identities are what the state in data_dir goes by.
func identities(c *conf.Config) []string {
	all := []string{c.DataDir}
	for _, channel := range c.Channels {
		all = append(all, channel.Kind+" "+channel.Name)
	}
	for _, s := range c.Sources {
		all = append(all, s.Kind+" "+s.Name+" "+s.Channel)
	}
	for _, s := range c.Sinks {
		all = append(all, s.Kind+" "+s.Name+" "+s.Channel)
	}
	return all
}

func wantSameState(t *testing.T, path string, translation *flume.Translation) {
	t.Helper()
	imported, err := load(write(t, "agent.hcl", string(translation.Public)), "")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := identities(imported), identities(must(load(path, translation.Agent))); !slices.Equal(got, want) {
		t.Errorf("the HCL has %q, and the Flume file %q", got, want)
	}
}

func TestTranslations(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"files", "routing", "kafka"} {
		path, golden := "testdata/"+name+".properties", "testdata/"+name+".txt"
		translation := must(conf.Import(path, agent.Kinds, env("")))
		got := strings.ReplaceAll(string(translation.Public)+"\n"+report(translation), must(os.Getwd()), ".")
		if *update {
			must(0, os.WriteFile(golden, []byte(got), 0o600))
		}
		if got != string(must(os.ReadFile(golden))) {
			t.Errorf("%s differs from:\n%s", golden, got)
		}
		wantSameState(t, path, translation)
	}
}

// base has no notes but those on data_dir. Later lines replace its keys.
const base = `a.sources = r
a.channels = c
a.sinks = k
a.sources.r.type = avro
a.sources.r.bind = 127.0.0.1
a.sources.r.port = 1
a.sources.r.channels = c
a.channels.c.type = memory
a.sinks.k.type = null
a.sinks.k.channel = c
`

var shorthand = strings.NewReplacer("; ", "\n", "R.", "a.sources.r.", "K.", "a.sinks.k.", "K2.", "a.sinks.k2.", "G.", "a.sinkgroups.g.",
	"I.", "a.sources.r.interceptors.i.", "+I", "a.sources.r.interceptors = i", "+K2", "a.sinks = k k2\na.sinks.k2.channel = c",
	"+HDFS", "a.sinks.k.type = hdfs\na.sinks.k.hdfs.path = /x")

func translate(t *testing.T, lines string) *flume.Translation {
	return must(conf.Import(write(t, "flume.conf", base+shorthand.Replace(lines)), agent.Kinds, env("")))
}

func TestReport(t *testing.T) {
	t.Parallel()
	const avroSinks = "+K2; K.type = avro; K.hostname = h; K.port = 1; K2.type = avro; K2.hostname = h; K2.port = 2; "
	for lines, want := range map[string]string{
		"R.type = com.example.MyTailSource":      `:11: error: .*"com.example.MyTailSource" is a custom Java class.* nearest built-in is taildir`,
		"R.type = thrift":                        `:11: error: .*"thrift" is not supported. The nearest built-in is avro`,
		"R.type = arvo":                          `error: .*Did you mean "avro"`,
		"R.type = avro # the apps":               `error: .*a comment needs a line of its own`,
		"K.type = hive":                          `error: .*"hive" is not supported.*hive_table`,
		"a.channels.c.type = jdbc":               `error: .*"jdbc" is not supported. The nearest built-in is file`,
		"+I; I.type = x.JsonInterceptor$Builder": `:12: error: .*custom Java class.*json`,
		"+I":                                     `error: .*no key a.sources.r.interceptors.i.type`,
		"R.selector.type = x.Mine":               `error: .*selector "x.Mine" is a custom`,
		"+HDFS; K.hdfs.fileType = DataStream; K.serializer = x.CSV$Builder":                              `:14: error: .*custom Java class.*csv`,
		"+HDFS; K.hdfs.codeC = lzop":                                                                     `:13: error: .*"lzop" is not supported`,
		"+HDFS; K.hdfs.rollSize = 64MB":                                                                  `:13: error: a.sinks.k.hdfs.rollSize: "64MB" is not a whole number`,
		"+I; I.type = regex_filter; I.regex = [a&&b]":                                                    `:13: error: a.sources.r.interceptors.i.regex: .*&& within brackets is not supported`,
		"R.port = ${env:FLUME_TEST_UNSET}":                                                               `:11: error: .*FLUME_TEST_UNSET is not set`,
		"R.port = ${x}; x = ${x}":                                                                        `error: .*refer to themselves`,
		"R.port = ${f['x']}; a.configfilters.f.type = external":                                          `error: .*only env is supported`,
		"R.ssl = true; R.keystore = /none/a.jks":                                                         `:12: error: .*Make /none/a.jks.pem`,
		"R.ipFilter = true; R.ipFilterRules = deny:ip:10.*,allow:ip:*":                                   `error: .*"deny:ip:10.\*" is not supported`,
		"R.type = kafka; R.brokerList = h:1; R.topic = t; R.kafka.consumer.auto.offset.reset = earlyest": `:14: error: .*"earlyest" is not supported`,
		"K.channel = d": `(?s)error: .*would carry nothing.*:11: warning: a.sinks.k.channel: there is no channel "d"`,
		"+K2; K2.type = logger; a.sinkgroups = g; G.sinks = k k2":                     `error: .*group g has the unlike sinks k and k2`,
		avroSinks + "K2.compression-type = deflate; a.sinkgroups = g; G.sinks = k k2": `error: .*unlike sinks`,

		"R.channels = c d":               `:11: warning: a.sources.r.channels: there is no channel "d"`,
		"+HDFS; K.hdfs.rolSize = 0":      `:13: warning: .*no such key.*Did you mean "hdfs.rollSize"`,
		"+HDFS; K.fileType = DataStream": `warning: .*Did you mean "hdfs.fileType"`,
		"a.sink.k.type = null":           `:11: warning: a.sink.k.type: this is no key`,
		"a.sinks.other.type = null":      `warning: a.sinks.other: a.sinks does not list other`,
		"R.port = 2":                     `:6: warning: .*line 11 sets this key again`,
		"+HDFS # the lake":               `:12: warning: a.sinks.k.hdfs.path: .*comment on the same line`,
		"R.selector.type = multiplexing; R.selector.default = c d": `:12: warning: .*d is not among the source's channels`,
		"R.ssl = yes":                      `warning: .*"yes" counts as false`,
		"+K2; K2.type = logger":            `warning: a.sinks.k2: .*unlike sink k. Here each of them gets every event`,
		"K.batchSize = 101":                `warning: a.sinks.k: Flume 1.9 and later leave it out`,
		"R.type = netcat; +HDFS/%{app}/%Y": `(?s)warning: .*sets the header app.*warning: .*in Flume this sink writes nothing`,
	} {
		translation := translate(t, lines)
		if got := report(translation); !regexp.MustCompile(want).MatchString(got) || translation.Failed() != strings.Contains(want, "error") {
			t.Errorf("%s: want %s in:\n%s", lines, want, got)
		}
		if _, err := load(write(t, "agent.hcl", string(translation.Public)), ""); strings.Contains(want, "custom") && err == nil {
			t.Errorf("%s: the HCL loads without the class", lines)
		}
	}
}

func TestSettings(t *testing.T) {
	t.Parallel()
	const exec, taildir = "R.type = exec; R.command = ", "R.type = taildir; R.filegroups = g; R.filegroups.g = /d/"
	for lines, want := range map[string]string{
		"R.type = org.apache.flume.source.AVROSOURCE": `source "avro" "r"`,
		"R.bind = ::1":                                             `listen = "[::1]:1"`,
		"R.port : \\\r\n   \\u0032\\\n  3 \t":                      `listen = "127.0.0.1:23"`,
		"R.port ${b}; b=${sys:none:-7}":                            `listen = "127.0.0.1:7"`,
		"a.channels.c.capacity = 1":                                `channel "memory" "c" {}`,
		"a.channels.c.type = file; a.channels.c.dataDirs = /d, /e": `data_dir = "/d/weblog-agent"`,
		taildir + "x; R.positionFile = /p.json":                    `data_dir = "/p.json.weblog-agent"`,
		taildir + `^a.+[0-9]\\d.*.*\\*$`:                           `paths = ["/d/a?*[0-9][0-9]*\\*"]`,
		"R.type = spooldir; R.spoolDir = /d; R.recursiveDirectorySearch = true; R.ignorePattern = a|b": `exclude_pattern = "a|b"`,
		taildir + "a*":                                               `name_pattern = "a*"`,
		exec + "/usr/bin/tail -fn100 /a /b":                          `paths = ["/a", "/b"] start_at = "end" }`,
		exec + "tail -n +1 --follow=name /a*":                        `{ paths = ["/a\\*"] }`,
		exec + "tail -F /a*; R.shell = sh -c":                        `paths = ["/a*"]`,
		exec + "tail -100 /a":                                        `command = ["tail", "-100", "/a"] restart = false`,
		exec + "tail -n +2 -F /a":                                    `source "exec"`,
		exec + "tail -F /a$(date); R.shell = sh -c":                  `source "exec"`,
		"+I; I.type = static; I.value = é $${x} %{y} \\ud83d\\ude00": `key = "é $${x} %%{y} 😀"`,
		"+I; I.type = static; I.value = caf\xe9":                     `key = "café"`,
		"+I; I.type = static; I.value = ${f['FLUME_TEST_LOGS']}; a.configfilters = f; a.configfilters.f.type = env": `key = env("FLUME_TEST_LOGS")`,
		"+HDFS; K.hdfs.path = s3n://id:a/b@bucket/x":                                                                `path = "s3://bucket/x" access_key = "id" secret_key = env("K_SECRET_KEY")`,
		"+HDFS; K.hdfs.path = s3a://id:a/b@bucket/x@y/z":                                                            `path = "s3://bucket/x@y/z" access_key = "id"`,
		"+HDFS; K.hdfs.path = hdfs://nn:8020/logs/web@shop/x":                                                       `path = "hdfs://nn:8020/logs/web@shop/x"`,
		"+HDFS/%Y; K.hdfs.timeZone = GMT+08:00":                                                                     `timezone = "Etc/GMT-8"`,
		"+HDFS/%Y; K.hdfs.timeZone = GMT-10":                                                                        `timezone = "Etc/GMT+10"`,
		"K.type = avro; K.hostname = [::1]; K.port = 1":                                                             `addresses = ["[::1]:1"]`,
		exec + "tail -F /a; R.shell = /usr/bin/env bash -lc":                                                        `source "tail"`,
		exec + "tail -F /a; R.shell = ssh web1":                                                                     `command = ["ssh", "web1", "tail -F /a"]`,
		exec + "tail -F /a; R.shell = docker exec web sh -c":                                                        `source "exec"`,
		"+HDFS; K.hdfs.path = file:///x":                                                                            `sink "file" "k" { path = "/x"`,
		"+K2; K.type = avro; K.hostname = h; K.port = 1; K2.type = avro; K2.hostname = h; K2.port = 2":              `addresses = ["h:1", "h:2"] mode = "balance"`,
	} {
		translation := translate(t, lines)
		if got := strings.Join(strings.Fields(string(translation.Public)), " "); !strings.Contains(got, want) || translation.Failed() {
			t.Errorf("%s: want %s in:\n%s\n%s", lines, want, translation.Public, report(translation))
		}
	}
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	const kafka = "K.type = kafka; K.brokerList = h:1; K.kafka.producer.security.protocol = SASL_PLAINTEXT; K.kafka.producer.sasl.mechanism = PLAIN; "
	for _, lines := range []string{
		kafka + `K.kafka.producer.sasl.jaas.config = x required username="u" password="s3cr3t";`,
		kafka + `K.kafka.producer.sasl.jaas.config = x required password="s3cr3t";`,
		kafka + "K.kafka.producer.sasl.jaas.config = x required; password=\"s3cr3t\"; s3cr3t",
		"R.keystore-pasword = s3cr3t; R.keystore-password = s3cr3t; R.keystore-password = other",
		"R.ssl = \\; R.keystore-password = s3cr3t",
		"R.keystore-password = s3cr3t; R.ssl = ${R.keystore-password}",
		"+HDFS; K.hdfs.path = s3a://id:s3cr3t@bucket/%{",
		"+HDFS; K.hdfs.path = s3a://id:x@s3cr3t@bucket/x",
		"+HDFS; K.hdfs.path = hdfs://id:s3cr3t@host/x",
		"R.type = exec; R.shell = sh -c; R.command = a ${env:FLUME_TEST_TOKEN} && b ${env:FLUME_TEST_TOKEN}",
		"R.type = exec; R.command = a ${env:FLUME_TEST_TOKEN:-none}",
		"+HDFS; K.hdfs.path = ftp://id:s3cr3t@host/x",
	} {
		translation := translate(t, lines)
		_, err := load(write(t, "flume.conf", base+shorthand.Replace(lines)), "")
		if shown := fmt.Sprint(string(translation.Public), report(translation), err); strings.Contains(shown, "s3cr3t") {
			t.Errorf("%s shows its secret:\n%s", lines, shown)
		}
	}
}

// kafkaLogin has the keys with which a Kafka client logs in by a password.
func kafkaLogin(component, client string) string {
	keys := component + ".kafka." + client + "."
	return fmt.Sprintf("%s.type = kafka\n%[1]s.brokerList = h:1\n%[1]s.topic = %s\n%ssecurity.protocol = SASL_PLAINTEXT\n%[3]ssasl.mechanism = PLAIN\n", component, client, keys)
}

func TestTwoSecretsHaveTwoVariables(t *testing.T) {
	t.Parallel()
	text := base + "a.sinks = r\na.sinks.r.channel = c\n" + kafkaLogin("a.sources.r", "consumer") + kafkaLogin("a.sinks.r", "producer") +
		"a.sources.r.kafka.consumer.sasl.jaas.config = x required username=u password=one;\n" +
		"a.sinks.r.kafka.producer.sasl.jaas.config = x required username=u password=two;\n"
	hcl := string(flume.Translate("flume.conf", []byte(text), env("").Flume).Public)
	if !strings.Contains(hcl, `env("R_PASSWORD")`) || !strings.Contains(hcl, `env("R_PASSWORD_2")`) {
		t.Error(hcl)
	}
}

func TestCommentsInAJAASFileDoNotCount(t *testing.T) {
	t.Parallel()
	flags := env("").Flume
	flags.Properties["java.security.auth.login.config"] = write(t, "jaas.conf", `/* KafkaClient { x required username="first" password="first"; }; */
KafkaClient {
  x required username="flume" password="a//b/*c"
  // username="old"
  ;
};`)
	hcl := strings.Join(strings.Fields(string(flume.Translate("flume.conf", []byte(base+kafkaLogin("a.sinks.k", "producer")), flags).Text)), " ")
	if !strings.Contains(hcl, `username = "flume" password = "a//b/*c"`) {
		t.Error(hcl)
	}
}

func TestChoosingTheAgent(t *testing.T) {
	t.Parallel()
	path := write(t, "flume.conf", base+strings.ReplaceAll(base, "a.", "b."))
	for name, want := range map[string]string{"": "several agents: a, b", "web": `no agent "web"`} {
		if _, err := load(path, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("-n %q: %v", name, err)
		}
	}
	if a, b := must(load(path, "a")).DataDir, must(conf.DataDir(path, env("b").Flume)); a != strings.TrimSuffix(path, "conf")+"a.data" || b != strings.TrimSuffix(path, "conf")+"b.data" {
		t.Errorf("the agents keep their state in %s and %s", a, b)
	}
}

func TestDataDirStaysWhereItWasMade(t *testing.T) {
	t.Parallel()
	if got := must(flume.Translate("/etc/flume/conf/flume.conf", []byte(base), env("").Flume).DataDir()); got != "/home/flume/.flume/weblog-agent/etc/flume/conf/flume.a.data" {
		t.Error(got)
	}
	path := write(t, "flume.conf", base)
	first := must(load(path, "")).DataDir
	must(0, os.Mkdir(first, 0o700))
	if got := must(flume.Translate(path, []byte(base+"a.channels.c.type = file\na.channels.c.dataDirs = /d"), env("").Flume).DataDir()); got != first {
		t.Errorf("it moved from %s to %s", first, got)
	}
}

// Each agent of the public configs loads, or names a cause that is none of the agent's own making.
func TestPublicConfigs(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("WEBLOG_TEST_DATA"), "../../../shared/data"), "flume-configs", "*"))
	if len(paths) == 0 {
		t.Skip("the public configs are not here")
	}
	declared := regexp.MustCompile(`(?m)^\s*([\w-]+)\.channels\s*=`)
	cause := regexp.MustCompile(`the \w+ "[^"]+" (is not supported|is a custom Java class).* nearest built-in is |needs the key \w|is not a port`)
	valid := 0
	for _, path := range paths {
		whole := true
		for _, found := range declared.FindAllSubmatch(must(os.ReadFile(path)), -1) {
			translation := must(conf.Import(path, agent.Kinds, env(string(found[1]))))
			for _, n := range translation.Notes {
				if n.Level == flume.Error && !cause.MatchString(n.Text) {
					t.Error(n.In(path))
				}
			}
			if whole = whole && !translation.Failed(); !translation.Failed() {
				wantSameState(t, path, translation)
			}
		}
		if whole {
			valid++
		}
	}
	if len(paths) != 63 || valid != 35 {
		t.Errorf("%d of %d are valid", valid, len(paths))
	}
}

func FuzzTranslate(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.properties")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		translation := flume.Translate("flume.conf", text, component.FlumeFlags{})
		for _, hcl := range [][]byte{translation.Text, translation.Public} {
			if _, diagnostics := conf.Parse(hcl, "agent.hcl"); diagnostics.HasErrors() {
				t.Errorf("%v in:\n%s", diagnostics, hcl)
			}
		}
		if len(translation.Text) == 0 && !translation.Failed() {
			t.Error("there is neither HCL nor an error")
		}
	})
}
