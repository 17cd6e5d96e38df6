package format

import (
	"encoding/base64"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"weblog-agent/internal/event"
)

// jsonEncoder writes an object a line.
type jsonEncoder struct {
	zone   *time.Location
	counts bool // the values that are not UTF-8

	batch  *event.Batch
	fields []jsonField

	// Text of the last minute written, around the seconds.
	minute       event.Value
	date, offset []byte
}

func newJSON(f Format, zone *time.Location) Encoder {
	if f.ForTable {
		zone = time.UTC
	}
	return &jsonEncoder{zone: zone, counts: true}
}

type jsonField struct {
	event.Column
	key  []byte // with its colon, after a brace or a comma
	body bool
}

// NewJSON writes events for people to read, and counts nothing.
func NewJSON(zone *time.Location) Encoder { return &jsonEncoder{zone: zone} }

func (e *jsonEncoder) Bind(b *event.Batch) {
	e.batch, e.fields = b, e.fields[:0]
	before := byte('{') // the first column is never sparse
	for _, c := range b.Output() {
		if c.Sparse && c.Empty() {
			continue
		}
		e.fields = slices.Grow(e.fields, 1)[:len(e.fields)+1]
		f := &e.fields[len(e.fields)-1]
		f.Column, f.body = c, c.Name == event.BodyField
		f.key = append(AppendJSONString(append(slices.Grow(f.key[:0], short), before), []byte(c.Name)), ':')
		before = ','
	}
}

func (e *jsonEncoder) AppendRow(dst []byte, row int) []byte {
	b := e.batch
	for i := range e.fields {
		f := &e.fields[i]
		v := f.At(row)
		if v == event.Null && f.Sparse {
			continue
		}
		dst = appendShort(dst, f.key)
		if v == event.Null || f.Type != event.String {
			dst = e.appendValue(dst, b, f.Type, v)
			continue
		}
		text, at := b.Text(v), len(dst)
		if dst = AppendJSONString(dst, text); len(dst)-at == len(text)+2 || utf8.Valid(text) { // U+FFFD makes it longer
			continue
		}
		if e.counts {
			b.Tally(TallyRepaired, 1)
		}
		if f.body { // such as an Avro datum
			dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"body_base64":"`...), text), '"')
		}
	}
	return append(dst, '}', '\n')
}

func (e *jsonEncoder) appendValue(dst []byte, b *event.Batch, t event.Type, v event.Value) []byte {
	switch {
	case v == event.Null:
		return append(dst, "null"...)
	case t == event.String:
		return AppendJSONString(dst, b.Text(v))
	case t == event.Int:
		return strconv.AppendInt(dst, int64(v), 10)
	case t == event.Time:
		return e.appendTime(dst, v)
	}
	return b.AppendText(dst, t, v)
}

func (e *jsonEncoder) appendTime(dst []byte, at event.Value) []byte {
	const second, minute = 1e6, 60e6
	if e.date == nil || at < e.minute || at >= e.minute+minute {
		t := at.Time().In(e.zone)
		e.minute = at - event.Value(t.Second()*second+t.Nanosecond()/1e3)
		e.date, e.offset = t.AppendFormat(slices.Grow(e.date[:0], short), `"2006-01-02T15:04:`), t.AppendFormat(slices.Grow(e.offset[:0], short), `Z07:00"`)
	}
	seconds, micros := (at-e.minute)/second, (at-e.minute)%second
	dst = append(appendShort(dst, e.date), byte('0'+seconds/10), byte('0'+seconds%10))
	if micros > 0 {
		dst = append(dst, '.')
		for digit := event.Value(second / 10); micros > 0; digit /= 10 {
			dst, micros = append(dst, byte('0'+micros/digit)), micros%digit
		}
	}
	return appendShort(dst, e.offset)
}

const short = 32

// appendShort is append without a call to memmove, for text whose buffer has room for short bytes.
func appendShort(dst, text []byte) []byte {
	at := len(dst)
	if len(text) > short || cap(dst)-at < short {
		return append(dst, text...)
	}
	block := [short]byte(text[:short])
	*(*[short]byte)(dst[at : at+short]) = block
	return dst[:at+len(text)]
}
