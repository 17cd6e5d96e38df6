package flume

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"weblog-agent/internal/event"
	"weblog-agent/internal/extract"
	"weblog-agent/internal/pattern"
)

var interceptorTypes = types[func(section, headers) []*block]{
	role: "interceptor", prefix: "org.apache.flume.interceptor.",
	known: map[string]func(section, headers) []*block{
		"host HostInterceptor$Builder":                       hostInterceptor,
		"regex_extractor RegexExtractorInterceptor$Builder":  regexExtractor,
		"regex_filter RegexFilteringInterceptor$Builder":     regexFilter,
		"remove_header RemoveHeaderInterceptor$Builder":      removeHeader,
		"search_replace SearchAndReplaceInterceptor$Builder": searchReplace,
		"static StaticInterceptor$Builder":                   staticInterceptor,
		"timestamp TimestampInterceptor$Builder":             timestampInterceptor,
		"uuid sink.solr.morphline.UUIDInterceptor$Builder":   uuidInterceptor,
	},
	nearest: [][2]string{
		{"time date", "timestamp, or regex_extractor for a time in the line"}, {"static", "static"}, {"host", "host"}, {"json", "json, in HCL"},
		{"filter valid etl", "regex_filter"}, {"replace mask", "search_replace"}, {"geo", "geoip, in HCL"}, {"file", "the source's fileHeader or basenameHeader"},
		{"", "regex_extractor, or in HCL json, split or access_log"},
	},
}

func translateInterceptors(source section, known headers) (all []*block) {
	list := source.get("interceptors")
	for _, name := range list.words() {
		s := source.sub("interceptors." + name)
		kind := s.get("type")
		if !kind.given {
			s.all("*")
			s.fail(list, "%s is listed, but there is no key %stype", name, s.prefix)
		} else if _, translate, ok := interceptorTypes.find(s, kind); ok {
			all = append(all, translate(s, known)...)
		} else {
			all = append(all, s.untranslated("interceptor", kind))
			known.add("*")
		}
		s.finish()
	}
	for _, p := range source.all("interceptors.*") {
		source.note(Warning, p.origin, "the source's key interceptors does not list this one, so it is ignored, as in Flume")
	}
	return all
}

// setOverwrite reads preserveExisting, which matters only where the header can exist.
func (s section) setOverwrite(b *block, preserve, canExist bool) []*block {
	return []*block{b.enable("overwrite", !s.flag("preserveExisting", preserve) && canExist)}
}

func timestampInterceptor(s section, known headers) []*block {
	b, name := s.block("interceptor", "timestamp"), s.get("headerName").or(timeHeader)
	existed := known.has(name.text)
	return s.setOverwrite(b.set("into", known.newField(name), timeHeader), false, existed)
}

func hostInterceptor(s section, known headers) []*block {
	b, name, use := s.block("interceptor", "host"), s.get("hostHeader").or("host"), "fqdn"
	if s.flag("useIP", true) {
		use = "ip"
	}
	existed := known.has(name.text)
	return s.setOverwrite(b.set("field", known.newField(name), "host").put("use", use, s.here()), false, existed)
}

func (s section) static(fields map[string]string, from value) *block {
	return s.block("interceptor", "static").put("fields", fields, from)
}

func staticInterceptor(s section, known headers) []*block {
	name, text := s.get("key").or("key"), s.get("value").or("value")
	if name.text == timeHeader {
		s.fail(name, "a fixed timestamp is not supported. Write the date into the sink's path")
	}
	existed := known.has(name.text)
	return s.setOverwrite(s.static(map[string]string{known.newField(name).text: text.text}, text), true, existed)
}

func uuidInterceptor(s section, known headers) []*block {
	b, name := s.block("interceptor", "uuid"), s.get("headerName").or("id")
	existed := known.has(name.text)
	blocks := s.setOverwrite(b.set("field", known.newField(name), "uuid"), true, existed)
	b.set("prefix", s.get("prefix"))
	return blocks
}

func regexFilter(s section, _ headers) []*block {
	return []*block{s.block("interceptor", "filter").set("pattern", s.get("regex").or(".*")).enable("exclude", s.flag("excludeEvents", false))}
}

func searchReplace(s section, _ headers) []*block {
	s.needUTF8("charset")
	b := s.block("interceptor", "replace").set("pattern", s.need("searchPattern")).set("with", s.get("replaceString"))
	return []*block{b.put("fields", []string{event.BodyField}, s.here())}
}

func removeHeader(s section, known headers) []*block {
	list, separator, matching := s.get("fromList"), s.get("fromListSeparator").or(`\s*,\s*`), s.get("matching")
	between, err := regexp.Compile(separator.text)
	if err != nil {
		s.fail(separator, "%v", err)
		return nil
	}
	var fields []string
	for _, name := range append(between.Split(list.text, -1), s.get("withName").text) {
		if name == timeHeader {
			s.change(s.here(), "an event keeps its time, so the header timestamp stays")
		} else if name != "" && known.has(name) {
			fields = append(fields, field(name))
			delete(known, name)
		}
	}
	b := s.block("interceptor", "remove")
	if len(fields) > 0 {
		b.put("fields", fields, list)
	}
	if whole, err := pattern.Compile("^(?:" + matching.text + ")$"); err != nil || matching.given && known["*"] {
		b.set("matching", matching)
	} else {
		m := whole.Matcher()
		defer m.Release()
		for name := range known {
			if name != timeHeader && m.Find([]byte(name)) {
				b.set("matching", matching)
				delete(known, name)
			}
		}
	}
	if len(b.attributes) == 0 {
		s.note(Ignored, s.at, "events have none of these headers here")
		return nil
	}
	return []*block{b.enable("keep_body", true)}
}

