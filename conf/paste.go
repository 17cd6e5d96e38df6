package conf

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Parse reads HCL in which a server's log format can be pasted as it is. Configs have no use for
// template directives, so %{ is text everywhere. So is ${name} in a setting named format.
func Parse(text []byte, path string) (*hcl.File, hcl.Diagnostics) {
	return hclsyntax.ParseConfig(escapePasted(text), path, hcl.InitialPos)
}

var (
	loneDirective = regexp.MustCompile(`%+\{`)
	heredocStart  = regexp.MustCompile(`(?m)(=\s*<<-?\w+)[ \t]+$`) // HCL refuses spaces after it
)

// escapePasted only doubles characters and trims the ends of lines, which unshift relies on.
func escapePasted(text []byte) []byte {
	text = loneDirective.ReplaceAllFunc(heredocStart.ReplaceAll(text, []byte("$1")), func(found []byte) []byte {
		if len(found) == len("%{") {
			return []byte("%%{")
		}
		return found
	})
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos) // the parser finds the same mistakes
	follows := func(i int, types ...hclsyntax.TokenType) bool {
		return slices.EqualFunc(tokens[i:min(i+len(types), len(tokens))], types, func(t hclsyntax.Token, want hclsyntax.TokenType) bool { return t.Type == want })
	}
	var escaped []byte
	inFormat, copied := false, 0
	for i, t := range tokens {
		switch {
		case follows(i, hclsyntax.TokenIdent, hclsyntax.TokenEqual):
			inFormat = string(t.Bytes) == "format"
		case inFormat && follows(i, hclsyntax.TokenTemplateInterp, hclsyntax.TokenIdent, hclsyntax.TokenTemplateSeqEnd):
			escaped, copied = append(append(escaped, text[copied:t.Range.Start.Byte]...), '$'), t.Range.Start.Byte
		}
	}
	return append(escaped, text[copied:]...)
}

// unshift turns a column of an escaped line into that of the line as it was written.
func unshift(written, escaped string, column int) int {
	shifted := column
	for _, r := range escaped {
		shifted--
		if shifted <= 0 {
			break
		}
		if first, size := utf8.DecodeRuneInString(written); first == r {
			written = written[size:]
		} else {
			column--
		}
	}
	return column
}
