package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestFlumeNGFlags(t *testing.T) {
	for line, want := range map[string]string{
		"agent -n 1 -c conf -f f -Da=b,c -Xmx1g --no-reload-conf":                 "run --name 1 -c conf -f f -Da=b,c",
		"agent --conf conf -name a1 --conf-file f -C a.jar --plugins-path p -i 5": "run --conf conf --name a1 --conf-file f",
		"agent -d -f f":       "validate -f f",
		"try -n a1 -n 5":      "try --name a1 -n 5",
		"agent -f a -f b":     "only one -f",
		"agent -z zk:2181 -n": "not supported",
	} {
		args, err := fromFlumeNG(strings.Fields(line))
		if err == nil && strings.Join(args, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v", line, args, err)
		}
	}
}

const flumeConfig = `
a1.sources = r s
a1.channels = web rest
a1.sinks = web rest
a1.channels.web.type = memory
a1.channels.rest.type = memory

a1.sources.r.type = TAILDIR
a1.sources.r.channels = web rest
a1.sources.r.positionFile = ${sys:dir}/positions.json
a1.sources.r.filegroups = g
a1.sources.r.filegroups.g = ${sys:dir}/\\d+[.]log
a1.sources.r.byteOffsetHeader = true
a1.sources.r.interceptors = drop cut mask
a1.sources.r.interceptors.drop.type = regex_filter
a1.sources.r.interceptors.drop.regex = ^#
a1.sources.r.interceptors.drop.excludeEvents = true
a1.sources.r.interceptors.cut.type = regex_extractor
a1.sources.r.interceptors.cut.regex = ^(\\S+) (\\S+) (\\S+)
a1.sources.r.interceptors.cut.serializers = a b c
a1.sources.r.interceptors.cut.serializers.a.name = type
a1.sources.r.interceptors.cut.serializers.b.name = timestamp
a1.sources.r.interceptors.cut.serializers.b.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer
a1.sources.r.interceptors.cut.serializers.b.pattern = yyyy-MM-dd'T'HH
a1.sources.r.interceptors.cut.serializers.c.name = born
a1.sources.r.interceptors.cut.serializers.c.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer
a1.sources.r.interceptors.cut.serializers.c.pattern = dd/MMM/yyyy
a1.sources.r.interceptors.mask.type = search_replace
a1.sources.r.interceptors.mask.searchPattern = ^(w)eb .*
a1.sources.r.interceptors.mask.replaceString = $1
a1.sources.r.selector.type = multiplexing
a1.sources.r.selector.header = type
a1.sources.r.selector.mapping.web = web
a1.sources.r.selector.default = rest

a1.sources.s.type = spooldir
a1.sources.s.channels = rest
a1.sources.s.spoolDir = ${sys:dir}/spool
a1.sources.s.includePattern = a+
a1.sources.s.basenameHeader = true
a1.sources.s.interceptors = id
a1.sources.s.interceptors.id.type = org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder
a1.sources.s.interceptors.id.prefix = id-

a1.sinks.web.type = hdfs
a1.sinks.web.channel = web
a1.sinks.web.hdfs.path = file://${sys:dir}/out/%{type}-%Y%m%d%H-%{born}-%{byteoffset}
a1.sinks.web.hdfs.fileType = DataStream
a1.sinks.rest.type = hdfs
a1.sinks.rest.channel = rest
a1.sinks.rest.hdfs.path = file://${sys:dir}/out/rest%{basename}%{id}
a1.sinks.rest.hdfs.fileType = DataStream
`

// site is a folder in which Flume files run. They call it ${sys:dir}.
type site struct {
	*testing.T
	dir string
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{t, t.TempDir()}
}

func (s site) write(name, text string) string {
	name = filepath.Join(s.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600), os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
		s.Fatal(err)
	}
	return name
}

func (s site) run(args ...string) string {
	var stdout, stderr bytes.Buffer
	if code := Main(append(args, "-Ddir="+s.dir, "-Duser.timezone=Asia/Tokyo"), &stdout, &stderr); code != 0 {
		s.Fatalf("%q ended with %d:\n%s", args, code, &stderr)
	}
	return stdout.String()
}

