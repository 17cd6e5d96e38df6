package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each event carries one line of the log, so that the sources can be compared.
var (
	stdinInlet = inlet{piped: true, source: func(trial) string { return block("source", "stdin", "web") }}
	execInlet  = inlet{source: func(t trial) string {
		return block("source", "exec", "web", list("command", "cat", t.in))
	}}
	multilineInlet = inlet{encode: encodeLog4jText, source: func(t trial) string {
		// The default wait for the end of the last event is longer than the whole run.
		return tailSource(t, "multiline {", `start = "^\\d{4}-\\d\\d-\\d\\d "`, `flush_after = "10ms"`, "}")
	}}
	log4jJSONInlet = inlet{source: listens("log4j"), encode: encodeLog4jJSON, send: stream}
	log4jTextInlet = inlet{source: listens("log4j", set("pattern", log4jPattern)), encode: encodeLog4jText, send: stream}
	syslogInlet    = inlet{source: listens("syslog"), encode: encodeSyslog, send: stream}
	netcatInlet    = inlet{source: listens("netcat"), send: stream}
	httpInlet      = inlet{source: listens("http"), encode: encodeFlumeJSON, send: post}
)

func listens(kind string, settings ...string) func(trial) string {
	return func(t trial) string { return listener(t, kind, settings...) }
}

// The log is ASCII, so in these encoders %q gives JSON.

const log4jPattern = "%d [%t] %-5p %c - %m%n"

func encodeLog4jLine(w io.Writer, t trial, n int) {
	r := t.log.Request(n)
	_, _ = fmt.Fprintf(w, "%s [worker-%d] INFO  store.web.Requests - %s\n", r.Time.Format("2006-01-02 15:04:05,000"), n%8, r.Append(nil))
}

// encodeLog4jText gives one event in 50 a stack trace.
func encodeLog4jText(w io.Writer, t trial, n int) {
	encodeLog4jLine(w, t, n)
	if n%50 == 0 {
		_, _ = io.WriteString(w, "java.io.IOException: Broken pipe\n"+strings.Repeat("\tat store.web.Filter.apply(Filter.java:120)\n", 20))
	}
}

// encodeLog4jJSON writes as JsonLayout does with compact, eventEol and properties.
func encodeLog4jJSON(w io.Writer, t trial, n int) {
	r := t.log.Request(n)
	_, _ = fmt.Fprintf(w, `{"instant":{"epochSecond":%d,"nanoOfSecond":0},"thread":"worker-%d","level":"INFO","loggerName":"store.web.Requests",`+
		`"message":%q,"endOfBatch":false,"loggerFqcn":"org.apache.logging.log4j.spi.AbstractLogger","contextMap":{"customer":"%d"},"threadId":1,"threadPriority":5}`+"\r\n",
		r.Time.Unix(), n%8, r.Append(nil), n%1000)
}

func encodeSyslog(w io.Writer, t trial, n int) {
	r := t.log.Request(n)
	_, _ = fmt.Fprintf(w, "<190>%s web1 nginx: %s\n", r.Time.Format(time.Stamp), r.Append(nil))
}

// encodeFlumeJSON makes each line of the input an array of 1,000 events.
func encodeFlumeJSON(w io.Writer, t trial, n int) {
	before, after := ",", ""
	if n%1000 == 0 {
		before = "["
	}
	if n%1000 == 999 || n == t.log.Lines-1 {
		after = "]\n"
	}
	_, _ = fmt.Fprintf(w, `%s{"headers":{"host":"web1"},"body":%q}%s`, before, t.log.Line(n), after)
}

// stream sends everything on one connection. The agent hangs up once it has read it all.
func stream(ctx context.Context, addr string, in *os.File) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	var sender errgroup.Group
	sender.Go(func() error {
		_, err := io.Copy(conn, in)
		return errors.Join(err, conn.(*net.TCPConn).CloseWrite())
	})
	_, err = io.Copy(io.Discard, conn)
	return errors.Join(err, sender.Wait(), conn.Close())
}

// post sends each line as a request, two at a time.
func post(ctx context.Context, addr string, in *os.File) error {
	defer http.DefaultClient.CloseIdleConnections()
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(2)
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 16<<20)
	for ctx.Err() == nil && lines.Scan() {
		body := bytes.Clone(lines.Bytes())
		senders.Go(func() error {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr, bytes.NewReader(body))
			if err != nil {
				return err
			}
			request.Header.Set("Content-Type", "application/json")
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			if response.StatusCode != http.StatusOK {
				err = fmt.Errorf("the agent answered %s", response.Status)
			}
			return errors.Join(err, response.Body.Close())
		})
	}
	return errors.Join(senders.Wait(), lines.Err())
}
