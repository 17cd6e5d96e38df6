package redact

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"weblog-agent/internal/event"
)

type place struct{ start, end int }

// finder looks for a value in a text that may spell it otherwise. A result holds until the next call.
type finder struct {
	places      []place
	spelling    []byte
	whole, part plain
}

// find lists where a value stands as a whole word. One that was surely cut from the text may be part of a word instead.
func (f *finder) find(b *event.Batch, text []byte, t event.Type, v event.Value, surely bool) []place {
	f.spelling = b.AppendText(f.spelling[:0], t, v)
	f.findNumber(text, t, v)
	if f.findText(text, true); len(f.places) == 0 && surely {
		f.findText(text, false)
	}
	return f.places
}

func (f *finder) findText(text []byte, asWord bool) {
	add := func(view, part []byte, inText func(place) place) {
		for at := 0; len(part) > 0; at++ {
			next := bytes.Index(view[at:], part)
			if next < 0 {
				break
			}
			at += next
			if p := inText(place{at, at + len(part)}); !asWord || !joined(text, p.start) && !joined(text, p.end) {
				f.places, at = append(f.places, p), at+len(part)-1
			}
		}
	}
	if add(text, f.spelling, func(p place) place { return p }); len(f.places) > 0 {
		return
	}
	// A parser undoes one kind of escape and leaves the other in the value, and a JSON array keeps both.
	for _, undone := range [...]struct{ inText, inValue string }{{`\`, ""}, {"%", ""}, {`\%`, ""}, {`\%`, `\%`}} {
		f.whole.read(text, undone.inText)
		f.part.read(f.spelling, undone.inValue)
		add(f.whole.text, f.part.text, func(p place) place { return place{int(f.whole.starts[p.start]), int(f.whole.ends[p.end-1])} })
	}
}

// findNumber lists the numbers that equal a value, as 1.50 and 15e-1 do. Failing that, a duration may be in smaller units.
func (f *finder) findNumber(text []byte, t event.Type, v event.Value) []place {
	f.places = f.places[:0]
	if !t.Numeric() {
		return nil
	}
	negative := v < 0 // a float's bits are too
	for _, scale := range [...]float64{1, 1e3, 1e6} {
		for p := nextNumeral(text, 0); p.start < len(text); p = nextNumeral(text, p.end) {
			if negative && p.start > 0 && text[p.start-1] == '-' {
				p.start--
			}
			if equals(text[p.start:p.end], t, v, scale) {
				f.places = append(f.places, p)
			}
		}
		if len(f.places) > 0 || t != event.Float {
			break
		}
	}
	return f.places
}

// equals checks the form first, as a failed parse allocates.
func equals(numeral []byte, t event.Type, v event.Value, scale float64) bool {
	const digits, fraction, exponent, signed = 0, 1, 2, 3
	part := digits
	for _, c := range numeral[1:] {
		switch {
		case c-'0' <= 9:
		case c == '.' && part < fraction:
			part = fraction
		case c|0x20 == 'e' && part < exponent:
			part = exponent
		case (c == '-' || c == '+') && part == exponent:
			part = signed
		default:
			return false
		}
	}
	switch {
	case t == event.Int && part == digits:
		return event.Parse(numeral, t) == v
	case t == event.Int:
		return event.Parse(numeral, event.Float) == event.FromFloat(float64(v))
	case scale == 1:
		return event.Parse(numeral, t) == v
	}
	return event.Parse(numeral, t) == event.FromFloat(math.Round(v.Float()*scale))
}

// nextNumeral takes an address, a date or a time whole, so that no part of one passes for a number.
func nextNumeral(text []byte, at int) place {
	for at < len(text) && text[at]-'0' > 9 {
		at++
	}
	p := place{at, at}
	for ; at < len(text) && bytes.IndexByte([]byte("0123456789.:/+-eE"), text[at]) >= 0; at++ {
		if text[at]-'0' <= 9 || text[at] == '/' {
			p.end = at + 1
		}
	}
	return p
}

// joined reports a place within a word.
func joined(text []byte, at int) bool {
	word := func(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' < 26 || c >= utf8.RuneSelf }
	return at > 0 && at < len(text) && word(text[at-1]) && word(text[at])
}

// plain is text without what quoting and escaping change: no spaces, quotes, backslashes or plus signs.
type plain struct {
	text         []byte
	starts, ends []int32 // of each byte, in the original
}

// read undoes the escapes that start with one of the marks.
func (p *plain) read(text []byte, marks string) {
	p.text, p.starts, p.ends = p.text[:0], p.starts[:0], p.ends[:0]
	var buffer [utf8.UTFMax]byte
	for at := 0; at < len(text); {
		decoded, size := text[at:at+1], 1
		if (text[at] == '\\' || text[at] == '%') && strings.IndexByte(marks, text[at]) >= 0 {
			decoded, size = unescape(buffer[:0], text[at:])
		}
		for _, c := range decoded {
			if c > ' ' && c != '"' && c != '\\' && c != '+' {
				p.text, p.starts, p.ends = append(p.text, c), append(p.starts, int32(at)), append(p.ends, int32(at+size))
			}
		}
		at += size
	}
}

// unescape decodes the escape of JSON, a web server or a URL that text starts with. That of a control character gives nothing.
func unescape(dst, text []byte) (decoded []byte, size int) {
	hex := func(prefix string, at, digits int) (rune, bool) {
		if !bytes.HasPrefix(text[at:], []byte(prefix)) || len(text) < at+len(prefix)+digits {
			return 0, false
		}
		n, err := strconv.ParseUint(event.View(text[at+len(prefix):][:digits]), 16, 16)
		return rune(n), err == nil
	}
	if r, ok := hex(`\u`, 0, 4); ok {
		if low, ok := hex(`\u`, 6, 4); ok && utf16.IsSurrogate(r) {
			return utf8.AppendRune(dst, utf16.DecodeRune(r, low)), 12
		}
		return utf8.AppendRune(dst, r), 6
	}
	for _, prefix := range []string{`\x`, "%"} {
		if c, ok := hex(prefix, 0, 2); ok {
			return append(dst, byte(c)), len(prefix) + 2
		}
	}
	if text[0] == '\\' && len(text) > 1 && bytes.IndexByte([]byte(`\bfnrtv`), text[1]) >= 0 {
		return dst, 2
	}
	return append(dst, text[0]), 1
}
