package flume

import "time"

var sinkTypes = types[func(section, headers) *block]{
	role: "sink", prefix: "org.apache.flume.sink.",
	known: map[string]func(section, headers) *block{
		"avro AvroSink":             avroSink,
		"file_roll RollingFileSink": fileRollSink,
		"hdfs hdfs.HDFSEventSink":   hdfsSink,
		"kafka kafka.KafkaSink":     kafkaSink,
		"logger LoggerSink":         loggerSink,
		"null NullSink":             nullSink,

		"hbase hbase2 asynchbase hbase.HBaseSink hbase2.HBase2Sink hbase.AsyncHBaseSink": hbaseSink,
	},
	nearest: [][2]string{
		{"hive", "hdfs, which in HCL keeps a table up to date with hive_table"}, {"hdfs dataset s3 parquet orc kudu", "hdfs, which in HCL also writes Parquet, ORC and Avro"},
		{"hbase", "hbase"}, {"thrift avro", "avro"}, {"file", "file_roll"}, {"sql jdbc postgres", "sql, in HCL"},
		{"", "kafka, from which most other systems can read"},
	},
}

// sinkOf gives the function that translates a sink.
func sinkOf(s section) func(headers) *block {
	kind := s.get("type")
	_, translate, ok := sinkTypes.find(s, kind)
	return func(known headers) *block {
		if !ok {
			return s.untranslated("sink", kind)
		}
		defer s.finish()
		return translate(s, known)
	}
}

func avroSink(s section, _ headers) *block {
	host, port := s.need("hostname"), s.need("port")
	b := s.block("sink", "avro").put("addresses", []string{s.address(host, port).text}, host)
	b.set("compression", s.choice("compression-type", "none", "deflate"), "none")
	if events, v := s.number("batch-size", 100); events != 100 && events > 0 { // a Flume collector refuses more
		b.put("batch_size", events, v)
	}
	if ms, v := s.number("request-timeout", 0); ms > 30_000 {
		b.put("timeout", time.Duration(ms)*time.Millisecond, v)
	}
	if s.flag("ssl", false) {
		b.add(s.clientTLS(s.get("truststore")))
		if s.flag("trust-all-certs", false) {
			s.fail(s.get("trust-all-certs"), "the agent always checks a collector's certificate. Name it, or its authority, in truststore")
		}
	}
	s.ignore("truststore truststore-password truststore-type trust-all-certs", whyPEM)
	s.ignore("include-protocols exclude-protocols include-cipher-suites exclude-cipher-suites", whyNoCiphers)
	s.ignore("connect-timeout reset-connection-interval compression-level maxIoWorkers", selfTuning)
	return b
}

func loggerSink(s section, _ headers) *block {
	s.ignore("maxBytesToLog", noLimit)
	s.change(s.here(), "it prints each body whole on stdout, in place of a hex dump in Flume's log")
	return s.block("sink", "logger")
}

func nullSink(s section, _ headers) *block {
	s.ignore("batchSize logEveryNEvents", selfTuning)
	return s.block("sink", "null")
}
