package format

import (
	"context"
	"encoding/binary"
	"io"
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
			dst = append(binary.AppendVarint(append(dst, valueBranch), int64(len(text))), text...)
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

// pieces is datums for the formats that are built by column.
type pieces struct {
	datums
	writer table.PieceWriter
}

func newPieces(f Format, _ *time.Location) Encoder {
	return &pieces{datums: datums{fixed: newFixed(f)}}
}

// AppendPiece implements Piecer.
func (e *pieces) AppendPiece(dst []byte, rows []int32) ([]byte, int) {
	dst, start := beginRow(dst)
	dst = e.writer.Append(dst, e.batch.Data, e.columns, rows)
	piece := dst[start+lengthSize:]
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(piece))|pieceBit)
	return dst, table.PlainSize(piece)
}

// decodeRows turns a block of datums and pieces in c.Data into columns.
func decodeRows(c *table.Chunk, fields []event.Field) error {
	for i := range c.Values {
		c.Values[i] = c.Values[i][:0]
	}
	for at, end := range rowsOf(c.Data) {
		var sound bool
		if isPiece(c.Data, at) {
			sound = c.AddPiece(at, end, fields)
		} else {
			sound = addDatum(c, at, end, fields)
		}
		if !sound {
			return errSpool
		}
	}
	return nil
}

func addDatum(c *table.Chunk, at, end int, fields []event.Field) (sound bool) {
	row := c.Data[:end]
	for i := range fields {
		v := event.Null
		if at++; at > end {
			return false
		} else if row[at-1] != nullBranch {
			if v, at = decodeValue(row, at, fields[i].Type); at < 0 {
				return false
			}
		}
		c.Values[i] = append(c.Values[i], v)
	}
	return true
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
	fields := s.fields()
	err := eachBlock(ctx, &blocks{Spool: rows, rows: true}, func(block []byte, d *decoded) {
		if d.Data = block; d.Values == nil {
			d.Values = make([][]event.Value, len(s.Columns))
		}
		d.err = decodeRows(&d.Chunk, fields)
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
