package flume

import (
	"path/filepath"

	"weblog-agent/internal/glob"
)

// setHeader reads a pair of keys such as fileHeader and fileHeaderKey.
func (in *inlet) setHeader(b *block, name, key, header string) {
	if v := in.get(key + "Key").or(header); in.flag(key, false) {
		b.set(name, in.headers.newField(v))
	}
}

func (in *inlet) setEncoding(b *block, key string) *block {
	if charset := in.get(key); !charset.is("UTF-8", "UTF8") {
		b.set("encoding", charset)
	}
	return b
}

var deserializers = types[bool]{
	role: "deserializer", prefix: "org.apache.flume.serialization.", known: map[string]bool{"line LineDeserializer$Builder": true},
	nearest: [][2]string{{"avro", "a files source in HCL, which reads the fields of Avro files"}, {"", "line, or in HCL a files source with multiline"}},
}

func spooldirSource(in *inlet) *block {
	dir := in.local(in.need("spoolDir"))
	b, root := in.block("source", "files"), glob.Literal(dir.text)
	if in.flag("recursiveDirectorySearch", false) {
		root = filepath.Join(root, "**")
	}
	include, ignore := in.get("includePattern").or(".*"), in.get("ignorePattern")
	names, exact := toGlobs([]string{include.text})
	ignored, exactlyIgnored := toGlobs([]string{ignore.text})
	if !exact {
		names = []string{"*"}
	}
	b.put("paths", []string{filepath.Join(root, names[0])}, dir)
	if !exact {
		b.set("name_pattern", include)
	}
	if !exactlyIgnored {
		b.set("exclude_pattern", ignore)
	} else if ignored[0] != "" {
		b.put("exclude", ignored, ignore)
	}

	tracker := in.get("trackerDir").or(".flumespool")
	if !filepath.IsAbs(tracker.text) {
		tracker.text = filepath.Join(dir.text, tracker.text)
	}
	b.set("flume_tracker", tracker)
	switch deletion, tracking := in.choice("deletePolicy", "never", "immediate"), in.choice("trackingPolicy", "rename", "tracker_dir"); {
	case deletion.is("immediate"):
		b.put("when_done", "delete", deletion)
	case tracking.is("rename"):
		b.put("when_done", "rename", tracking)
	default:
		in.change(tracking, "files that Flume marked are not read again. The agent notes those that it reads in data_dir, and makes no marks")
	}
	b.set("done_suffix", in.get("fileSuffix"), ".COMPLETED")
	in.setHeader(b, "file_field", "fileHeader", "file")
	in.setHeader(b, "name_field", "basenameHeader", "basename")

	kind := in.get("deserializer").or("line")
	if _, _, ok := deserializers.find(in.sub("deserializer"), kind); !ok {
		return b.add(in.untranslated("deserializer", kind))
	}
	in.needUTF8("deserializer.outputCharset")
	in.ignore("deserializer.maxLineLength bufferMaxLineLength bufferMaxLines", noLimit)
	in.ignore("decodeErrorPolicy", "a bad byte never stops the source")
	in.ignore("consumeOrder", "the agent chooses the order of the files")
	in.ignore("pollDelay maxBackoff", selfTuning)
	return in.setEncoding(b, "inputCharset")
}
