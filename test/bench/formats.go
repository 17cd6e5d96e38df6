package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"weblog-agent/test/services"
)

type encoding struct{ format, codec string }

// everyFormat times each format with each of its codecs into a local folder, and the usual ones into the other stores.
func everyFormat(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{}, b.sourceLines, 1)
	if err != nil {
		return err
	}
	encodings := []encoding{{"text", "lz4"}, {"text", "deflate"}, {"text", "bzip2"}}
	for _, format := range []string{"text", "json", "csv", "tsv", "avro", "avro_event", "parquet", "orc", "sequencefile"} {
		for _, codec := range []string{"none", "snappy", "zstd", "gzip"} {
			encodings = append(encodings, encoding{format, codec})
		}
	}
	if err := b.timeEncodings(ctx, name, t, "file", "", encodings); err != nil {
		return err
	}
	usual := []encoding{{"text", "none"}, {"json", "gzip"}, {"parquet", "snappy"}, {"orc", "snappy"}}
	cluster, err := b.hdfs(ctx)
	if err != nil {
		return err
	}
	t.out = hdfsStore{cluster}
	if err := b.timeEncodings(ctx, name, t, "hdfs", "", usual); err != nil {
		return err
	}
	server, err := services.StartS3(ctx, filepath.Join(b.dir, "s3-formats"))
	if err != nil {
		return err
	}
	defer server.Close()
	t.out = s3Store{server}
	return b.timeEncodings(ctx, name, t, "s3", server.Settings(server.Addr), usual)
}

func (b *bench) timeEncodings(ctx context.Context, job string, t trial, sink, settings string, encodings []encoding) error {
	for _, e := range encodings {
		label := fmt.Sprintf("%s, %s, %s", sink, e.format, e.codec)
		p := b.agentOn(tailSource(t, accessLog) + block("sink", sink, "out", set("path", t.path()), set("format", e.format), set("compression", e.codec), settings))
		var verifying time.Duration
		p.name, p.check = label, func(ctx context.Context, t trial) error {
			began := time.Now()
			err := b.verify(ctx, t)
			verifying = time.Since(began)
			return err
		}
		cost, err := best(ctx, job, p, t, min(b.runs, 2))
		if err != nil {
			return err
		}
		b.report.formats = append(b.report.formats,
			fmt.Sprintf("| %s | %s | %.0f |", label, speed(t.log.Lines, cost), float64(t.log.Lines)/1000/verifying.Seconds()))
	}
	return nil
}
