package flume

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var sourceTypes = types[func(*inlet) []*block]{
	role: "source", prefix: "org.apache.flume.source.",
	known: map[string]func(*inlet) []*block{
		"avro AvroSource":               one(avroSource),
		"exec ExecSource":               one(execSource),
		"http http.HTTPSource":          one(httpSource),
		"kafka kafka.KafkaSource":       one(kafkaSource),
		"netcat NetcatSource":           one(netcatSource),
		"spooldir SpoolDirectorySource": one(spooldirSource),
		"taildir taildir.TaildirSource": taildirSources,
		"syslogtcp SyslogTcpSource":     one(func(in *inlet) *block { return syslogSource(in, "tcp", in.need("port")) }),
		"syslogudp SyslogUDPSource":     one(func(in *inlet) *block { return syslogSource(in, "udp", in.need("port")) }),

		"multiport_syslogtcp MultiportSyslogTCPSource": multiportSources,
	},
	nearest: [][2]string{
		{"tail", "taildir"}, {"spool dir file", "spooldir"}, {"kafka jms mq", "kafka"}, {"netcat", "netcat over TCP, or syslogudp"}, {"syslog udp", "syslogudp"}, {"http twitter", "http"},
		{"thrift scribe avro", "avro"}, {"block multiline", "taildir, or in HCL a tail with multiline"}, {"log4j", "avro, or in HCL log4j"},
		{"", "exec, which takes the lines that a command prints"},
	},
}

func one(translate func(*inlet) *block) func(*inlet) []*block {
	return func(in *inlet) []*block { return []*block{translate(in)} }
}

func translateSource(s section) *inlet {
	in, kind := &inlet{section: s, headers: headers{}}, s.get("type")
	if _, translate, ok := sourceTypes.find(s, kind); ok {
		in.blocks = translate(in)
	}
	if len(in.blocks) == 0 {
		in.blocks = []*block{s.untranslated("source", kind)}
		in.headers.add("*")
	}
	s.ignore("batchSize batchTimeout batchDurationMillis backoffSleepIncrement maxBackoffSleep threads", selfTuning)
	interceptors := translateInterceptors(s, in.headers)
	for _, b := range in.blocks {
		b.add(interceptors...)
		if b.name == "" {
			b.name = s.name
		}
	}
	return in
}

// listener binds where Flume does, which is on every interface unless a host is named.
func (in *inlet) listener(kind string, host, port value) *block {
	b := in.block("source", kind).set("listen", in.address(host.or("0.0.0.0"), port))
	if in.flag("ssl", false) || kind == "http" && in.flag("enableSSL", false) {
		tls := in.block("tls", "")
		in.setIdentity(tls, in.get("keystore"))
		b.add(tls)
	}
	in.ignore("keystore keystore-password keystorePassword keystore-type", whyPEM)
	in.ignore("include-protocols exclude-protocols excludeProtocols include-cipher-suites exclude-cipher-suites", whyNoCiphers)
	return b
}

func avroSource(in *inlet) *block {
	b := in.listener("avro", in.need("bind"), in.need("port")).enable("verbatim", true)
	in.headers.add("*")
	in.ignore("compression-type", "senders may compress or not")
	if in.flag("ipFilter", false) {
		in.setAllowed(b, in.need("ipFilterRules"))
	}
	in.ignore("ipFilterRules", "ipFilter is off")
	return b
}

var ipRule = regexp.MustCompile(`(?i)^allow:(?:name:(localhost)|ip:([\da-f:.]+)|ip:((?:\d+\.){1,3})\*)$`)

