package main

import (
	"context"

	"weblog-agent/test/services"
)

// A job measures something and adds rows to the report under its name.
type job struct {
	name string
	run  func(ctx context.Context, b *bench, name string) error
}

var jobs = []job{
	{"disk", diskSpeed},
	{"file", race{load{}, rsyslog, 4, 3.7}.run},
	{"memory", race{load{memory: true}, rsyslog, 6.5, 5.6}.run},
	{"parse", race{load{json: true}, rsyslog, 6.5, 8}.run},
	{"where", whereCost},
	{"tap", tapCost},
	{"scrape", scrapeCost},
	{"pasted", pastedFormats},
	{"count", counting},
	{"many-keys", manyKeys},
	{"enrich", race{load{json: true, enrich: true}, rsyslog, 3, 0}.run},
	{"enrich-at-sink", race{load{json: true, enrich: true, late: true}, rsyslog, 3, 0}.run},
	{"user-agents", coldAgents},
	{"parquet", conversion{"parquet", []converter{spark, duckDB}}.run},
	{"orc", conversion{"orc", []converter{spark}}.run},
	{"formats", everyFormat},
	{"hdfs", race{load{hdfs: true}, flume, 15, 40}.run},
	{"hdfs-hourly", race{load{hdfs: true, hourly: true}, flume, 15, 40}.run},
	{"avro-hdfs", race{load{sdk: bulk, hdfs: true}, flume, 8, 30}.run},
	{"avro-null", race{load{sdk: bulk, memory: true, null: true}, flume, 0, 5}.run},
	{"s3", intoS3},
	{"hbase", hbaseRows},
	{"postgres", intoPostgres},
	{"sql", intoEachDatabase},
	{"to-kafka", withBroker(toKafka)},
	{"from-kafka", withBroker(fromKafka)},
	{"kafka-backlog", withBroker(kafkaBacklog)},
	{"flume-files", withBroker(imported)},
	{"avro-1", callers(1).run},
	{"avro-200", callers(200).run},
	{"stdin", stdinInlet.run},
	{"log4j-json", log4jJSONInlet.run},
	{"log4j-text", log4jTextInlet.run},
	{"syslog", syslogInlet.run},
	{"netcat", netcatInlet.run},
	{"http", httpInlet.run},
	{"exec", execInlet.run},
	{"multiline", multilineInlet.run},
	{"two-tiers", twoTiers},
	{"shapes", everyShape},
	{"trickle", trickle},
	{"interceptors", everyInterceptor},
	{"commands", everyCommand},
	{"tenfold", tenfold},
	{"backlog", backlog},
	{"idle", idle},
}

// longLines is the padding that makes lines of 10 KB.
const longLines = 9750

var bulk = &services.SDK{Batch: 1000, Connections: 2}

// A load is the work asked of a program. The zero value tails a log, through a
// durable queue, into local text files.
type load struct {
	sdk       *services.SDK // sends the log over Avro, in place of a tail
	null      bool          // only count the events
	memory    bool          // the queue need not be durable
	json      bool          // write parsed fields
	enrich    bool          // a varied log, to which the agent alone adds browsers and places
	late      bool          // the interceptors are the sink's, so the channel holds only the lines
	logFormat string        // for access_log
	hdfs      bool
	kafka     bool // at either end
	short     bool // lines of 20 bytes
	padding   int  // bytes added to each URL
	hourly    bool // a folder for each hour, by the line's own time
}

func (l load) parses() bool { return l.json || l.hourly }

// memoryTarget is what the agent's peak should stay under, in MB.
func (l load) memoryTarget() float64 {
	if l.enrich {
		return 192 + worldMB
	}
	if l.kafka {
		return 128
	}
	if l.parses() {
		return 96
	}
	return 64
}

// idleTarget is what an idle agent should stay under, in percent of one core.
const idleTarget = 0.5
