package decode_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2/ocf"

	"weblog-agent/internal/decode"
	"weblog-agent/internal/event"
	"weblog-agent/internal/format"
)

var schema = event.Schema{{Name: "s"}, {Name: "n", Type: event.Int}, {Name: "f", Type: event.Float}, {Name: "b", Type: event.Bool}}

// events has nulls, extremes, repeats and text that does not compress.
func events(n, longest int) *event.Batch {
	b, random := &event.Batch{}, rand.New(rand.NewPCG(1, 2))
	for i := range n {
		b.Add(event.Store(b, fmt.Sprint("line ", i, strings.Repeat("é", i%7))), 0)
	}
	if n > 1 {
		b.Bodies[1] = event.Store(b, strings.Repeat("x", longest))
	}
	fill := func(f event.Field, value func() event.Value) {
		values := b.Set(f)
		for i := range values {
			if values[i] = value(); f.Type != event.Time && random.IntN(5) == 0 {
				values[i] = event.Null
			}
		}
	}
	fill(event.Field{Name: event.TimeField, Type: event.Time}, func() event.Value { return event.Value(random.Int64N(4e12) * 1000) })
	fill(schema[0], func() event.Value { return event.Store(b, fmt.Sprintf("%x", random.Uint64())[:random.IntN(12)]) })
	fill(schema[1], func() event.Value { return []event.Value{0, -1, 404, math.MaxInt64, math.MinInt64 + 1}[random.IntN(5)] })
	fill(schema[2], func() event.Value { return event.FromFloat(random.NormFloat64()) })
	fill(schema[3], func() event.Value { return event.FromBool(random.IntN(2) == 0) })
	return b
}

func write(t testing.TB, s format.Shape, b *event.Batch) (name string, file []byte) {
	t.Helper()
	f, err := format.For(s, schema.Output())
	if err != nil {
		t.Fatal(err)
	}
	spool := rows(f.NewEncoder(time.UTC), b)
	var out bytes.Buffer
	if err := f.Finish(t.Context(), &out, format.Spool{ReaderAt: bytes.NewReader(spool), Size: int64(len(spool))}); err != nil {
		t.Fatal(err)
	}
	if most := f.MaxSize(int64(len(spool)), int64(b.Len())); int64(out.Len()) > most {
		t.Errorf("%d bytes are over the bound of %d", out.Len(), most)
	}
	return "events" + f.Extension(), out.Bytes()
}

func rows(e format.Encoder, b *event.Batch) (all []byte) {
	e.Bind(b)
	for row := range b.Len() {
		all = e.AppendRow(all, row)
	}
	return all
}

// lines writes some of a batch's columns, one event a line.
func lines(b *event.Batch, names ...string) (all []string) {
	output := b.Output()
	if i := slices.IndexFunc(output, func(c event.Column) bool { return c.Name == event.BodyField }); i >= 0 { // ORC has it earlier
		output = slices.Concat(output[:i], output[i+1:], output[i:i+1])
	}
	for row := range b.Len() {
		var line []byte
		for _, c := range output {
			if (names == nil || slices.Contains(names, c.Name)) && c.At(row) != event.Null {
				line = append(b.AppendText(append(line, c.Name+"="...), c.Type, c.At(row)), ' ')
			}
		}
		all = append(all, string(line))
	}
	return all
}

func read(t testing.TB, name string, file []byte, columns ...string) (all []string, err error) {
	err = decode.File(t.Context(), name, bytes.NewReader(file), int64(len(file)), func(b *event.Batch) error {
		all = append(all, lines(b, columns...)...)
		return nil
	})
	return all, err
}

// kept lists what each format keeps of an event. Nil is everything.
var kept = map[string][]string{"text": {"body"}, "sequencefile": {"time", "body"}, "avro_event": {"time", "body"}, "avro": nil, "parquet": nil, "orc": nil}

var codecs = []string{"none", "snappy", "gzip", "zstd"}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for name, columns := range kept {
		for i, codec := range codecs {
			t.Run(name+" "+codec, func(t *testing.T) {
				t.Parallel()
				for _, n := range []int{1, 12_000} {
					fileName, file := write(t, format.Shape{Format: name, Codec: codec, TextValue: name == "sequencefile" && i%2 == 0}, events(n, 700<<10))
					got, err := read(t, fileName, file, columns...)
					if want := lines(events(n, 700<<10), columns...); err != nil || !slices.Equal(got, want) {
						t.Fatalf("%d of %d events, %v; the first:\n got %q\nwant %q", len(got), n, err, got[:min(len(got), 1)], want[0])
					}
				}
			})
		}
	}
}

