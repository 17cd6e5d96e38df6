package flume

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"weblog-agent/internal/hostinfo"
	"weblog-agent/internal/sitexml"
)

const hiddenOurWay = "an unfinished file is hidden as .NAME.tmp, and shows under its name once it is whole"

func hdfsSink(s section, known headers) *block {
	to, prefix := s.template(s.need("hdfs.path"), known), s.template(s.get("hdfs.filePrefix").or("FlumeData"), known)
	if dirs, name := path.Split(prefix.text); dirs != "" {
		to.text, prefix.text = strings.TrimSuffix(to.text, "/")+path.Clean("/"+dirs), name
	}
	b := s.destination(to)
	b.put("file_prefix", prefix.text, prefix)
	codec := s.get("hdfs.codeC")
	compression, extension := s.hadoopCodec(codec)
	suffix := s.get("hdfs.fileSuffix").or(extension)
	b.put("file_suffix", suffix.text, suffix)

	fileType := s.choice("hdfs.fileType", "SequenceFile", "DataStream", "CompressedStream")
	if fileType.is("SequenceFile") {
		b.put("format", "sequencefile", fileType)
		if class := s.choice("hdfs.writeFormat", "Writable", "Text"); class.is("Text") {
			b.put("value_class", "text", class)
		}
		s.ignore("serializer serializer.*", "a SequenceFile has no serializer, as in Flume")
	} else {
		if fileType.is("CompressedStream") != codec.given {
			s.fail(fileType, "hdfs.codeC goes with CompressedStream, and not with DataStream")
		}
		s.setSerializer(b, "serializer")
		s.ignore("hdfs.writeFormat", "it applies only to a SequenceFile, as in Flume")
	}
	b.set("compression", codec.with(compression))

	s.setClock(b, timeEscape.MatchString(strings.ReplaceAll(to.text+prefix.text, "%%", "")), known)
	s.setSeconds(b, "roll_interval", "hdfs.rollInterval")
	bytes, v := s.number("hdfs.rollSize", 1024)
	b.put("roll_size", size(max(bytes, 0)), v)
	if events, v := s.number("hdfs.rollCount", 10); events > 0 {
		b.put("roll_count", events, v)
		if !v.given {
			s.change(v, "without hdfs.rollCount a file closes after 10 events, as in Flume. 0 turns that off")
		}
	}
	if seconds, v := s.number("hdfs.idleTimeout", 0); seconds > 0 {
		b.put("roll_idle", time.Duration(seconds)*time.Second, v)
	}
	s.change(s.here(), hiddenOurWay+". A time and a run's name stand in place of Flume's counter")
	s.ignore("hdfs.inUsePrefix hdfs.inUseSuffix hdfs.emptyInUseSuffix", hiddenOurWay)
	s.ignore("hdfs.batchSize hdfs.maxOpenFiles hdfs.minBlockReplicas hdfs.callTimeout hdfs.closeTries hdfs.retryInterval "+
		"hdfs.threadsPoolSize hdfs.rollTimerPoolSize hdfs.useRawLocalFileSystem hdfs.txnEventMax", selfTuning)
	s.ignore("hdfs.kerberosPrincipal hdfs.kerberosKeytab hdfs.proxyUser", "the path is not on HDFS")
	return b
}

var (
	urlParts = regexp.MustCompile(`^(?s)(?:(\w+):(?://([^/]*))?)?(.*)$`)
	// Only a bucket's URL holds a login. Its key may have slashes, and its folders an @.
	s3Login = regexp.MustCompile(`^(?i)(s3[an]?://)([^/:]*):([^@]*(?:@[^/]*)?)@`)
)

func splitURL(text string) (scheme, host, dir string) {
	parts := urlParts.FindStringSubmatch(text)
	return strings.ToLower(parts[1]), parts[2], parts[3]
}

