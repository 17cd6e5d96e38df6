package flume

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

var channelTypes = types[func(*queue)]{
	role: "channel", prefix: "org.apache.flume.channel.",
	known: map[string]func(*queue){
		"memory MemoryChannel":                   memoryChannel,
		"file file.FileChannel":                  fileChannel,
		"spillablememory SpillableMemoryChannel": spillableChannel,
		"kafka kafka.KafkaChannel":               func(q *queue) { q.durable = true },
	},
	nearest: [][2]string{{"memory", "memory"}, {"kafka", "kafka"}, {"", "file"}},
}

const (
	eventSize     = 256 // to turn a capacity in events into bytes
	defaultMemory = 16 << 20
	mostMemory    = 1 << 30
	defaultDisk   = 10 << 30
)

func (w *wiring) addChannel(s section) {
	q := &queue{section: s}
	w.queues, w.in[s.name], w.out[s.name] = append(w.queues, q), q, q
	kind, translate, ok := channelTypes.find(s, s.get("type"))
	if !ok {
		q.unknown = s.untranslated("channel", s.get("type"))
		return
	}
	translate(q)
	s.ignore("transactionCapacity keep-alive byteCapacityBufferPercentage", selfTuning)
	if kind != "kafka" {
		s.finish()
		return
	}
	reader := &queue{section: s, durable: true}
	reader.name += "-read"
	w.queues, w.kafka, w.out[s.name] = append(w.queues, reader), append(w.kafka, q), reader
	q.sinks = []outlet{{section: s, translate: func(known headers) *block { return kafkaChannelSink(s, known) }}}
}

// addKafkaSources gives a source to each Kafka channel that has sinks.
func (w *wiring) addKafkaSources() {
	for _, q := range w.kafka {
		if reader := w.out[q.name]; len(reader.sinks) > 0 {
			in := &inlet{section: q.section, headers: headers{}}
			in.blocks = []*block{kafkaChannelSource(in)}
			w.connect(reader, route{inlet: in})
		}
		if len(q.routes) == 0 {
			q.sinks = nil
		}
	}
}

// finishKafka comes after both ends have read their keys.
func (w *wiring) finishKafka() {
	for _, q := range w.kafka {
		q.change(q.here(), "a Kafka sink writes the topic and a Kafka source reads it, each through a file channel")
		q.ignore("capacity migrateZookeeperOffsets", selfTuning)
		q.ignore("kafka.* groupId readSmallestOffset defaultPartitionId partitionIdHeader", "nothing here uses that end of the channel")
		q.finish()
	}
}

// batchKeys has the key, and its default, of each type whose batch Flume compares with its channel's transactionCapacity.
var batchKeys = map[string]struct {
	key    string
	events int64
}{
	"exec": {"batchSize", 20}, "spooldir": {"batchSize", 100}, "taildir": {"batchSize", 100}, "multiport_syslogtcp": {"batchSize", 100},
	"kafka source": {"batchSize", 1000}, "kafka sink": {"flumeBatchSize", 100}, "avro sink": {"batch-size", 100}, "hdfs": {"hdfs.batchSize", 100},
	"hbase": {"batchSize", 100}, "file_roll": {"sink.batchSize", 100}, "null": {"batchSize", 100},
}

// checkBatch warns of a component that does not run in Flume, and will here.
func checkBatch[T any](s section, ts types[T], q *queue) {
	kind, _, _ := ts.lookUp(s.get("type"))
	batch := cmp.Or(batchKeys[kind], batchKeys[kind+" "+ts.role])
	if events := s.peek(batch.key, batch.events); q.transaction > 0 && events > q.transaction {
		s.warn(s.here(), "Flume 1.9 and later leave it out, as its %s of %d is over the transactionCapacity of %s, %d. Here it runs", batch.key, events, q.name, q.transaction)
	}
}

