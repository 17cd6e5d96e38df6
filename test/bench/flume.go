package main

import (
	"context"
	"net"
	"strings"

	"weblog-agent/test/services"
)

var flume = flumeWith(func(t trial) string { return flumeSource(t) + flumeChannel(t) + flumeSinks(t) })

func flumeWith(properties func(trial) string) program {
	return program{name: "Flume", once: true, run: func(ctx context.Context, t trial) (services.Cost, error) {
		return runFlume(ctx, t, properties(t))
	}}
}

func runFlume(ctx context.Context, t trial, properties string) (services.Cost, error) {
	f, err := services.StartFlume(ctx, t.dir, properties, t.log.Lines)
	if err != nil {
		return services.Cost{}, err
	}
	defer f.Kill()
	if t.sdk == nil {
		return f.Finish(ctx)
	}
	if err := services.AwaitAvroSource(ctx, f.Process, "in"); err != nil {
		return services.Cost{}, err
	}
	began, ended, err := t.sdk.Send(ctx, t.addr, t.in)
	if err != nil {
		return services.Cost{}, err
	}
	cost, err := f.Finish(ctx)
	if t.null { // an idle sink sleeps for seconds, which no sender waits for
		cost.Wall = ended.Sub(began)
	}
	return cost, err
}

// Flume is tuned for speed: large batches, no rolling, and four HDFS sinks
// that compete for the channel, which is how it writes in parallel.
const flumeBatch = "10000"

func flumeSource(t trial) string {
	text := services.Properties("", "sources=in", "sources.in.channels=queue")
	if t.sdk != nil {
		host, port, _ := net.SplitHostPort(t.addr) // it is one of our own
		return text + services.Properties("sources.in.", "type=avro", "bind="+host, "port="+port)
	}
	text += services.Properties("sources.in.",
		"type=taildir", "batchSize="+flumeBatch,
		"filegroups=web", "filegroups.web="+t.in, "positionFile="+t.file("positions.json"),
		"backoffSleepIncrement=10", "maxBackoffSleep=100")
	if t.hourly {
		text += services.Properties("sources.in.", "interceptors=when")
		text += services.Properties("sources.in.interceptors.when.", "type=regex_extractor", `regex=\\[([^\\]]+)\\]`, "serializers=millis")
		text += services.Properties("sources.in.interceptors.when.serializers.millis.",
			"type=org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer",
			"name=timestamp", "pattern=dd/MMM/yyyy:HH:mm:ss Z")
	}
	return text
}

func flumeChannel(t trial) string {
	settings := []string{"type=file", "dataDirs=" + t.file("data"), "checkpointDir=" + t.file("checkpoint")}
	if t.memory {
		settings = []string{"type=memory", "byteCapacity=0"}
	}
	return services.Properties("", "channels=queue") +
		services.Properties("channels.queue.", append(settings, "capacity=10000000", "transactionCapacity="+flumeBatch)...)
}

func flumeSinks(t trial) string {
	if t.null {
		return services.Properties("", "sinks=out") + services.Properties("sinks.out.", "type=null", "channel=queue", "batchSize="+flumeBatch)
	}
	sinks := []string{"hdfs1", "hdfs2", "hdfs3", "hdfs4"}
	text := services.Properties("", "sinks="+strings.Join(sinks, " "))
	for _, sink := range sinks {
		text += services.Properties("sinks."+sink+".", "type=hdfs", "channel=queue")
		text += services.Properties("sinks."+sink+".hdfs.",
			"path="+t.path(), "timeZone=UTC", "fileType=DataStream", "batchSize="+flumeBatch,
			"filePrefix="+sink, "fileSuffix="+t.extension(),
			"rollInterval=0", "rollSize=0", "rollCount=0", "callTimeout=60000",
			"minBlockReplicas=1") // else it rolls whenever it finds fewer than three
	}
	return text
}
