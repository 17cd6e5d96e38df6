package flume

import (
	"fmt"
	"path/filepath"
	"strings"

	"weblog-agent/internal/setting"
)

var hbaseSerializers = types[func(section, *block, headers)]{
	role: "serializer", prefix: "org.apache.flume.sink.",
	known: map[string]func(section, *block, headers){
		"simple hbase.SimpleHbaseEventSerializer hbase.SimpleAsyncHbaseEventSerializer hbase2.SimpleHBase2EventSerializer": simpleCells,
		"regex hbase.RegexHbaseEventSerializer hbase2.RegexHBase2EventSerializer":                                          regexCells,
	},
	nearest: [][2]string{{"", "RegexHbaseEventSerializer, or in HCL columns and row_key"}},
}

func hbaseSink(s section, known headers) *block {
	b := s.block("sink", "hbase")
	quorum, site := s.get("zookeeperQuorum"), s.siteDir("hbase-site.xml", "hbase")
	if quorum.given {
		b.put("zookeeper", quorum.items(), quorum)
	} else if site == "" {
		b.put("zookeeper", []string{"localhost:2181"}, quorum)
		s.warn(quorum, "there is no zookeeperQuorum, and no hbase-site.xml in -c, HBASE_CONF_DIR or /etc/hbase/conf, so HBase is sought on localhost, as in Flume")
	}
	if site != "" {
		b.put("hbase_site", filepath.Join(site, "hbase-site.xml"), quorum)
	}
	b.set("znode", s.get("znodeParent")).set("table", s.need("table")).set("family", s.need("columnFamily"))
	if principal, keytab := s.get("kerberosPrincipal"), s.get("kerberosKeytab"); principal.given {
		b.add(s.kerberos(principal, keytab))
	}
	kind, keys := s.get("serializer").or("simple"), s.sub("serializer")
	keys.at = kind.origin
	if _, setCells, ok := hbaseSerializers.find(keys, kind); ok {
		setCells(keys, b, known)
	} else {
		b.add(s.untranslated("serializer", kind))
	}
	keys.finish()
	s.ignore("enableWal", "writes always go through HBase's log")
	s.ignore("batchSize coalesceIncrements timeout maxConsecutiveFails async.*", selfTuning)
	return b
}

func column(from, name string) string {
	switch {
	case from == name:
		return name
	case plainName.MatchString(name):
		return from + " as " + name
	}
	return from + " as `" + name + "`"
}

func simpleCells(s section, b *block, _ headers) {
	payload, suffix, key := s.get("payloadColumn").or("pCol"), s.get("suffix").or("uuid"), "{@uuid}"
	if suffix.is("timestamp", "nano", "random") {
		key = "%t-{@id}"
		s.change(suffix, "a key ends in the event's time in milliseconds and its id, so that no row replaces another")
	}
	prefix := s.get("rowPrefix").or("default")
	b.set("row_key", prefix.with(strings.ReplaceAll(prefix.text, "%", "%%")+key)).put("columns", []string{column("body", payload.text)}, payload)
	s.all("incrementRow incrementColumn")
	s.change(s.here(), "the row that counts events, incRow by default, is not kept: after a crash it would count some twice")
}

func regexCells(s section, b *block, known headers) {
	regex, list := s.get("regex").or("(.*)"), s.get("colNames").or("payload")
	flags := "(?s)"
	if s.flag("regexIgnoreCase", false) {
		flags = "(?si)"
	}
	keyIndex, at := s.number("rowKeyIndex", -1)
	cells, key := strings.Split(strings.TrimRight(list.text, ","), ","), "%t-{@id}"
	if groups := groupsIn(regex); groups >= 0 && groups != len(cells) {
		s.fail(list, "names %d columns for the pattern's %d groups. Flume would drop every event", len(cells), groups)
	} else if keyIndex >= int64(len(cells)) || keyIndex >= 0 && !strings.EqualFold(cells[keyIndex], "ROW_KEY") {
		s.fail(at, "the column at that place in colNames must be ROW_KEY")
	}
	var names, columns []string
	for i, cell := range cells {
		name := cell
		if new(setting.NewField).UnmarshalText([]byte(cell)) != nil || cell == "_" || known[cell] {
			name = fmt.Sprint("group_", i+1)
		}
		names = append(names, name)
		if int64(i) == keyIndex {
			key = "{" + name + "}"
		} else {
			columns = append(columns, column(name, cell))
		}
	}
	if regex.text == "(.*)" && keyIndex < 0 {
		columns = []string{column("body", cells[0])}
	} else {
		b.add(s.groupNames(regex.with(flags+"^(?:"+regex.text+`)\z`), names))
		s.change(regex, "an event that does not match becomes a dead letter, where Flume drops it")
	}
	b.set("row_key", at.with(key))
	if keyIndex < 0 {
		s.change(at, "a key is the event's time in milliseconds and its id, so that a repeat after a crash makes no second row")
	}
	s.needUTF8("charset")
	b.put("columns", columns, list).enable("other_fields", s.flag("depositHeaders", false))
}
