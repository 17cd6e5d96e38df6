package flume

import (
	"regexp"
	"strings"

	"weblog-agent/internal/glob"
)

var globPiece = regexp.MustCompile(`^(?:(\.\*|\(\.\)\*|\(\.\*\))|(\.\+)|(\.)|(\\d|\[(?:\w-\w|\w)+\])|\[([.])\]|\\([^\w\s])|([^\\.*+?()\[\]{}|^$]))`)

// toGlobs rewrites regular expressions for whole names, if each has an exact equal.
func toGlobs(patterns []string) (globs []string, exact bool) {
	for _, pattern := range patterns {
		rest, out := strings.TrimPrefix(pattern, "^"), ""
		for rest != "" && rest != "$" {
			piece := globPiece.FindStringSubmatch(rest)
			switch {
			case piece == nil:
				return nil, false
			case piece[1] != "":
				out = addStar(out)
			case piece[2] != "":
				out = addStar(out + "?")
			case piece[3] != "":
				out += "?"
			case piece[4] != "":
				out += strings.Replace(piece[4], `\d`, "[0-9]", 1)
			default:
				out += glob.Literal(piece[5] + piece[6] + piece[7])
			}
			rest = rest[len(piece[0]):]
		}
		globs = append(globs, out)
	}
	return globs, true
}

// addStar never makes **, which would reach into folders.
func addStar(pattern string) string {
	if strings.HasSuffix(pattern, "*") && !strings.HasSuffix(pattern, `\*`) {
		return pattern
	}
	return pattern + "*"
}

// allBut gives a regular expression for the whole names that match wanted and not unwanted.
func allBut(wanted, unwanted string) string {
	if unwanted == "" {
		return wanted
	}
	return "(?!(?:" + unwanted + ")$)(?:" + wanted + ")"
}