func (q *queue) readCapacity(key string, otherwise int64) {
	events, v := q.number(key, otherwise)
	q.capacity = size(min(max(events, 0), 1<<40) * eventSize)
	if v.given {
		q.change(v, "a channel is measured in bytes. It gets %d for each event, and no less than its usual size", eventSize)
	}
}

func memoryChannel(q *queue) {
	q.readCapacity("capacity", 100)
	if q.transaction = q.peek("transactionCapacity", 100); q.transaction > q.peek("capacity", 100) {
		q.warn(q.here(), "Flume leaves it out, as its transactionCapacity of %d is over its capacity. Here it runs", q.transaction)
	}
	if bytes, _ := q.number("byteCapacity", 0); bytes > 0 {
		q.capacity = min(q.capacity, size(bytes))
	}
}

func fileChannel(q *queue) {
	q.readCapacity("capacity", 1e6)
	q.onDisk()
}

func spillableChannel(q *queue) {
	q.readCapacity("overflowCapacity", 1e8)
	q.ignore("capacity memoryCapacity overflowTimeout overflowDeactivationThreshold avgEventSize byteCapacity", "every event goes to disk")
	q.change(q.here(), "it becomes a file channel")
	q.onDisk()
}

func (q *queue) onDisk() {
	q.durable, q.transaction = true, q.peek("transactionCapacity", 10_000)
	base := filepath.Join(q.home(), ".flume", "file-channel")
	dirs := q.get("dataDirs").or(filepath.Join(base, "data"))
	for i, text := range strings.Split(dirs.text, ",") {
		dir := q.local(dirs.with(trim(text)))
		q.dirs = append(q.dirs, dir.text)
		if i > 0 {
			q.change(dirs, "the channel uses one folder")
		} else if dirs.given {
			q.stateDirs = append(q.stateDirs, dir.with(filepath.Join(dir.text, "weblog-agent")))
		}
	}
	q.dirs = append(q.dirs, q.local(q.get("checkpointDir").or(filepath.Join(base, "checkpoint"))).text)
	q.fileChannels = append(q.fileChannels, fileChannelDirs{dirs.origin, q.dirs})
	q.change(dirs, "events that Flume's channel holds are not taken over. Let Flume drain it first; import and a start warn while it may hold any")
	q.refuse("encryption.*", "the channel does not encrypt. Put data_dir on an encrypted disk, and remove this key")
	q.ignore("fsyncPerTransaction fsyncInterval", "events are always synced before they are acknowledged")
	q.ignore("checkpointInterval checkpointOnClose useDualCheckpoints backupCheckpointDir compressBackupCheckpoint use-fast-replay use-log-replay-v1",
		"the channel needs no checkpoint")
	q.ignore("maxFileSize minimumRequiredSpace", selfTuning)
}

// channelBlock is on disk if any of its queues is.
func channelBlock(queues []*queue, sources []*block) *block {
	first := queues[0]
	b, capacity := first.block("channel", "memory"), size(0)
	var dirs []string
	for _, q := range queues {
		dirs = append(dirs, q.dirs...)
		if q.unknown != nil {
			b.add(q.unknown)
		}
		b.name, capacity = first.name, max(capacity, q.capacity)
		if q.durable {
			b.kind = "file"
		}
		if q != first {
			q.change(q.here(), "it is part of the channel %s, which stores each event once. A sink that stalls holds up the others when that is full", first.name)
		}
	}
	if len(dirs) > 0 {
		b.put("flume_dirs", dirs, first.here())
	}
	// More memory only spares senders a wait. Files and topics keep their events anyway.
	hasSenders := slices.ContainsFunc(sources, func(s *block) bool { return !slices.Contains([]string{"tail", "files", "kafka"}, s.kind) })
	capacity = capacity >> 20 << 20
	if b.kind == "file" && capacity > defaultDisk {
		b.put("capacity", capacity, first.here())
	} else if b.kind == "memory" && hasSenders && capacity > defaultMemory {
		b.put("capacity", min(capacity, mostMemory), first.here())
	}
	return b
}
