package flume

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"weblog-agent/internal/glob"
)

// fileGroup is one of taildir's, or several with the same folder and headers.
type fileGroup struct {
	name    string
	at      value
	dir     string
	names   []string // regular expressions
	headers map[string]string
}

// paths gives the group as patterns for paths. Unless they are exact, they match all of its folder.
func (g *fileGroup) paths() (paths []string, exact bool) {
	globs, exact := toGlobs(g.names)
	if !exact {
		globs = []string{"*"}
	}
	for _, name := range globs {
		paths = append(paths, filepath.Join(glob.Literal(g.dir), name))
	}
	return paths, exact
}

// rivals gives the groups in its folder that keep a file which this one matches too, as Flume reads a file only once.
// Exact groups come first, since only their files can be named in exclude, and otherwise earlier ones.
func (g *fileGroup) rivals(all []*fileGroup) (paths, names []string) {
	_, exact := g.paths()
	for i, other := range all {
		if other == g || other.dir != g.dir {
			continue
		}
		earlier := i < slices.Index(all, g)
		if theirs, theirsExact := other.paths(); theirsExact && (earlier || !exact) {
			paths = append(paths, theirs...)
		} else if earlier && !exact {
			names = append(names, other.names...)
		}
	}
	return paths, names
}

func taildirSources(in *inlet) []*block {
	positions := in.local(in.get("positionFile"))
	if positions.given {
		in.stateDirs = append(in.stateDirs, positions.with(positions.text+".weblog-agent"))
	}
	positions = positions.or(filepath.Join(in.home(), ".flume", "taildir_position.json"))
	all := tailBlocks(in, fileGroups(in))
	for _, b := range all {
		b.set("flume_positions", positions)
		if in.flag("skipToEnd", false) {
			b.put("start_at", "end", in.here())
		}
		in.setHeader(b, "file_field", "fileHeader", "file")
		if in.flag("byteOffsetHeader", false) {
			b.set("offset_field", in.headers.newField(in.here().with("byteoffset")))
		}
	}
	in.change(positions, "the first run goes on from the positions in %s. Later ones keep their own, and never write that file", positions.text)
	in.ignore("maxBatchCount idleTimeout writePosInterval cachePatternMatching", selfTuning)
	return all
}

// tailBlocks gives exact groups with the same headers one source, and each other group its own.
func tailBlocks(in *inlet, groups []*fileGroup) (all []*block) {
	byHeaders, variables := map[string]*block{}, map[string]string{}
	for _, g := range groups {
		paths, exact := g.paths()
		b := byHeaders[fmt.Sprint(g.headers)]
		if b == nil || !exact {
			b = in.block("source", "tail")
			if len(all) > 0 {
				b.name = in.name + "-" + g.name
			}
			if len(g.headers) > 0 {
				b.add(in.static(g.headers, g.at))
			}
			all = append(all, b)
		}
		maps.Copy(variables, g.at.variables) // a list has one origin for all its items
		at := g.at
		at.variables = variables
		takenPaths, takenNames := g.rivals(groups)
		b.extend("paths", paths, at).extend("exclude", takenPaths, at)
		if exact {
			byHeaders[fmt.Sprint(g.headers)] = b
		} else {
			b.set("name_pattern", g.at.with(allBut(strings.Join(g.names, "|"), strings.Join(takenNames, "|"))))
		}
	}
	return all
}

func fileGroups(in *inlet) (groups []*fileGroup) {
	for _, name := range in.need("filegroups").words() {
		at := in.need("filegroups." + name)
		dir, pattern := filepath.Split(at.text)
		if pattern == "" {
			in.fail(at, "must be a folder and a pattern for the names in it, such as /var/log/nginx/.*log")
			continue
		}
		g := &fileGroup{name, at, in.local(at.with(dir).or(".")).text, []string{pattern}, map[string]string{}}
		for _, header := range in.under("headers." + name + ".") {
			if v := in.get("headers." + name + "." + header); v.given {
				g.headers[in.headers.newField(v.with(header)).text] = v.text
			}
		}
		if i := slices.IndexFunc(groups, func(other *fileGroup) bool { return other.dir == g.dir && maps.Equal(other.headers, g.headers) }); i >= 0 {
			groups[i].names = append(groups[i].names, pattern)
		} else {
			groups = append(groups, g)
		}
	}
	return groups
}