// wantOutput takes each file below out as its folder and its text, in sorted order.
func (s site) wantOutput(want ...string) {
	s.Helper()
	var got []string
	names, _ := filepath.Glob(filepath.Join(s.dir, "out/*/FlumeData.*"))
	for _, name := range names {
		text, _ := os.ReadFile(name)
		got = append(got, regexp.MustCompile(`id-.{36}`).ReplaceAllString(filepath.Base(filepath.Dir(name)), "ID")+": "+string(text))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Errorf("got %q, want %q", got, want)
	}
}

func TestAFlumeFileRunsAndItsImportGoesOnFromThere(t *testing.T) {
	s := newSite(t)
	config := s.write("flume.conf", flumeConfig)
	s.write("1.log", "# comment\nweb 2024-03-05T07 02/Jan/1970\nodd\n")
	s.write("x.log", "unwanted\n")
	s.write("spool/aa", "spooled\n")
	s.write("spool/b", "unwanted\n")
	s.run("agent", "--once", "--conf-file", config, "-n", "a1")
	s.write("2.log", "later\n")
	s.run("--once", "-f", s.write("elsewhere/agent.hcl", s.run("import", config)))
	s.wantOutput("rest: later\n", "rest: odd\n", "restaaID: spooled\n", "web-2024030507-54000000-10: w\n")
}

// byTopic files the events of the channel c by their header topic.
const byTopic = `
a.channels = c
a.sinks = k
a.sinks.k.type = hdfs
a.sinks.k.channel = c
a.sinks.k.hdfs.path = file://${sys:dir}/out/%{topic}
a.sinks.k.hdfs.fileType = DataStream
`

func TestAFileInSeveralOfTaildirsGroupsIsReadOnce(t *testing.T) {
	s := newSite(t)
	config := byTopic + `a.channels.c.type = memory
a.sources = r
a.sources.r.type = taildir
a.sources.r.channels = c
a.sources.r.positionFile = ${sys:dir}/positions.json
a.sources.r.filegroups = numbered errors logs rest
`
	for group, names := range map[string]string{"numbered": "[0-9]+.*", "errors": "error.log", "logs": ".*[.]log", "rest": "[a-z0-9]+.*"} {
		config += fmt.Sprintf("a.sources.r.filegroups.%s = ${sys:dir}/logs/%s\na.sources.r.headers.%[1]s.topic = %[1]s\n", group, names)
	}
	for _, name := range []string{"1.txt", "error.log", "access.log", "other.txt"} {
		s.write("logs/"+name, name+"\n")
	}
	s.run("--once", "-f", s.write("flume.conf", config))
	s.wantOutput("errors: error.log\n", "logs: access.log\n", "numbered: 1.txt\n", "rest: other.txt\n")
}

func TestAnEventFromKafkaKeepsItsOwnHeaderTopic(t *testing.T) {
	const channel = `a.channels.c.type = org.apache.flume.channel.kafka.KafkaChannel
a.channels.c.kafka.topic = between
a.channels.c.kafka.bootstrap.servers = `
	const source = `a.channels.c.type = memory
a.sources = r
a.sources.r.type = org.apache.flume.source.kafka.KafkaSource
a.sources.r.channels = c
a.sources.r.useFlumeEventFormat = true
a.sources.r.kafka.consumer.auto.offset.reset = earliest
a.sources.r.kafka.topics = between
a.sources.r.kafka.bootstrap.servers = `
	for name, c := range map[string]struct {
		keys string
		want []string
	}{
		"channel": {channel, []string{"none: bare\n", "orders: named\n"}},
		"source":  {source, []string{"between: bare\n", "orders: named\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "between"))
			defer cluster.Close()
			client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("between"))
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			// In Avro: a map of headers, and the body.
			named, bare := kgo.StringRecord("\x02\x0atopic\x0corders\x00\x0anamed"), kgo.StringRecord("\x00\x08bare")
			if err := client.ProduceSync(t.Context(), named, bare).FirstErr(); err != nil {
				t.Fatal(err)
			}
			s.run("--once", "-f", s.write("flume.conf", byTopic+c.keys+cluster.ListenAddrs()[0]))
			s.wantOutput(c.want...)
		})
	}
}
