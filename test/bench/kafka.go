package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"

	"weblog-agent/internal/samplelog"
	"weblog-agent/test/services"
)

const topic = "bench"

// topicStore is read with kcat, and looks like one file.
type topicStore struct {
	*services.Kafka
	partitions int
}

func (topicStore) root() string { return topic }

func (s topicStore) clear(ctx context.Context) error {
	if err := s.DeleteTopic(ctx, topic); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	return s.CreateTopic(ctx, topic, s.partitions)
}

func (topicStore) list(context.Context) ([]string, error) { return []string{topic + ".log"}, nil }

func (s topicStore) cat(ctx context.Context, w io.Writer, _ []string) error {
	return s.Consume(ctx, topic, w)
}

// fill replaces the topic with a log's lines.
func (s topicStore) fill(ctx context.Context, lines samplelog.Options, kcat ...string) error {
	if err := s.clear(ctx); err != nil {
		return err
	}
	r, w := io.Pipe()
	defer r.CloseWithError(errors.New("kcat has ended"))
	go func() { w.CloseWithError(samplelog.Write(w, lines)) }()
	return s.Produce(ctx, topic, r, kcat...)
}

// withBroker gives a job a broker of its own.
func withBroker(run func(context.Context, *bench, string, topicStore) error) func(context.Context, *bench, string) error {
	return func(ctx context.Context, b *bench, name string) error {
		log.Print("starting Kafka")
		dir := filepath.Join(b.dir, "kafka")
		broker, err := services.StartKafka(ctx, dir, services.KafkaOptions{Fast: true})
		if err != nil {
			return err
		}
		err = run(ctx, b, name, topicStore{broker, 1})
		broker.Close()
		return errors.Join(err, os.RemoveAll(dir))
	}
}

func toKafka(ctx context.Context, b *bench, name string, k topicStore) error {
	t, err := b.newTrial(ctx, load{kafka: true}, b.hdfsLines, 1)
	if err != nil {
		return err
	}
	t.out = k
	agent := b.agentWith(k.fromTail)
	flume := flumeWith(func(t trial) string {
		return flumeSource(t) + flumeChannel(t) + services.Properties("", "sinks=out") + services.Properties("sinks.out.",
			"type=org.apache.flume.sink.kafka.KafkaSink", "channel=queue", "flumeBatchSize="+flumeBatch,
			"kafka.bootstrap.servers="+k.Addr, "kafka.topic="+topic, "allowTopicOverride=false", "kafka.producer.acks=all",
			"kafka.producer.compression.type=snappy", "kafka.producer.batch.size=524288", "kafka.producer.linger.ms=10")
	})
	if err := b.raceOn(ctx, name, race{t.load, flume, 8, 15}, agent, t); err != nil {
		return err
	}
	return b.addKcat(ctx, name, "kcat, with no queue or transactions", t, k, "-P", "-t", topic, "-z", "snappy", "-X", "acks=all", "-l", t.in)
}

func fromKafka(ctx context.Context, b *bench, name string, k topicStore) error {
	t, err := b.newTrial(ctx, load{kafka: true, hdfs: true}, b.hdfsLines, 0)
	if err != nil {
		return err
	}
	if err := k.fill(ctx, t.log, "-z", "snappy"); err != nil {
		return err
	}
	flume := flumeWith(func(t trial) string {
		return flumeChannel(t) + flumeSinks(t) + services.Properties("", "sources=in") + services.Properties("sources.in.",
			"type=org.apache.flume.source.kafka.KafkaSource", "channels=queue", "batchSize="+flumeBatch,
			"backoffSleepIncrement=10", "maxBackoffSleep=100", "kafka.bootstrap.servers="+k.Addr, "kafka.topics="+topic,
			"kafka.consumer.group.id=flume", "kafka.consumer.auto.offset.reset=earliest", "kafka.consumer.max.poll.records="+flumeBatch,
			"kafka.consumer.max.partition.fetch.bytes=8388608", "kafka.consumer.receive.buffer.bytes=-1")
	})
	if err := b.raceOn(ctx, name, race{t.load, flume, 12, 30}, b.agentWith(k.toHDFS), t); err != nil {
		return err
	}
	t.out = localStore(t.file("out"))
	return b.addKcat(ctx, name, "kcat, to a local file with no queue", t, k, services.ConsumeArgs(topic)...)
}

// kafkaBacklog shows whether memory grows with the partitions, or with how well their records are compressed.
func kafkaBacklog(ctx context.Context, b *bench, name string, k topicStore) error {
	k.partitions = 200
	t, err := b.newTrial(ctx, load{kafka: true, hdfs: true}, b.backlogLines, 0)
	if err != nil {
		return err
	}
	for _, codec := range []string{"snappy", "zstd"} {
		if err := k.fill(ctx, t.log, "-z", codec); err != nil {
			return err
		}
		cost, err := best(ctx, name, b.agentWith(k.toHDFS), t, 1)
		if err != nil {
			return err
		}
		b.report.addMemory(name, fmt.Sprintf("reading %d %s records from %d partitions", t.log.Lines, codec, k.partitions), t.load, cost)
		b.report.addSource(name+", "+codec, t.log.Lines, cost)
	}

	if t, err = b.newTrial(ctx, load{kafka: true}, b.hdfsLines, 1); err != nil {
		return err
	}
	t.out = k
	cost, err := best(ctx, name, b.agentWith(func(t trial) string {
		return tailSource(t, accessLog) + block("sink", "kafka", "out", k.brokers(), set("topic", topic), `key = "{client_ip}"`)
	}), t, 1)
	if err != nil {
		return err
	}
	b.report.addMemory(name, fmt.Sprintf("writing %d keyed records to %d partitions", t.log.Lines, k.partitions), t.load, cost)
	b.report.addSource(name+", keyed", t.log.Lines, cost)
	return nil
}

func (s topicStore) brokers() string { return list("brokers", s.Addr) }

func (s topicStore) fromTail(t trial) string {
	return tailSource(t) + block("sink", "kafka", "out", s.brokers(), set("topic", topic))
}

// toHDFS names a new group each time, which starts at the topic's beginning.
func (s topicStore) toHDFS(t trial) string {
	return block("source", "kafka", "in", s.brokers(), list("topics", topic), set("group", rand.Text())) +
		block("sink", "hdfs", "out", set("path", t.path()))
}

// addKcat reports what the broker allows a client that does nothing else. What kcat prints is its output.
func (b *bench) addKcat(ctx context.Context, name, what string, t trial, k topicStore, args ...string) error {
	cost, err := best(ctx, name, program{name: "kcat", run: func(ctx context.Context, t trial) (services.Cost, error) {
		out := t.file("out")
		if err := emptyDir(out); err != nil {
			return services.Cost{}, err
		}
		return timeCommand(ctx, k.KcatCommand(ctx, args...), filepath.Join(out, "kcat.log"))
	}}, t, b.runs)
	if err == nil {
		b.report.speed = append(b.report.speed, fmt.Sprintf("| %s | %s | %s | | | |", name, what, speed(t.log.Lines, cost)))
	}
	return err
}