// destination chooses the kind of sink by a Hadoop path.
func (s section) destination(to value) *block {
	var user, password string
	if login := s3Login.FindStringSubmatch(to.text); login != nil {
		user, password, to.text = login[2], login[3], login[1]+to.text[len(login[0]):]
	}
	scheme, host, dir := splitURL(to.text)
	site := s.siteDir("core-site.xml", "hadoop")
	if scheme == "" && site != "" {
		scheme, host = s.defaultFS(to, site)
	} else if scheme == "" && to.given {
		s.warn(to, "the path names no file system, and there is no core-site.xml in -c, HADOOP_CONF_DIR or /etc/hadoop/conf. So it is a local folder, as in Flume")
	}
	switch scheme {
	case "", "file":
		return s.block("sink", "file").set("path", s.local(to.with(dir)))
	case "s3", "s3a", "s3n":
		b := s.block("sink", "s3").set("path", to.with("s3://"+host+dir)).set("access_key", to.with(user))
		if key, err := url.PathUnescape(strings.ReplaceAll(password, "%%", "%")); err == nil && key != "" {
			s.setSecret(b, "secret_key", to.with(key))
		}
		return b
	case "hdfs":
		return s.onHDFS(to, host, dir, site)
	}
	s.fail(to, "the file system %s is not supported. The nearest built-in is hdfs://, s3a:// or file://", scheme)
	return s.untranslated("sink", to.with(scheme))
}

func (s section) defaultFS(to value, site string) (scheme, host string) {
	properties, err := sitexml.Read(filepath.Join(site, "core-site.xml"))
	var found string
	for _, name := range []string{"fs.defaultFS", "fs.default.name"} {
		if err == nil && found == "" {
			found, err = properties.Get(name)
		}
	}
	if err != nil {
		s.fail(to, "%v", err)
	}
	scheme, host, _ = splitURL(found)
	return scheme, host
}

func (s section) onHDFS(to value, host, dir, site string) *block {
	user, principal, keytab := s.get("hdfs.proxyUser"), s.get("hdfs.kerberosPrincipal"), s.get("hdfs.kerberosKeytab")
	if !strings.HasPrefix(dir, "/") && dir != "" {
		name, _ := hostinfo.HadoopUser(user.or(principal.text[:strings.IndexAny(principal.text+"@", "/@")]).text) // the sink reports that
		dir = path.Join("/user", name, dir)
	}
	b := s.block("sink", "hdfs").set("path", to.with("hdfs://"+withoutLogin(host)+dir)).set("hadoop_conf_dir", to.with(site), os.Getenv("HADOOP_CONF_DIR")).set("user", user)
	if principal.given {
		b.add(s.kerberos(principal, keytab))
	}
	return b
}

// withoutLogin leaves out what Hadoop ignores in a namenode's address.
func withoutLogin(host string) string { return host[strings.LastIndexByte(host, '@')+1:] }

var hadoopCodecs = map[string][2]string{ // our name, and the extension
	"gzip": {"gzip", ".gz"}, "bzip2": {"bzip2", ".bz2"}, "default": {"deflate", ".deflate"}, "deflate": {"deflate", ".deflate"},
	"zstandard": {"zstd", ".zst"}, "snappy": {"snappy", ".snappy"}, "lz4": {"lz4", ".lz4"},
}

func (s section) hadoopCodec(v value) (name, extension string) {
	codec, known := hadoopCodecs[strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(v.text), "org.apache.hadoop.io.compress."), "codec")]
	if v.given && !known {
		s.fail(v, "the codec %s is not supported. The nearest built-in is snappy, lz4, zstandard or gzip", quote(v))
	}
	return codec[0], codec[1]
}

var streamSerializers = types[string]{
	role: "serializer", prefix: "org.apache.flume.serialization.",
	known: map[string]string{
		"text BodyTextEventSerializer$Builder":                     "text",
		"header_and_text HeaderAndBodyTextEventSerializer$Builder": "header_and_text",
		"avro_event FlumeEventAvroEventSerializer$Builder":         "avro_event",
		"sink.hdfs.AvroEventSerializer$Builder":                    "avro_encoded",
	},
	nearest: [][2]string{{"avro", "avro_event, or in HCL the format avro"}, {"csv", "text, or in HCL the format csv"}, {"json", "text, or in HCL the format json"}, {"", "text"}},
}

