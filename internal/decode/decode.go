// Package decode reads back any file that this agent or Flume wrote.
package decode

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"weblog-agent/internal/event"
	"weblog-agent/internal/orc"
	"weblog-agent/internal/parquet"
	"weblog-agent/internal/push"
	"weblog-agent/internal/table"
)

// maxBlock is the most that one block, line or record of a file may hold, so that a damaged length cannot take all memory.
const maxBlock = 256 << 20

var (
	errCut     = errors.New("it ends early")
	errDamaged = errors.New("it is damaged")
)

// Visit gets a file's events as they are read, and must keep nothing of the batch. Events of a
// file with columns have exactly those as their Output; the others have a body, and perhaps a time and headers.
type Visit func(b *event.Batch) error

// targets take what a file holds, in whichever form it has.
type targets struct {
	events *push.Builder
	chunks table.Visit
}

// File reads to the end, and knows the format by the content. The name tells only the codecs that have no mark.
// Events before any damage are visited.
func File(ctx context.Context, name string, r io.ReaderAt, size int64, visit Visit) error {
	stream := bufio.NewReaderSize(io.NewSectionReader(r, 0, size), int(min(max(size, 4<<10), 256<<10))) // there may be many small files
	head, err := stream.Peek(int(min(size, 4)))
	if err != nil {
		return err
	}
	checked := func(ctx context.Context, b *event.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(b)
	}
	events, chunks := push.NewBuilder(ctx, checked), chunksTo(ctx, checked)
	switch Container(name, head, r, size) {
	case "ORC":
		err = orc.Read(r, size, orcUnpacker(), chunks)
	case "Parquet":
		err = parquet.Read(r, size, chunks)
	case "Avro":
		err = readAvro(stream, targets{events, chunks})
	case "SequenceFile":
		err = readSequenceFile(stream, events)
	default:
		err = readLines(name, stream, events)
	}
	if flushErr := events.Flush(); flushErr != nil {
		return flushErr
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// Container names the format of a file that starts with head, or is empty for a file of lines.
func Container(name string, head []byte, r io.ReaderAt, size int64) string {
	switch mark := string(head[:min(len(head), 4)]); {
	case strings.HasPrefix(mark, "ORC") && (strings.HasSuffix(name, ".orc") || endsAsORC(r, size)):
		return "ORC"
	case mark == "PAR1" && !goesOnAsText(r):
		return "Parquet"
	case mark == "Obj\x01":
		return "Avro"
	case mark == "SEQ\x06":
		return "SequenceFile"
	}
	return ""
}

// endsAsORC tells such a file from a log that starts with those letters.
func endsAsORC(r io.ReaderAt, size int64) bool {
	var tail [3]byte
	_, _ = r.ReadAt(tail[:], max(size-4, 0))
	return string(tail[:]) == "ORC"
}

// goesOnAsText tells a log that starts with PAR1 from a Parquet file, in which a Thrift header follows, also if it is cut.
func goesOnAsText(r io.ReaderAt) bool {
	var next [1]byte
	_, _ = r.ReadAt(next[:], int64(len("PAR1"))) // a failure comes again with the next read
	return next[0] >= ' ' || unicode.IsSpace(rune(next[0]))
}

func chunksTo(ctx context.Context, visit func(context.Context, *event.Batch) error) table.Visit {
	var b event.Batch
	var choices []event.Choice
	return func(columns []event.Field, c *table.Chunk) error {
		b.Reset()
		b.Data, choices = append(b.Data, c.Data...), choices[:0]
		for row := range c.Len() {
			b.Add(event.Span(0, 0), int64(row))
		}
		for i, f := range columns { // under numbers, as a column can have a name that a field cannot
			stored := event.Field{Name: fmt.Sprint(i), Type: f.Type}
			copy(b.Set(stored), c.Values[i])
			choices = append(choices, event.Choice{Field: f, From: stored.Name})
		}
		b.Choose(choices)
		return visit(ctx, &b)
	}
}

func readLines(name string, packed *bufio.Reader, events *push.Builder) error {
	text, err := Text(name, packed)
	if err != nil {
		return err
	}
	defer func() { _ = text.Close() }()
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, packed.Size()), maxBlock)
	lines.Split(func(data []byte, ended bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end], nil
		} else if ended && len(data) > 0 {
			return 0, nil, errors.New("its last line has no end")
		}
		return 0, nil, nil
	})
	for lines.Scan() && events.Dropped == 0 {
		events.Event(lines.Bytes())
	}
	return lines.Err()
}

// readBlock reads so many bytes, and takes memory only as they come.
func readBlock(r io.Reader, buffer *bytes.Buffer, size int64) ([]byte, error) {
	buffer.Reset()
	if size < 0 || size > maxBlock {
		return nil, errDamaged
	}
	_, err := io.CopyN(buffer, r, size)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buffer.Bytes(), err
}

// atEnd reports a clean end of the file.
func atEnd(r *bufio.Reader) bool {
	_, err := r.Peek(1)
	return errors.Is(err, io.EOF)
}

func checkSync(r io.Reader, want [16]byte) error {
	var marker [16]byte
	if _, err := io.ReadFull(r, marker[:]); err != nil || marker == want {
		return err
	}
	return fmt.Errorf("%w: a block does not end in the file's marker", errDamaged)
}
