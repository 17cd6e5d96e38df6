// Package format writes events as the rows of a file, and finishes files from their rows.
package format

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"weblog-agent/internal/event"
	"weblog-agent/internal/setting"
)

// Encoder writes the rows of one batch after another.
type Encoder interface {
	Bind(b *event.Batch)
	// AppendRow appends one event: a line with its newline, or a row for Finish.
	AppendRow(dst []byte, row int) []byte
}

// Varied is an Encoder whose rows share a file only if they have the same schema.
type Varied interface {
	SchemaOf(row int) string
}

// Piecer is an Encoder that can write many rows faster and smaller as one piece, which cannot be split between files.
type Piecer interface {
	// AppendPiece takes up to event.MaxEvents rows, and also gives about what they would take one by one.
	AppendPiece(dst []byte, rows []int32) (piece []byte, plainSize int)
}

// Shape is all that decides how a file is made from its rows. It is stored with each open file.
type Shape struct {
	Format    string   `json:"format,omitempty"`
	Codec     string   `json:"codec"`
	Columns   []Column `json:"columns,omitempty"` // of a format that has fixed ones
	Header    bool     `json:"header,omitempty"`
	TextValue bool     `json:"text_value,omitempty"`
	// ForTable writes text and json as Hive must have them: line breaks escaped, and times in UTC.
	ForTable bool `json:"for_table,omitempty"`
}

// Spool is a file's rows.
type Spool struct {
	io.ReaderAt
	Size   int64
	Schema string // of the rows of a Varied encoder
}

type kind struct {
	extension string
	codec     string // the default
	fixed     bool   // every file has the same columns
	encoder   func(f Format, zone *time.Location) Encoder
	// finish is nil for lines, which are only compressed. The others' rows each start with their length.
	finish func(ctx context.Context, s Shape, dst io.Writer, rows Spool) error
	codecs []string // nil for all
}

var (
	avroCodecNames  = slices.Sorted(maps.Keys(avroCodecs))
	tableCodecNames = []string{"gzip", "none", "snappy", "zstd"}
)

var kinds = map[string]kind{
	"text":            {".log", "none", false, newText, nil, nil},
	"raw":             {".log", "none", false, newRaw, nil, nil},
	"header_and_text": {".log", "none", false, newHeadedText, nil, nil},
	"json":            {".json", "none", false, newJSON, nil, nil},
	"csv":             {".csv", "none", true, newDelimited, nil, nil},
	"tsv":             {".tsv", "none", true, newDelimited, nil, nil},
	"avro":            {".avro", "snappy", true, newDatums, finishAvro, avroCodecNames},
	"avro_event":      {".avro", "snappy", false, newFlumeEvents, finishAvro, avroCodecNames},
	Encoded:           {".avro", "snappy", false, newEncoded, finishAvro, avroCodecNames},
	"parquet":         {".parquet", "snappy", true, newPieces, finishParquet, tableCodecNames},
	"orc":             {".orc", "snappy", true, newPieces, finishORC, tableCodecNames},
	"sequencefile":    {".seq", "none", false, newKeyedValues, finishSequenceFile, nil},
}

// Format is a shape, and where its columns come from.
type Format struct {
	Shape
	Schema   string // of encoded events that name none
	choices  []event.Choice
	others   bool // there is a column OtherFields
	othersAt int
}

// For completes a shape with its default codec and its columns, and refuses those that it cannot write.
func For(s Shape, output event.Output) (Format, error) {
	if output.Groups != nil && s.Format == "text" { // a row of counts has no body
		s.Format = "json"
	}
	k := kinds[s.Format]
	f := Format{Shape: s}
	f.Codec = cmp.Or(s.Codec, k.codec)
	var errs []error
	if (s.Format == "text" || s.Format == "raw" || s.Format == "sequencefile") && output.Chosen && len(output.Columns) > 1 {
		if output.Groups != nil {
			errs = append(errs, setting.Errorf("format", `%s writes only one column, and a row of counts has %d. Choose another, such as "json"`, s.Format, len(output.Columns)))
		} else {
			errs = append(errs, setting.Errorf("columns", `names %d columns, and the format %s writes only one. Add format = "json"`, len(output.Columns), s.Format))
		}
	}
	if s.Format == Encoded && output.Chosen {
		errs = append(errs, setting.Errorf("format", "%s writes whole bodies, and so takes neither columns nor group_by", s.Format))
	}
	if s.Header && s.Format != "csv" && s.Format != "tsv" {
		errs = append(errs, setting.Errorf("header", "is for the formats csv and tsv"))
	}
	if s.TextValue && s.Format != "sequencefile" {
		errs = append(errs, setting.Errorf("value_class", "is for the format sequencefile"))
	}
	if k.codecs != nil && !slices.Contains(k.codecs, f.Codec) {
		errs = append(errs, setting.Errorf("compression", "the format %s has no %s. Choose from: %s", s.Format, f.Codec, strings.Join(k.codecs, ", ")))
	}
	if k.fixed {
		errs = append(errs, f.fix(output))
	}
	return f, errors.Join(errs...)
}

// NewEncoder writes JSON's times in a zone.
func (f Format) NewEncoder(zone *time.Location) Encoder { return kinds[f.Format].encoder(f, zone) }

// Extension ends a file's name.
func (s Shape) Extension() string { return kinds[s.Format].extension + s.CodecExtension() }

// CodecExtension is how Hadoop's readers know the compression, or empty where the file itself says it.
func (s Shape) CodecExtension() string {
	if kinds[s.Format].finish != nil {
		return ""
	}
	return codecs[s.Codec].extension
}

// Verbatim reports that the rows are the file.
func (s Shape) Verbatim() bool {
	return kinds[s.Format].finish == nil && s.Codec == "none" && !s.Header
}

// MaxSize bounds a file's size.
func (s Shape) MaxSize(spool, events int64) int64 {
	incompressible, fullWidthNumbers := spool+spool/5, (events+1024)*int64(len(s.Columns)+1)*12
	return incompressible + fullWidthNumbers
}

// Finish writes the file that holds some rows.
func (s Shape) Finish(ctx context.Context, dst io.Writer, rows Spool) error {
	if finish := kinds[s.Format].finish; finish != nil {
		return finish(ctx, s, dst, rows)
	}
	codec := codecs[s.Codec]
	if s.Header {
		if _, err := dst.Write(codec.pack(nil, s.headerLine())); err != nil {
			return err
		}
	}
	return codec.compress(ctx, dst, rows)
}
