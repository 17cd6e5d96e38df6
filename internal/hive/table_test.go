package hive

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"weblog-agent/internal/component"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
	"weblog-agent/internal/template"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

// filesOf takes columns by name. One that starts with status is a number.
func filesOf(t testing.TB, path, formatName string, columns ...string) Files {
	output := event.Output{Chosen: true}
	for _, name := range columns {
		c := event.Choice{Name: name, From: name}
		if strings.HasPrefix(name, "status") {
			c.Type = event.Int
		}
		output.Columns = append(output.Columns, c)
	}
	f, err := format.For(format.Shape{Format: formatName}, output)
	must(t, err)
	root, _ := template.SplitRoot(path)
	return Files{Path: path, Root: root, Shape: f.Shape, Output: output}
}

func describe(t testing.TB, path, formatName string, columns ...string) *Table {
	t.Helper()
	table, err := Describe("Web.Hits", filesOf(t, path, formatName, columns...))
	must(t, err)
	return table
}

func TestDDL(t *testing.T) {
	got := describe(t, "s3://bucket/it's/site=shop/dt=%Y-%m-%d/status={status}/", "parquet", "path", "status", "X-Id").DDL()
	want := strings.ReplaceAll(`CREATE DATABASE IF NOT EXISTS "web";
CREATE EXTERNAL TABLE IF NOT EXISTS "web"."hits" (
  "path" string,
  "x_id" string
)
PARTITIONED BY ("site" string, "dt" string, "status" string)
STORED AS PARQUET
LOCATION 's3a://bucket/it\'s';
-- Run this again whenever there are new folders.
MSCK REPAIR TABLE "web"."hits";
`, `"`, "`")
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestWhatNoTableCanReadIsRefusedWithItsFix(t *testing.T) {
	for fix, files := range map[string]Files{
		`Write "/logs/year=%Y/month=%m/day=%d"`:      filesOf(t, "/logs/%Y/%m/%d", "orc", "path"),
		`Write "/logs/topic={topic}/dt=%y%m%d/h=%H"`: filesOf(t, "/logs/{topic}/%y%m%d/h=%H", "orc", "path"),
		`Write "/logs/dt=%Y/part=raw"`:               filesOf(t, "/logs/dt=%Y/raw", "orc", "path"),
		"Write dt=%Y-%m-%d":                          filesOf(t, "/logs/dt=%D", "orc", "path"),
		"by the key Day. Write it in lower case":     filesOf(t, "/logs/Day=%d", "orc", "path"),
		"the partition key d twice":                  filesOf(t, "/logs/d=%m/d=%d", "orc", "path"),
		"two columns named path":                     filesOf(t, "/logs/path={status}", "orc", "path"),
		"needs a column besides":                     filesOf(t, "/logs/path={path}", "parquet", "path"),
		`as in "a.b as a_b"`:                         filesOf(t, "/logs", "json", "a.b"),
		`as in "IP as ip"`:                           filesOf(t, "/logs", "avro", "IP"),
		"each header as a row":                       {Path: "/logs", Shape: format.Shape{Format: "csv", Header: true}},
	} {
		_, err := Describe("hits", files)
		wantError(t, err, fix)
	}
	_, err := Describe("a.b.c", filesOf(t, "/logs", "orc", "path"))
	wantError(t, err, "not a table's name")
}

func TestAnExistingTableFitsOrIsRefused(t *testing.T) {
	const path = "hdfs://nn:8020/logs/dt=%Y"
	existing := func(path, formatName string, columns ...string) value {
		return describe(t, path, formatName, columns...).record("")
	}
	tsv := existing(path, "tsv", "path", "status")
	withProperty := func(name, text string) value {
		return tsv.with(tableProperties, properties(map[string]string{name: text}))
	}
	sink := describe(t, path, "tsv", "path", "status", "agent")
	for reason, table := range map[string]value{
		"it is a MANAGED_TABLE":                    tsv.with(tableType, text("MANAGED_TABLE")),
		"its location is hdfs://other/logs":        existing("hdfs://other/logs/dt=%Y", "tsv", "path"),
		"OrcInputFormat, and the sink writes tsv":  existing(path, "orc", "path"),
		"OpenCSVSerde, and the sink writes tsv":    existing(path, "csv", "path"),
		"partitioned by (`day` string)":            existing("hdfs://nn:8020/logs/day=%d", "tsv", "path"),
		"its column 1 is status":                   existing(path, "tsv", "status", "path"),
		"field.delim is '|'":                       withProperty("field.delim", "|"),
		"skips the first":                          withProperty("skip.header.line.count", "1"),
		"lacks `agent` string, and its property s": withProperty(sparkProvider, "csv"),
	} {
		_, err := sink.compare(table)
		wantError(t, err, reason)
	}
	for _, c := range []struct {
		table   value
		missing int
	}{{tsv, 1}, {existing("hdfs://NN/logs/dt=%Y", "tsv", "path"), 2}, {existing(path, "tsv", "path", "status", "agent", "newer"), 0}} {
		if missing, err := sink.compare(c.table); err != nil || len(missing) != c.missing {
			t.Errorf("missing %v, want %d: %v", missing, c.missing, err)
		}
	}
}

func TestEachFolderHasAValueOfItsOwn(t *testing.T) {
	for folder, want := range map[string]string{
		"a%2F..%3D%0A": "a/..=\n", "é": "é", "%E9": "\uFFFDE9", "%25E9": "%E9", "%EF%BF%BDE9": "\uFFFDEF\uFFFDBF\uFFFDBDE9", "%00": "\uFFFD00", "a+b": "a+b", "100%": "100%",
	} {
		if got, _ := describe(t, "/logs/k={path}", "orc", "status").values("k=" + folder); !slices.Equal(got, []string{want}) {
			t.Errorf("%s gives %q, want %q", folder, got, want)
		}
	}
}

func TestWhichEarlierFilesATableReads(t *testing.T) {
	for _, c := range []struct {
		was, is Files
		mixes   bool
	}{
		{filesOf(t, "", "parquet", "a", "b"), filesOf(t, "", "parquet", "c", "b"), true},
		{filesOf(t, "", "tsv", "a"), filesOf(t, "", "tsv", "a", "b"), true},
		{filesOf(t, "", "tsv", "a", "b"), filesOf(t, "", "tsv", "b", "a"), false},
		{filesOf(t, "", "text", "a"), filesOf(t, "", "orc", "a"), false},
		{Files{Shape: format.Shape{Format: "orc", Columns: []format.Column{{Name: "status"}}}}, filesOf(t, "", "orc", "status"), false},
	} {
		if c.is.Mixes(c.was.Shape) != c.mixes {
			t.Errorf("%v beside %v: want %v", c.was.Shape, c.is.Shape, c.mixes)
		}
	}
}

func TestAddresses(t *testing.T) {
	m, err := (&Config{User: "me", Metastore: []string{"THRIFT://one:1/, two", "thrift://[::1]"}}).load(component.Env{})
	if want := []string{"one:1", "two:9083", "[::1]:9083"}; err != nil || !slices.Equal(m.addresses, want) {
		t.Errorf("got %q, %v", m.addresses, err)
	}
	for _, wrong := range [][]string{nil, {"jdbc:hive2://host:10000"}, {"http://host"}, {"thrift://host:port"}} {
		_, err := (&Config{Metastore: wrong}).load(component.Env{})
		wantError(t, err, "is not a metastore's address")
	}
}

func FuzzPath(f *testing.F) {
	f.Add("/logs/site=shop/dt=%Y-%m-%d/status={status}", "a%2Fb%00\xff")
	f.Add("hdfs://nn/%Y/%m", "100%")
	f.Fuzz(func(t *testing.T, path, escaped string) {
		if table, err := Describe("web.hits", filesOf(t, path, "parquet", "status", "url")); err == nil {
			if _, ok := table.values(table.example); !ok {
				t.Errorf("the folder %q does not have the keys %v", table.example, table.keys)
			}
		}
		if value := unescape(escaped); !utf8.ValidString(value) || strings.Contains(value, "\x00") {
			t.Errorf("no metastore holds %q", value)
		}
	})
}
