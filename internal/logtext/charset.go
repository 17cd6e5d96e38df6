package logtext

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Charset is a character set, with enough about it to find lines before decoding them.
type Charset struct {
	decoder encoding.Encoding // nil for UTF-8, which passes as it is
	newline string
}

// UTF8 is the usual one.
var UTF8 = Charset{nil, "\n"}

func (c *Charset) UnmarshalText(name []byte) error {
	enc, err := htmlindex.Get(string(name))
	if err != nil || enc == encoding.Replacement {
		return fmt.Errorf("%q is not a character set. Write utf-8, utf-16le, gbk, big5, shift_jis, latin1 or another name that browsers know", name)
	}
	switch canonical, _ := htmlindex.Name(enc); canonical {
	case "utf-8":
		*c = UTF8
	case "utf-16le":
		*c = Charset{enc, "\n\x00"}
	case "utf-16be":
		*c = Charset{enc, "\x00\n"}
	default:
		*c = Charset{enc, "\n"}
	}
	return nil
}

const utf8Mark = "\xef\xbb\xbf"

// ByteOrderMark gives the zero charset if there is none.
func ByteOrderMark(text []byte) (c Charset) {
	for name, mark := range map[string]string{"utf-8": utf8Mark, "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff"} {
		if bytes.HasPrefix(text, []byte(mark)) {
			_ = c.UnmarshalText([]byte(name))
		}
	}
	return c
}

// Or gives another in place of the zero charset.
func (c Charset) Or(other Charset) Charset {
	if c.newline == "" {
		return other
	}
	return c
}

// LooksBinary reports the start of a file that is to pass as UTF-8, and is far from it.
func (c Charset) LooksBinary(head []byte) bool {
	head = head[:min(len(head), 512)]
	odd := 0
	for text := range bytes.SplitSeq(head, Padding) {
		for len(text) > 0 {
			r, size := utf8.DecodeRune(text)
			if text = text[size:]; r == utf8.RuneError || r < '\t' {
				odd++
			}
		}
	}
	return odd > 8 && odd > len(head)/8 && c.decoder == nil
}

// Unit is the size of the smallest character.
func (c Charset) Unit() int { return len(c.newline) }

// LineEnd is the length of the first line with its newline, or 0.
func (c Charset) LineEnd(text []byte) int {
	if c.Unit() == 1 {
		return bytes.IndexByte(text, '\n') + 1
	}
	for at := 0; at+2 <= len(text); at += 2 {
		if text[at] == c.newline[0] && text[at+1] == c.newline[1] {
			return at + 2
		}
	}
	return 0
}

// boundary moves a cut back to the start of a Unicode character.
func (c Charset) boundary(text []byte, cut int) int {
	switch c.newline {
	case "\n":
		for back := 0; back < utf8.UTFMax && c.decoder == nil; back++ {
			if utf8.RuneStart(text[cut-back]) {
				return cut - back
			}
		}
	default:
		if high := text[cut+bytes.IndexByte([]byte(c.newline), 0)]; high&0xfc == 0xdc { // a pair's second half
			return cut - 2
		}
	}
	return cut
}