// setAllowed takes rules that allow some senders and then deny the rest.
func (in *inlet) setAllowed(b *block, rules value) {
	var allowed []string
	for _, rule := range rules.items() {
		switch parts := ipRule.FindStringSubmatch(rule); {
		case len(allowed) > 0 && rules.with(rule).is("deny:ip:*", "deny:name:*"):
			b.put("allow", allowed, rules)
			return
		case parts == nil:
			in.fail(rules, "the rule %.100q is not supported. Allow addresses, as in allow:ip:10.1.*, and end with deny:ip:*", rule)
			return
		case parts[1] != "":
			allowed = append(allowed, "127.0.0.0/8", "::1")
		case parts[2] != "":
			allowed = append(allowed, parts[2])
		default:
			octets := strings.Count(parts[3], ".")
			allowed = append(allowed, parts[3]+strings.Repeat("0.", 3-octets)+"0/"+strconv.Itoa(8*octets))
		}
	}
	in.warn(rules, "no rule denies anything, so every sender is allowed, as in Flume")
}

func netcatSource(in *inlet) *block {
	b := in.listener("netcat", in.need("bind"), in.need("port"))
	if !in.flag("ack-every-event", true) {
		b.put("ack", false, in.here())
	}
	in.ignore("max-line-length", noLimit)
	in.needUTF8("encoding")
	return b
}

// needUTF8 refuses another character set, from which Flume would convert.
func (s section) needUTF8(key string) {
	if charset := s.get(key).or("UTF-8"); !charset.is("UTF-8", "UTF8", "US-ASCII", "ASCII") {
		s.fail(charset, "only UTF-8 is supported here. Without this key, bytes are passed on as they are")
	}
}

var httpHandlers = types[bool]{
	role: "handler", prefix: "org.apache.flume.source.http.", known: map[string]bool{"JSONHandler": true},
	nearest: [][2]string{{"", "the default handler, which here takes plain lines as well as Flume's JSON"}},
}

func httpSource(in *inlet) *block {
	b := in.listener("http", in.get("bind"), in.need("port"))
	in.headers.add("*")
	handler := in.get("handler").or("JSONHandler")
	if _, _, ok := httpHandlers.find(in.sub("handler"), handler); !ok {
		b.add(in.untranslated("handler", handler))
	}
	in.ignore("QueuedThreadPool.* HttpConfiguration.* SslContextFactory.* ServerConnector.*", selfTuning)
	return b
}

func syslogSource(in *inlet, protocol string, port value) *block {
	b := in.listener("syslog", in.get("host"), port).put("protocol", protocol, in.here()).put("format", "flume", in.here())
	b.set("timezone", in.zone(), "Local")
	in.headers.add("Facility", "Severity", "priority", "version", "host", "flume.syslog.status", timeHeader)
	keep := in.get("keepFields")
	if keep = keep.with(strings.ToLower(keep.text)); keep.is("true") || slices.Contains(keep.words(), "all") {
		keep = keep.with("priority version timestamp hostname")
	}
	if keep.given && !keep.is("false") && !slices.Contains(keep.words(), "none") {
		b.put("keep", keep.words(), keep)
	}
	if name := in.get("clientIPHeader"); name.given {
		b.set("sender_field", in.headers.newField(name))
	}
	in.refuse("clientHostnameHeader", "the agent does not look up its senders' names. Use clientIPHeader")
	in.refuse("format.*", "only the formats of RFC 3164 and 5424 are supported. Parse others with regex_extractor")
	in.ignore("eventSize", noLimit)
	return b
}

func multiportSources(in *inlet) (all []*block) {
	ports := in.need("ports")
	for i, port := range ports.words() {
		b := syslogSource(in, "tcp", ports.with(port)).put("format", "flume_multiport", in.here()).put("timezone", "UTC", in.here())
		if name := in.get("portHeader"); name.given {
			b.add(in.static(map[string]string{in.headers.newField(name).text: port}, name))
		}
		all = append(all, b)
		if i > 0 {
			b.name = in.name + "-" + port
		}
		in.needUTF8("charset.port." + port)
	}
	in.headers.add("Priority", "Version")
	in.needUTF8("charset.default")
	in.ignore("readBufferBytes numProcessors", selfTuning)
	return all
}
