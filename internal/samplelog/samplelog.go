// Package samplelog makes up access logs in the combined format, for the
// sample, the tests and the benchmark.
//
// A line depends only on the options and its own number, and its URL carries
// that number. So a checker can tell, without keeping the input, whether each
// line arrived once and unchanged.
package samplelog

//go:generate go run ./gen ../../conf/sample/access.log

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"time"
)

// Options describe one log. Equal options give equal bytes.
type Options struct {
	Lines int
	Seed  uint64
	// Every line's time lies in [Start, Start+Span) and is written in Start's zone.
	Start time.Time
	Span  time.Duration
	// Varied gives the log the visitors of a busy public site, in place of a few thousand from the documentation's ranges.
	Varied bool
	// Story gives the log a rush hour, an outage and favourite pages, in place of even traffic.
	Story bool
	// Padding adds so many bytes of parameters to each URL.
	Padding int
	// Short leaves of each line only its number, in 20 bytes with the newline.
	Short bool
}

// Sample is the log in conf/sample/access.log.
var Sample = Options{
	Lines: 2000,
	Seed:  1,
	Start: time.Date(2026, time.March, 14, 9, 0, 0, 0, time.UTC),
	Span:  6 * time.Hour,
	Story: true,
}

// marker precedes the line's number, and occurs nowhere else in a line.
const marker = "req-"

// Write writes the whole log, lines 0 to o.Lines-1.
func Write(w io.Writer, o Options) error {
	return WriteRange(w, o, 0, o.Lines)
}

// WriteRange writes lines from to to-1, for a log that grows or is spread over files.
func WriteRange(w io.Writer, o Options, from, to int) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var line []byte
	for i := from; i < to; i++ {
		line = append(o.AppendLine(line[:0], i), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Line returns line i, without a newline.
func (o Options) Line(i int) string {
	return string(o.AppendLine(nil, i))
}

// AppendLine appends line i, without a newline.
func (o Options) AppendLine(dst []byte, i int) []byte {
	if o.Short {
		return fmt.Appendf(dst, "%s%015d", marker, i)
	}
	return o.Request(i).Append(dst)
}

// Number returns the number of a line, given any text that holds its URL: the
// line itself, say, or a JSON row made from it.
func Number(text []byte) (int, bool) {
	_, rest, _ := bytes.Cut(text, []byte(marker))
	end := 0
	for end < len(rest) && '0' <= rest[end] && rest[end] <= '9' {
		end++
	}
	n, err := strconv.Atoi(string(rest[:end]))
	return n, err == nil
}
