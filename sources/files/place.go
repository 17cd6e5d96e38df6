package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"weblog-agent/internal/glob"
	"weblog-agent/internal/setting"
	"weblog-agent/internal/store"
	"weblog-agent/internal/store/local"
	"weblog-agent/internal/store/s3"
)

// width is how many requests are under way at once, as each is mostly waiting.
const width = 16

// place is one entry of paths.
type place struct {
	tree    store.Tree
	root    string
	pattern string // below root; empty for a bare file or folder
}

var server = regexp.MustCompile(`^\w+://[^/]*`)

func (s *source) locate(name, pattern string) (*place, error) {
	prefix := server.FindString(pattern)
	rest := pattern[len(prefix):]
	if prefix != "" && rest == "" {
		rest = "/"
	}
	rest, err := glob.Check(name, rest)
	if err != nil {
		return nil, err
	}
	root, below := doublestar.SplitPattern(rest + "/") // with the slash, a name without wildcards is all root
	if below = strings.TrimSuffix(below, "/"); strings.HasSuffix(below, "/") {
		below += "**/*"
	}
	tree, root, err := s.Open(prefix+root, s.env)
	if _, blamed := errors.AsType[*setting.Error](err); err != nil && !blamed {
		err = &setting.Error{Name: name, Err: err}
	}
	return &place{tree, root, below}, err
}

func localFile(name string) *place { return &place{tree: local.Tree{}, root: name} }

// String is a pattern for the URLs.
func (p *place) String() string {
	return strings.TrimSuffix(strings.TrimSuffix(glob.Literal(p.tree.URL(p.root)), "/")+"/"+p.pattern, "/")
}

func (p *place) isLocal() bool {
	_, is := p.tree.(local.Tree)
	return is
}

func (p *place) isBucket() bool {
	_, is := p.tree.(*s3.Bucket)
	return is
}

// listing is what became of a look at a place.
type listing struct {
	files  int
	absent bool  // there is no root
	own    bool  // it also holds what the agent wrote
	err    error // the first; the other folders are still listed
}

// list gives found each file of a place. It walks a few folders at a time, and only into those where the pattern can match.
func (r *run) list(p *place, found func(file)) (l listing) {
	root, err := p.tree.Stat(r.ctx, p.root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return listing{absent: !p.isBucket()} // which has no empty folders
	case err != nil:
		return listing{err: err}
	case !root.Dir:
		if p.pattern == "" && !r.excluded(p, root, &l) {
			l.files++
			found(newFile(p, root))
		}
		return l
	}
	pattern := cmp.Or(p.pattern, "**")
	for dirs := []string{p.root}; len(dirs) > 0; {
		n := min(len(dirs), 4*width)
		folders, err := listAll(r.ctx, p.tree, dirs[:n])
		l.err, dirs = cmp.Or(l.err, err), dirs[n:]
		for _, entries := range folders {
			for _, e := range entries {
				switch below := strings.TrimPrefix(strings.TrimPrefix(e.Name, p.root), "/"); {
				case e.Hidden() || e.Unfinished() || !e.Dir && strings.HasSuffix(e.Name, r.DoneSuffix) || r.completedByFlume(p, e):
				case e.Dir && glob.MayHold(pattern, below) && !r.excluded(p, e, &l):
					dirs = append(dirs, e.Name)
				case !e.Dir && doublestar.MatchUnvalidated(pattern, below) && !r.excluded(p, e, &l):
					l.files++
					found(newFile(p, e))
				}
			}
		}
	}
	return l
}

func listAll(ctx context.Context, tree store.Tree, dirs []string) ([][]store.Entry, error) {
	entries := make([][]store.Entry, len(dirs))
	var group errgroup.Group
	group.SetLimit(width)
	for i, dir := range dirs {
		group.Go(func() (err error) {
			if path.Clean(dir) != dir { // a key with // or .. in it, whose folder would be listed for ever
				return &fs.PathError{Op: "list", Path: tree.URL(dir), Err: errors.New("a folder with such a name cannot be read")}
			}
			if entries[i], err = tree.List(ctx, dir); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
	}
	return entries, group.Wait()
}

func (r *run) excluded(p *place, e store.Entry, l *listing) bool {
	url := p.tree.URL(e.Name)
	if glob.MatchAny(r.exclude, e.Name) || url != e.Name && glob.MatchAny(r.exclude, url) {
		return true
	}
	if r.ExcludePattern.Pattern != nil && r.ExcludePattern.Admits(path.Base(e.Name)) {
		return true
	}
	if e.Dir {
		return r.in.Ours(url + "/")
	}
	if !r.NamePattern.Admits(path.Base(e.Name)) {
		return true
	}
	own := r.in.Ours(url)
	l.own = l.own || own
	return own
}
