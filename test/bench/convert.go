package main

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"weblog-agent/internal/samplelog"
	"weblog-agent/test/services"
)

// A conversion parses a log into snappy files of a columnar format, beside the engines that people do that with.
type conversion struct {
	format string
	peers  []converter
}

// A converter is timed from when its session is ready. Unlike the agent, it keeps no queue and syncs nothing.
type converter struct {
	name       string
	wall, size float64 // the agent's targets, as multiples of its speed and its files' size; 0 is none
	start      func(ctx context.Context, dir string) (*services.Shell, error)
	statements func(t trial, format string) (prepare, convert string)
}

const conversionMB = 256

// Both read the log as CSV with spaces between values, which is several times faster than a regular expression.
const (
	logValues = "ip string, ident string, usr string, day string, zone string, request string, status bigint, bytes bigint, referer string, agent string"
	logFields = `SELECT %s AS time, ip AS client_ip, usr AS user, split_part(request, ' ', 1) AS method, url,
		split_part(url, '?', 1) AS path, CASE WHEN instr(url, '?') > 0 THEN substr(url, instr(url, '?') + 1) END AS query,
		split_part(request, ' ', 3) AS protocol, status, bytes, referer, agent AS user_agent
		FROM (SELECT *, split_part(request, ' ', 2) AS url FROM log)`
)

var spark = converter{
	name: "Spark", wall: 2, size: 1.1,
	start: func(ctx context.Context, dir string) (*services.Shell, error) {
		return services.StartSpark(ctx, dir, "")
	},
	statements: func(t trial, format string) (string, string) {
		return fmt.Sprintf("CREATE TEMPORARY VIEW log (%s) USING csv OPTIONS (path 'file://%s', sep ' ', nullValue '-')", logValues, t.in),
			fmt.Sprintf("INSERT OVERWRITE DIRECTORY 'file://%s' USING %s OPTIONS (compression 'snappy') "+logFields,
				t.path(), format, `to_timestamp(day || zone, "'['dd/MMM/yyyy:HH:mm:ssZ']'")`)
	},
}

var duckDB = converter{
	name: "DuckDB", wall: 1, start: services.StartPython,
	statements: func(t trial, format string) (string, string) {
		columns := "'" + strings.NewReplacer(", ", "', '", " ", "': '").Replace(logValues) + "'"
		return fmt.Sprintf(`CREATE VIEW log AS FROM read_csv('%s', auto_detect = false, delim = ' ', quote = '"', escape = '\', nullstr = '-', columns = {%s})`, t.in, columns),
			fmt.Sprintf("COPY ("+logFields+") TO '%s' (FORMAT %s, COMPRESSION snappy, PER_THREAD_OUTPUT)", "strptime(day || zone, '[%d/%b/%Y:%H:%M:%S%z]')", t.path(), format)
	},
}

func (c converter) run(ctx context.Context, t trial, format string) (services.Cost, error) {
	shell, err := c.start(ctx, t.file("session"))
	if err != nil {
		return services.Cost{}, err
	}
	defer shell.Close()
	prepare, convert := c.statements(t, format)
	if _, err := shell.Ask(ctx, prepare); err != nil {
		return services.Cost{}, err
	}
	before, beforeErr := shell.CPU()
	start := time.Now()
	_, err = shell.Ask(ctx, convert)
	wall := time.Since(start)
	after, afterErr := shell.CPU()
	peak, peakErr := shell.PeakRSS()
	return services.Cost{Wall: wall, CPU: after - before, PeakRSS: peak}, cmp.Or(err, beforeErr, afterErr, peakErr)
}

func (c conversion) run(ctx context.Context, b *bench, name string) error {
	t, err := b.newTrial(ctx, load{}, b.lines, 1)
	if err != nil {
		return err
	}
	want := digest(t.log)
	measure := func(p program, runs int) (cost services.Cost, fileMB float64, err error) {
		p.check = func(ctx context.Context, t trial) error { return c.check(ctx, t, want) }
		if cost, err = best(ctx, name, p, t, runs); err != nil {
			return cost, 0, err
		}
		size, err := visibleBytes(t.path())
		return cost, float64(size) / 1e6, err
	}

	ours, ourMB, err := measure(b.agentOn(tailSource(t, accessLog)+block("sink", "file", "out", set("path", t.path()), set("format", c.format))), b.runs)
	if err != nil {
		return err
	}
	row := func(program string, cost services.Cost, fileMB float64, rest string) {
		b.report.conversions = append(b.report.conversions, fmt.Sprintf("| %s | %s | %s | %.1f | %s |", name, program, speed(b.lines, cost), fileMB, rest))
	}
	row(agentName, ours, ourMB, fmt.Sprintf("| under %d MB | memory %s", conversionMB, verdict(megabytes(ours) < conversionMB)))
	for _, peer := range c.peers {
		theirs, theirMB, err := measure(program{name: peer.name, run: func(ctx context.Context, t trial) (services.Cost, error) {
			return peer.run(ctx, t, c.format)
		}}, min(b.runs, 2))
		if err != nil {
			return err
		}
		wall, size := theirs.Wall.Seconds()/ours.Wall.Seconds(), ourMB/theirMB
		targets, verdicts := fmt.Sprintf("%gx wall", peer.wall), "wall "+verdict(wall >= peer.wall)
		if peer.size > 0 {
			targets, verdicts = fmt.Sprintf("%s, %gx the size", targets, peer.size), verdicts+", size "+verdict(size <= peer.size)
		}
		row(peer.name, theirs, theirMB, fmt.Sprintf("%.2fx wall, %.2fx CPU, %.2fx the size | %s | %s", wall, theirs.CPU.Seconds()/ours.CPU.Seconds(), size, targets, verdicts))
	}
	return nil
}

// digest is the number of requests, and a sum over all their fields that their order does not change.
func digest(log samplelog.Options) string {
	var sum uint64
	for n := range log.Lines {
		r := log.Request(n)
		path, query, _ := strings.Cut(r.URL, "?")
		hash := md5.Sum(fmt.Appendln(nil, r.Time.Unix(), r.ClientIP, r.User, r.Method, r.URL, path, query, r.Protocol, r.Status, r.Bytes, r.Referer, r.UserAgent))
		sum += uint64(binary.BigEndian.Uint32(hash[:]))
	}
	return fmt.Sprint(log.Lines, sum)
}

// check has pyarrow read the files.
func (c conversion) check(ctx context.Context, t trial, want string) error {
	shell, err := services.StartPython(ctx, t.file("check"))
	if err != nil {
		return err
	}
	defer shell.Close()
	if _, err := shell.Ask(ctx, fmt.Sprint("pyarrow ", c.format, " ", t.path())); err != nil {
		return err
	}
	rows, err := shell.Ask(ctx, `SELECT count(*), sum(('0x' || md5(concat_ws(' ', epoch(time)::bigint, client_ip, ifnull(user, ''), method, url, path,
		ifnull(query, ''), protocol, status, ifnull(bytes, 0), ifnull(referer, ''), ifnull(user_agent, '')) || chr(10))[:8])::bigint) FROM t`)
	if err != nil {
		return err
	}
	if got := strings.Join(rows[0], " "); got != want {
		return fmt.Errorf("its files have the rows and digest %s, want %s", got, want)
	}
	return nil
}