func (s section) setSerializer(b *block, key string) {
	kind := s.get(key).or("text")
	switch _, format, ok := streamSerializers.find(s.sub(key), kind); {
	case !ok:
		b.add(s.untranslated("serializer", kind))
	case strings.HasPrefix(format, "avro"):
		codec := s.get(key + ".compressionCodec").or("null")
		b.put("format", format, kind).set("compression", codec.with(strings.NewReplacer("null", "none", "zstandard", "zstd").Replace(codec.text)), "snappy")
		s.ignore(key+".syncIntervalBytes", selfTuning)
		if format == "avro_encoded" {
			s.setSchema(b, s.get(key+".schemaURL"))
		}
	case s.flag(key+".appendNewline", true):
		b.set("format", kind.with(format), "text")
	case format == "text":
		b.put("format", "raw", kind)
	default:
		s.fail(s.get(key+".appendNewline"), "header_and_text always ends a line")
	}
}

func (s section) setSchema(b *block, location value) {
	s.change(location, "a schema comes from the header flume.avro.schema.literal or from schemaURL. The header flume.avro.schema.url is never fetched, and a body that fits no schema is a dead letter")
	if name, isFile := strings.CutPrefix(location.text, "file:"); isFile {
		text, err := os.ReadFile(name)
		b.set("avro_schema", location.with(strings.TrimSpace(string(text))))
		if err != nil {
			s.fail(location, "%v", err)
		}
	} else if location.given {
		s.fail(location, "only a file: URL is supported. Copy the schema to this machine")
	}
}

var timeEscape = regexp.MustCompile(`%\w`)

func (s section) setClock(b *block, timed bool, known headers) {
	zone := ianaZone(s.get("hdfs.timeZone").or(s.zone().text))
	local, rounds := s.flag("hdfs.useLocalTimeStamp", false), s.flag("hdfs.round", false)
	steps, v := s.number("hdfs.roundValue", 1)
	unit := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour}[strings.ToLower(s.get("hdfs.roundUnit").or("second").text)]
	if !timed {
		return
	}
	b.set("timezone", zone, "UTC")
	if local {
		b.put("path_time", "arrival", s.here())
	} else if !known.has(timeHeader) {
		s.warn(s.get("hdfs.path"), "no source or interceptor sets the header timestamp, so in Flume this sink writes nothing. Here events go by their arrival")
	}
	if rounds && unit == 0 {
		s.warn(s.get("hdfs.roundUnit"), "must be second, minute or hour. Times are not rounded, as in Flume")
	} else if step := time.Duration(steps) * unit; rounds && step != time.Second {
		b.put("round", step, v)
	}
}

// setSeconds reads an interval, which is 30 s by default.
func (s section) setSeconds(b *block, name, key string) {
	if seconds, v := s.number(key, 30); seconds != 600 {
		b.put(name, time.Duration(min(max(seconds, 0), 1<<32))*time.Second, v)
	}
}

func fileRollSink(s section, _ headers) *block {
	dir, prefix, extension := s.local(s.need("sink.directory")), s.get("sink.pathManager.prefix"), s.get("sink.pathManager.extension")
	literal := strings.NewReplacer("%", "%%")
	b := s.block("sink", "file").set("path", dir.with(literal.Replace(dir.text))).put("file_prefix", literal.Replace(prefix.text), prefix)
	if extension.given {
		extension.text = "." + extension.text
	}
	s.setSerializer(b.put("file_suffix", extension.text, extension), "sink.serializer")
	s.setSeconds(b, "roll_interval", "sink.rollInterval")
	b.put("roll_size", size(0), s.here())
	s.choice("sink.pathManager", "default", "rolltime")
	s.change(s.here(), hiddenOurWay+". No empty file is made, and a time and a run's name stand in place of Flume's counter")
	s.ignore("sink.batchSize", selfTuning)
	return b
}
