package main

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"net"
	"path/filepath"
	"regexp"

	"weblog-agent/test/services"
)

//go:embed flume/*.properties
var flumeFiles embed.FS

var (
	flumeBatchSize = regexp.MustCompile(`(?im)(batchSize|max.poll.records|transactionCapacity) = \d+$`)
	flumeCapacity  = regexp.MustCompile(`(?m)\.capacity = \d+$`)
)

// imported runs the agent on Flume's own files, as they are and with small batches and channels, beside the HCL for the same work.
func imported(ctx context.Context, b *bench, name string, k topicStore) error {
	for _, c := range []struct {
		file string
		load load
	}{
		{"tail-file-hdfs", load{hdfs: true}},
		{"tail-memory-hdfs", load{hdfs: true, memory: true}},
		{"tail-time-file-hdfs", load{hdfs: true, hourly: true}},
		{"avro-file-hdfs", load{sdk: bulk, hdfs: true}},
		{"avro-memory-null", load{sdk: bulk, memory: true, null: true}},
		{"tail-file-kafka", load{kafka: true}},
		{"kafka-file-hdfs", load{kafka: true, hdfs: true}},
	} {
		if err := b.compareImported(ctx, name, c.file, c.load, k); err != nil {
			return fmt.Errorf("%s: %w", c.file, err)
		}
	}
	return nil
}

func (b *bench) compareImported(ctx context.Context, job, file string, l load, k topicStore) error {
	text, err := flumeFiles.ReadFile("flume/" + file + ".properties")
	if err != nil {
		return err
	}
	t, err := b.newTrial(ctx, l, b.hdfsLines, 1)
	if err != nil {
		return err
	}
	byHand := b.weblogAgent()
	if l.kafka && l.hdfs {
		byHand, err = b.agentWith(k.toHDFS), k.fill(ctx, t.log, "-z", "snappy")
	} else if l.kafka {
		byHand, t.out = b.agentWith(k.fromTail), k
	}
	if err != nil {
		return err
	}
	small := flumeCapacity.ReplaceAllString(flumeBatchSize.ReplaceAllString(string(text), "$1 = 10"), ".capacity = 100")
	programs := []program{byHand, b.agentOnFlumeFile(file, string(text), k), b.agentOnFlumeFile(file+" with batches of 10", small, k)}

	// They take turns, as the difference looked for is smaller than a machine's drift.
	least := make([]services.Cost, len(programs))
	for range b.runs {
		for i, p := range programs {
			cost, err := best(ctx, job, p, t, 1)
			if err != nil {
				return err
			}
			least[i] = better(least[i], cost)
		}
	}
	for i, p := range programs[1:] {
		b.report.addFootprint(job, "CPU beyond its HCL, "+p.name, percentMore(least[i+1].CPU, least[0].CPU), 10, "%")
		b.report.addFootprint(job, "wall time beyond its HCL, "+p.name, percentMore(least[i+1].Wall, least[0].Wall), 10, "%")
	}
	return nil
}

// agentOnFlumeFile gives the file its addresses and paths through the variables that it names.
func (b *bench) agentOnFlumeFile(name, properties string, k topicStore) program {
	return program{name: name, unsuffixed: true, run: func(ctx context.Context, t trial) (services.Cost, error) {
		_, port, _ := net.SplitHostPort(t.addr) // it is one of our own
		t.configName = "flume.properties"
		t.env = []string{
			"BENCH_DIR=" + t.dir, "BENCH_IN=" + filepath.Dir(t.in), "BENCH_OUT=" + t.out.root(), "BENCH_PORT=" + port, "BENCH_SINKS=k1 k2 k3 k4",
			"BENCH_KAFKA=" + k.Addr, "BENCH_TOPIC=" + topic, "BENCH_GROUP=" + rand.Text(),
		}
		return b.runConfig(ctx, t, properties)
	}}
}
