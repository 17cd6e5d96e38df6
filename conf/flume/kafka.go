package flume

import (
	"os"
	"regexp"
	"strings"
	"time"
)

// kafkaBlock starts a source or a sink with its connection. The client's own keys start with kafka.consumer. or kafka.producer.
func (s section) kafkaBlock(role, client string) *block {
	b := s.block(role, "kafka")
	brokers := s.get("kafka.bootstrap.servers", "brokerList", client+"bootstrap.servers")
	if zookeeper := s.get("zookeeperConnect"); !brokers.given && zookeeper.given {
		b.set("zookeeper", zookeeper)
	} else if !brokers.given {
		s.need("kafka.bootstrap.servers")
	} else {
		b.put("brokers", strings.Fields(listenerName.ReplaceAllString(strings.Join(brokers.items(), " "), "")), brokers)
	}
	protocol := s.choice(client+"security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if strings.HasPrefix(protocol.text, "SASL") {
		s.setLogin(b, client)
	}
	if strings.HasSuffix(protocol.text, "SSL") {
		tls := s.clientTLS(s.get(client + "ssl.truststore.location"))
		if keystore := s.get(client + "ssl.keystore.location"); keystore.given {
			s.setIdentity(tls, keystore)
		}
		b.add(tls)
	}
	s.ignore(client+"ssl.*", whyPEM+", and always checks the broker's name")
	return b
}

var (
	listenerName = regexp.MustCompile(`\w+://`)
	jaasOption   = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s;]+))`)
	jaasClient   = regexp.MustCompile(`(?s)\bKafkaClient\s*\{((?:"(?:\\.|[^"\\])*"|[^"}])*)\}`)
	jaasComment  = regexp.MustCompile(`("(?:\\.|[^"\\])*"|'[^'\n]*')|//.*|/\*(?s:.*?)\*/`) // or quoted text, which stays
	jaasEscape   = regexp.MustCompile(`\\(.)`)
)

func (s section) setLogin(b *block, client string) {
	mechanism, jaas := s.choice(client+"sasl.mechanism", "gssapi", "plain", "scram-sha-256", "scram-sha-512"), s.get(client+"sasl.jaas.config")
	if file := s.system["java.security.auth.login.config"]; !jaas.given && file != "" {
		text, err := os.ReadFile(file)
		if err != nil {
			s.fail(mechanism, "cannot read the JAAS file: %v", err)
		} else if found := jaasClient.FindSubmatch(jaasComment.ReplaceAll(text, []byte("$1"))); found != nil {
			jaas = jaas.with(string(found[1]))
		}
	}
	options := map[string]value{}
	for _, found := range jaasOption.FindAllStringSubmatch(jaas.text, -1) {
		options[found[1]] = jaas.with(jaasEscape.ReplaceAllString(found[2], "$1") + found[3] + found[4])
	}
	needed := []string{"username", "password"}
	b.set("sasl", mechanism)
	if mechanism.is("gssapi") {
		needed = []string{"principal", "keyTab"}
		b.set("service_name", s.get(client+"sasl.kerberos.service.name").or(options["serviceName"].text), "kafka")
		b.add(s.kerberos(options["principal"], options["keyTab"]))
	} else {
		s.setSecret(b.set("username", options["username"]), "password", options["password"])
	}
	if options[needed[0]].text == "" || options[needed[1]].text == "" {
		s.fail(mechanism, "needs a %s and a %s, in %ssasl.jaas.config or in the file that -Djava.security.auth.login.config names", needed[0], needed[1], client)
	}
}

func (s section) kerberos(principal, keytab value) *block {
	return s.block("kerberos", "").set("principal", principal).set("keytab", s.local(keytab)).
		set("krb5_conf", s.local(keytab.with(s.system["java.security.krb5.conf"])))
}

const consumer = "kafka.consumer."

// setConsumer gives the group, and where it starts if it is new.
func (in *inlet) setConsumer(b *block, start string) {
	b.set("group", in.get(consumer+"group.id", "groupId").or("flume"))
	switch reset := in.get(consumer + "auto.offset.reset").or(start); {
	case reset.is("latest", "largest"):
		b.put("start_at", "latest", reset)
	case !reset.is("earliest", "smallest", "none"): // the last forbids skipping records
		in.fail(reset, "%s is not supported. Choose earliest or latest", quote(reset))
	}
	if ms, v := in.number(consumer+"session.timeout.ms", 0); v.given {
		b.put("session_timeout", time.Duration(ms)*time.Millisecond, v)
	}
	in.headers.add("*")
	in.ignore(consumer+"isolation.level", "only committed records are read")
	in.ignore("migrateZookeeperOffsets", "offsets that are kept only in ZooKeeper are not read. Run Flume 1.7 or later once, which moves them to Kafka")
	in.ignore(consumer+"*", selfTuning)
}

func kafkaSource(in *inlet) *block {
	b := in.kafkaBlock("source", consumer)
	if pattern := in.get("kafka.topics.regex"); pattern.given {
		b.set("topic_pattern", pattern)
		in.ignore("kafka.topics topic", "kafka.topics.regex takes its place")
	} else {
		topics := in.need("kafka.topics", "topic")
		b.put("topics", topics.items(), topics)
	}
	in.setConsumer(b, "latest")
	copies := map[string]value{}
	topicHeader, setsTopic := in.get("topicHeader").or("topic"), in.flag("setTopicHeader", true)
	if setsTopic && topicHeader.text != "topic" {
		copies[topicHeader.text] = topicHeader.with("topic")
	}
	for _, name := range in.under("header.") {
		copies[name] = in.get("header." + name)
	}
	b.add(in.copyHeaders(copies)...)
	in.headers.add("topic", "partition", "offset", "key", timeHeader)
	if !setsTopic || topicHeader.text != "topic" {
		delete(in.headers, "topic")
		b.add(in.removeFields("topic"))
	}
	if in.flag("useFlumeEventFormat", false) {
		b.put("format", "flume", in.here()).add(in.restoreHeaders("topic")...)
	}
	return b
}

func (in *inlet) removeFields(names ...string) *block {
	return in.block("interceptor", "remove").put("fields", names, in.here()).enable("keep_body", true)
}

// restoreHeaders gives their names back to an event's headers that gave way to a kafka source's own fields. In Flume they come first.
func (in *inlet) restoreHeaders(names ...string) []*block {
	copies := map[string]value{}
	var aliases []string
	for _, name := range names {
		copies[name] = in.here().with(aliasPrefix + name)
		aliases = append(aliases, aliasPrefix+name)
	}
	return append(in.copyHeaders(copies), in.removeFields(aliases...))
}

func (s section) channelTopic() value { return s.get("kafka.topic", "topic").or("flume-channel") }

func kafkaChannelSource(in *inlet) *block {
	b := in.kafkaBlock("source", consumer).put("topics", []string{in.channelTopic().text}, in.channelTopic())
	b.name = in.name
	start := "earliest"
	if !in.flag("readSmallestOffset", true) {
		start = "latest"
	}
	in.setConsumer(b, start)
	// A channel adds no such headers. With its topic for one, a Kafka sink would send each event back into the channel.
	place := []string{"topic", "partition", "offset"}
	b.add(in.removeFields(place...))
	if in.flag("parseAsFlumeEvent", true) {
		b.put("format", "flume", in.here()).add(in.restoreHeaders(place...)...)
	}
	in.ignore("kafka.pollTimeout", selfTuning)
	return b
}