var extractorSerializers = types[bool]{ // true for the one that reads a time
	role: "serializer", prefix: "org.apache.flume.interceptor.",
	known:   map[string]bool{"default RegexExtractorInterceptorPassThroughSerializer": false, "RegexExtractorInterceptorMillisSerializer": true},
	nearest: [][2]string{{"", "default, or RegexExtractorInterceptorMillisSerializer for a time"}},
}

// groupNames gives a regex interceptor that names a pattern's groups in order, and fails no event.
func (s section) groupNames(regex value, names []string) *block {
	if !strings.Contains(regex.text, `\k<`) {
		regex.text = namedGroup.ReplaceAllStringFunc(regex.text, func(token string) string {
			if token[0] == '(' {
				return "("
			}
			return token
		})
	}
	return s.block("interceptor", "regex").set("pattern", regex).put("names", names, regex).enable("verbatim", true)
}

var namedGroup = regexp.MustCompile(`\\.|\(\?<[a-zA-Z]\w*>`)

// groupsIn gives -1 for a pattern that does not compile, which the interceptor then reports.
func groupsIn(regex value) int {
	p, err := pattern.Compile(regex.text)
	if err != nil {
		return -1
	}
	return len(p.Names) - 1
}

func regexExtractor(s section, known headers) []*block {
	regex, list := s.need("regex"), s.need("serializers")
	var names []string
	var after []*block
	var layout value
	for i, id := range strings.Fields(list.text) {
		part := s.sub("serializers." + id)
		name := part.need("name")
		_, isTime, _ := extractorSerializers.find(part, part.get("type").or("default"))
		format := name.with("unix_ms")
		if isTime {
			format = part.strptime(part.need("pattern"))
		}
		part.finish()
		if i == groupsIn(regex) {
			s.warn(list, "the pattern has no group for %s, so from there on no header is set, as in Flume", id)
			s.all("serializers.*")
			break
		}
		name = known.newField(name)
		if name.text == timeHeader {
			name.text, layout = event.TimeField, format
		} else if isTime {
			b := s.block("interceptor", "timestamp").set("field", name).set("format", format).set("timezone", s.zone(), "UTC")
			after = append(after, b.set("into", name).enable("overwrite", true))
		}
		if earlier := slices.Index(names, name.text); earlier >= 0 {
			names[earlier] = extract.Skip
		}
		names = append(names, name.text)
	}
	if len(names) == 0 {
		return nil
	}
	b := s.groupNames(regex, names)
	b.set("time_format", layout)
	if strings.Contains(layout.text, "%") {
		b.set("timezone", s.zone(), "UTC")
	}
	return append([]*block{b}, after...)
}

// copyHeaders gives the interceptors that set each header to another's value.
func (in *inlet) copyHeaders(from map[string]value) (all []*block) {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if source := from[name]; source.text != name && source.text != "" {
			all = append(all, in.groupNames(source.with("(?s)(.*)"), []string{in.headers.newField(source.with(name)).text}).set("field", source.with(field(source.text))))
		}
	}
	return all
}

var (
	jodaToken = regexp.MustCompile(`'[^']*'|[yY]+|M+|d+|D+|E+|H+|h+|m+|s+|S+|Z+|z+|[a-zA-Z%]`)
	// jodaFields has each letter's escape by how often it is repeated. The last serves for more.
	jodaFields = map[byte][]string{
		'y': {"%Y", "%y", "%Y"}, 'Y': {"%Y", "%y", "%Y"}, 'M': {"%m", "%m", "%b", "%B"}, 'd': {"%d"}, 'D': {"%j"}, 'E': {"%a", "%a", "%a", "%A"},
		'H': {"%H"}, 'h': {"%I"}, 'a': {"%p"}, 'm': {"%M"}, 's': {"%S"}, 'S': {"%f"}, 'Z': {"%z", "%z", ""}, 'z': {"%Z"}, '%': {"%%"},
	}
)

// strptime rewrites a pattern of Joda-Time.
func (s section) strptime(joda value) value {
	return joda.with(jodaToken.ReplaceAllStringFunc(joda.text, func(token string) string {
		switch forms := jodaFields[token[0]]; {
		case token == "''":
			return "'"
		case token[0] == '\'':
			return strings.ReplaceAll(strings.Trim(token, "'"), "%", "%%")
		case forms != nil && forms[min(len(token), len(forms))-1] != "":
			return forms[min(len(token), len(forms))-1]
		}
		s.fail(joda, "%s in a time's pattern is not supported", token)
		return token
	}))
}
