package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"weblog-agent/internal/event"
	"weblog-agent/internal/table"
)

const (
	pageRows = 20_000
	pageSize = 512 << 10
	// Once a dictionary is larger, the rest of the row group does without.
	maxDictionary = 1 << 20
)

// column is one column of the row group that is being written. Its pages are of version 1, which every reader knows.
type column struct {
	kind       event.Type
	pack       table.Pack
	bounds     table.Bounds
	nulls      int64
	dictionary *table.Dictionary
	direct     bool // values no longer go by the dictionary

	// Of the open page.
	levels  []byte // 0 for null
	entries []int32
	values  []byte
	count   int // of values

	dictionaryPage        []byte
	pages                 [][]byte
	plainSize, packedSize int64
	page, scratch         []byte
	present               []event.Value // of one chunk
}

func newColumn(kind event.Type, pack table.Pack) *column {
	return &column{kind: kind, pack: pack, dictionary: table.NewDictionary(kind), direct: kind == event.Bool}
}

func (c *column) add(chunk *table.Chunk, values []event.Value) error {
	values = c.addLevels(values)
	if c.direct {
		c.addPlain(chunk, values)
	} else {
		c.entries = c.dictionary.Add(c.entries, chunk, values, &c.bounds)
	}
	c.count += len(values)
	full := !c.direct && c.dictionary.Size()+4*c.dictionary.Len() > maxDictionary
	if !full && len(c.levels) < pageRows && len(c.values) < pageSize {
		return nil
	}
	err := c.endPage()
	c.direct = c.direct || full
	return err
}

// addLevels notes which values are null, and gives the others.
func (c *column) addLevels(values []event.Value) []event.Value {
	c.levels = slices.Grow(c.levels, len(values))[:len(c.levels)+len(values)]
	c.present = slices.Grow(c.present[:0], len(values))[:len(values)]
	levels, present, n := c.levels[len(c.levels)-len(values):], c.present, 0
	for i, v := range values {
		var level byte
		if v != event.Null {
			level = 1
		}
		levels[i], present[n] = level, v // nulls come at random, so there is no branch to guess
		n += int(level)
	}
	return present[:n]
}

func (c *column) addPlain(chunk *table.Chunk, values []event.Value) {
	for i, v := range values {
		if c.kind == event.String {
			c.values = appendString(c.values, chunk.Text(v))
			c.bounds.AddString(chunk.Text(v))
			continue
		}
		c.bounds.AddNumber(c.kind, v)
		switch bit := (c.count + i) % 8; {
		case c.kind != event.Bool:
			c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v))
		case bit == 0:
			c.values = append(c.values, byte(v))
		default:
			c.values[len(c.values)-1] |= byte(v) << bit
		}
	}
}

func appendString(dst, text []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
}

// endPage writes: | length of the levels u32 | levels | values, or their entries |
func (c *column) endPage() (err error) {
	nulls := int64(len(c.levels) - c.count)
	header := format.DataPageHeader{
		NumValues: int32(len(c.levels)), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: nulls},
	}
	if len(c.entries) > 0 {
		header.Encoding = format.RLEDictionary
		if c.values, err = new(rle.DictionaryEncoding).EncodeInt32(c.values, c.entries); err != nil {
			return err
		}
	}
	if c.scratch, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(c.scratch, c.levels); err != nil {
		return err
	}
	c.page = append(append(binary.LittleEndian.AppendUint32(c.page[:0], uint32(len(c.scratch))), c.scratch...), c.values...)
	page, err := c.seal(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)})
	c.pages, c.nulls = append(c.pages, page), c.nulls+nulls
	c.levels, c.entries, c.values, c.count = c.levels[:0], c.entries[:0], c.values[:0], 0
	return err
}

// seal compresses page, and puts a header before it.
func (c *column) seal(header format.PageHeader) ([]byte, error) {
	c.scratch = c.pack(c.scratch[:0], c.page)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(c.page)), int32(len(c.scratch)), int32(crc32.ChecksumIEEE(c.scratch))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	c.plainSize, c.packedSize = c.plainSize+int64(len(head)+len(c.page)), c.packedSize+int64(len(head)+len(c.scratch))
	return slices.Concat(head, c.scratch), err
}

func (c *column) memory() int { return int(c.packedSize) + c.dictionary.Size() }

func (c *column) finish() (err error) {
	if len(c.levels) > 0 {
		err = c.endPage()
	}
	if err != nil || c.dictionary.Len() == 0 {
		return err
	}
	c.page = c.page[:0]
	for entry := range int32(c.dictionary.Len()) {
		if value := c.dictionary.Entry(entry); c.kind == event.String {
			c.page = appendString(c.page, value)
		} else {
			c.page = append(c.page, value...)
		}
	}
	header := format.DictionaryPageHeader{NumValues: int32(c.dictionary.Len()), Encoding: format.Plain}
	c.dictionaryPage, err = c.seal(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
	return err
}

// encodings always names Plain, so that no reader takes the dictionary for all the values.
func (c *column) encodings() []format.Encoding {
	if c.dictionaryPage == nil {
		return []format.Encoding{format.Plain, format.RLE}
	}
	return []format.Encoding{format.Plain, format.RLE, format.RLEDictionary}
}

func (c *column) statistics() format.Statistics {
	s := format.Statistics{NullCount: c.nulls}
	switch {
	case !c.bounds.Known:
	case c.kind == event.String:
		s.MinValue, s.MaxValue = c.bounds.Strings()
	case c.kind == event.Bool:
		s.MinValue, s.MaxValue = []byte{byte(c.bounds.Least)}, []byte{byte(c.bounds.Most)}
	default:
		s.MinValue, s.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(c.bounds.Least)), binary.LittleEndian.AppendUint64(nil, uint64(c.bounds.Most))
	}
	return s
}