func TestHadoopsOtherCodecs(t *testing.T) {
	for name, codecs := range map[string][]string{"text": {"deflate", "lz4", "bzip2"}, "sequencefile": {"deflate", "lz4", "bzip2"}, "avro_event": {"deflate", "bzip2"}} {
		for _, codec := range codecs {
			t.Run(name+" "+codec, func(t *testing.T) {
				t.Parallel()
				fileName, file := write(t, format.Shape{Format: name, Codec: codec}, events(500, 520<<10))
				if got, err := read(t, fileName, file, kept[name]...); err != nil || !slices.Equal(got, lines(events(500, 520<<10), kept[name]...)) {
					t.Fatalf("%d of 500 events, %v", len(got), err)
				}
			})
		}
	}
}

func TestACutFileIsAnError(t *testing.T) {
	for name := range kept {
		for _, codec := range codecs {
			fileName, file := write(t, format.Shape{Format: name, Codec: codec}, events(200, 10))
			for _, size := range []int{3, len(file) - 9, len(file) - 1} {
				if got, err := read(t, fileName, file[:size]); err == nil && file[size-1] != '\n' {
					t.Errorf("%s, %s, cut to %d of %d bytes, gave %d events and no error", name, codec, size, len(file), len(got))
				}
			}
		}
	}
}

func TestALogMayStartWithAFormatsLetters(t *testing.T) {
	for _, line := range []string{"PAR1-web3 GET /", "PAR1\tGET /", "PAR1", "ORCHID GET /"} {
		if got, err := read(t, "access.log", []byte(line+"\n"), "body"); err != nil || !slices.Equal(got, []string{"body=" + line + " "}) {
			t.Errorf("%q: got %q, %v", line, got, err)
		}
	}
}

func TestFlumesFiles(t *testing.T) {
	const dir = "../../../shared/data/wire/"
	text, err := os.ReadFile(dir + "lines.txt")
	if err != nil {
		t.Skip(err)
	}
	var want []string
	for line := range strings.Lines(string(text)) {
		want = append(want, "body="+strings.TrimSuffix(line, "\n")+" ")
	}
	for _, name := range []string{"hdfs-avro_event.avro", "hdfs-block-snappy.seq", "hdfs-default.seq", "hdfs-text.snappy"} {
		file, _ := os.ReadFile(dir + name)
		if got, err := read(t, strings.TrimSuffix(name, ".seq"), file, "body"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAvroOfAnApplicationsOwnSchema(t *testing.T) {
	type point struct {
		X    float32 `avro:"x"`
		Next *point  `avro:"next"`
	}
	type record struct {
		At   time.Time        `avro:"at"`
		Kind string           `avro:"kind"`
		Tags map[string][]int `avro:"tags"`
		Path point            `avro:"path"`
	}
	var file bytes.Buffer
	e, err := ocf.NewEncoder(`{"type":"record","name":"R","fields":[
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"kind","type":{"type":"enum","name":"K","symbols":["A","B"]}},
		{"name":"tags","type":{"type":"map","values":{"type":"array","items":"int"}}},
		{"name":"path","type":{"type":"record","name":"P","fields":[{"name":"x","type":"float"},{"name":"next","type":["null","P"]}]}}]}`,
		&file, ocf.WithCodec(ocf.Deflate))
	if err == nil {
		err = errors.Join(e.Encode(record{time.UnixMilli(1500), "B", map[string][]int{"t": {1, 2}}, point{0.5, &point{X: 2}}}), e.Close())
	}
	got, readErr := read(t, "x", file.Bytes())
	if want := `at=1970-01-01T00:00:01.5Z kind=B tags={"t":[1,2]} path={"x":0.5,"next":{"x":2,"next":null}} `; err != nil || readErr != nil || !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, %v, %v", got, err, readErr)
	}
}

func FuzzFile(f *testing.F) {
	for name := range kept {
		for _, codec := range codecs {
			fileName, file := write(f, format.Shape{Format: name, Codec: codec}, events(3, 10))
			f.Add(fileName, file)
		}
	}
	f.Fuzz(func(t *testing.T, name string, file []byte) {
		if got, err := read(t, name, file); err == nil && len(file) == 0 && len(got) > 0 {
			t.Errorf("an empty file has the events %q", got)
		}
	})
}

func TestLongRowsAreReadAFewAtATime(t *testing.T) {
	for name := range kept {
		b := &event.Batch{}
		for body := event.Store(b, strings.Repeat("x", 128<<10)); b.Len() < 64; {
			b.Add(body, 0)
		}
		fileName, file := write(t, format.Shape{Format: name}, b)
		rows, most := 0, 0
		err := decode.File(t.Context(), fileName, bytes.NewReader(file), int64(len(file)), func(b *event.Batch) error {
			rows, most = rows+b.Len(), max(most, len(b.Data))
			return nil
		})
		if err != nil || rows != 64 || most > 4<<20 {
			t.Errorf("%s: %d rows, %d bytes at once, %v", name, rows, most, err)
		}
	}
}
