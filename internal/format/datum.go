package format

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"time"

	"weblog-agent/internal/event"
	"weblog-agent/internal/orc"
	"weblog-agent/internal/parquet"
	"weblog-agent/internal/table"
)

// datums spools each row of a typed format as an Avro record whose fields are unions of null and their type.
type datums struct {
	fixed
	millis bool // times are not in microseconds
}

func newDatums(f Format, _ *time.Location) Encoder { return &datums{newFixed(f), f.Format == "avro"} }

const nullBranch, valueBranch = 0, 2 // as Avro writes 0 and 1

func (e *datums) AppendRow(dst []byte, row int) []byte {
	dst, start := beginRow(dst)
	for i := range e.columns {
		c := &e.columns[i]
		switch v := c.At(row); {
		case v == event.Null:
			dst = append(dst, nullBranch)
		case c.Type == event.String:
			text := e.batch.Text(v)
			if len(text) <= short {
				dst = appendShort(append(dst, valueBranch, byte(2*len(text))), text)
			} else {
				dst = append(binary.AppendVarint(append(dst, valueBranch), int64(len(text))), text...)
			}
		case c.Type == event.Float:
			dst = binary.LittleEndian.AppendUint64(append(dst, valueBranch), uint64(v))
		case c.Type == event.Bool:
			dst = append(dst, valueBranch, byte(v))
		case c.Type == event.Time && e.millis:
			dst = binary.AppendVarint(append(dst, valueBranch), v.Time().UnixMilli())
		default:
			dst = binary.AppendVarint(append(dst, valueBranch), int64(v))
		}
	}
	return endRow(dst, start)
}

// unread is the rest of a row.
type unread struct{ at, end int }

// decodeRows turns a block of datums in c.Data into columns.
func decodeRows(c *table.Chunk, columns []Column) error {
	for i := range c.Values {
		c.Values[i] = c.Values[i][:0]
	}
	// A row is a chain of lengths. Taking a column from many rows at once lets the processor follow them together.
	rows := make([]unread, 0, 64)
	decode := func() error {
		for i, column := range columns {
			had := len(c.Values[i])
			c.Values[i] = slices.Grow(c.Values[i], len(rows))[:had+len(rows)]
			if err := decodeColumn(c.Values[i][had:], c.Data, rows, column.Type); err != nil {
				return err
			}
		}
		rows = rows[:0]
		return nil
	}
	for at, end := range rowsOf(c.Data) {
		if rows = append(rows, unread{at, end}); len(rows) == cap(rows) {
			if err := decode(); err != nil {
				return err
			}
		}
	}
	return decode()
}

// decodeColumn takes the next value of each row.
func decodeColumn(values []event.Value, data []byte, rows []unread, t event.Type) error {
	values = values[:len(rows)]
	for i, row := range rows {
		at := row.at + 1
		switch {
		case at > row.end:
			return errSpool
		case data[row.at] == nullBranch:
			values[i] = event.Null
		case t == event.String && at+2 <= row.end && data[at]&data[at+1] < 0x80 && data[at]&1 == 0: // nearly all: a length in one or two bytes
			first := int(data[at])
			more := first >> 7
			start := at + 1 + more
			at = start + (first&0x7f|int(data[at+1])<<7&-more)>>1
			values[i] = event.Span(start, at)
		default:
			values[i], at = decodeValue(data[:row.end], at, t)
		}
		if at < 0 || at > row.end {
			return errSpool
		}
		rows[i].at = at
	}
	return nil
}

// decodeValue gives a negative end for a value that the row does not hold.
func decodeValue(row []byte, at int, t event.Type) (v event.Value, end int) {
	switch {
	case t == event.Float && at+8 <= len(row):
		return event.Value(binary.LittleEndian.Uint64(row[at:])), at + 8
	case t == event.Bool && at < len(row):
		return event.Value(row[at]), at + 1
	}
	n, size := binary.Varint(row[at:])
	switch at += size; {
	case size <= 0 || t == event.Float:
	case t != event.String:
		return event.Value(n), at
	case n >= 0 && n <= int64(len(row)-at):
		return event.Span(at, at+int(n)), at + int(n)
	}
	return event.Null, -1
}

// writeTable passes the spooled rows to a columnar writer, and closes it.
func writeTable(ctx context.Context, s Shape, w table.Writer, rows Spool) error {
	type decoded struct {
		table.Chunk
		err error
	}
	err := eachBlock(ctx, &blocks{Spool: rows, rows: true}, func(block []byte, d *decoded) {
		if d.Data = block; d.Values == nil {
			d.Values = make([][]event.Value, len(s.Columns))
		}
		d.err = decodeRows(&d.Chunk, s.Columns)
	}, func(d *decoded) error {
		if d.err != nil {
			return d.err
		}
		return w.Write(&d.Chunk)
	})
	if err != nil {
		return err
	}
	return w.Close()
}

func finishParquet(ctx context.Context, s Shape, dst io.Writer, rows Spool) error {
	pack := map[string]table.Pack{"none": codecs["none"].pack, "snappy": appendSnappy, "gzip": codecs["gzip"].pack, "zstd": appendZstd}[s.Codec]
	return writeTable(ctx, s, parquet.NewWriter(dst, s.fields(), s.Codec, pack), rows)
}

func finishORC(ctx context.Context, s Shape, dst io.Writer, rows Spool) error {
	pack := map[string]table.Pack{"snappy": appendSnappy, "gzip": appendDeflate, "zstd": appendZstd}[s.Codec]
	return writeTable(ctx, s, orc.NewWriter(dst, s.fields(), s.Codec, pack), rows)
}
