package glob

import (
	"io/fs"
	"path"
	"strings"
	"testing"
)

// A folder that MayHold rules out is never listed, so a wrong no would hide its files.
func FuzzMayHold(f *testing.F) {
	for _, pattern := range []string{"a/*/c", "**.log", "a/**/c", "{a/b,x}/*", "a/?/c", "a?b/c", `a\/b/c`} {
		f.Add(pattern, "a/b/c")
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		pattern, err := Check("paths", pattern)
		if err != nil || len(pattern)+len(name) > 40 || !fs.ValidPath(name) {
			return
		}
		if !MatchAny([]string{Literal(name)}, name) {
			t.Errorf("%q does not match its own literal", name)
		}
		if strings.Contains(pattern, "[") { // the library lets a class match a slash, which no shell does
			return
		}
		for dir := path.Dir(name); dir != "." && MatchAny([]string{pattern}, name); dir = path.Dir(dir) {
			if !MayHold(pattern, dir) {
				t.Errorf("%q matches %q, but is ruled out in %q", pattern, name, dir)
			}
		}
	})
}

func TestFoldersThatAreRuledOut(t *testing.T) {
	for pattern, dir := range map[string]string{"*.log": "a", "2026-*/*": "2025-01", "a/*/c": "a/b/c"} {
		if MayHold(pattern, dir) {
			t.Errorf("%q would have %q listed", pattern, dir)
		}
	}
}
