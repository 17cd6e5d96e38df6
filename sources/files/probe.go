package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/dustin/go-humanize/english"

	"weblog-agent/internal/component"
	"weblog-agent/internal/disk"
)

// Probe implements component.Prober. It lists each place, and reads a byte of one file there.
func (s *source) Probe(ctx context.Context) (string, error) {
	r, files := &run{source: s, ctx: ctx, in: component.Intake{Ours: func(string) bool { return false }}}, 0
	for _, p := range s.places {
		var first *file
		l := r.list(p, func(f file) { first = cmp.Or(first, &f) })
		switch files += l.files; {
		case l.err != nil:
			return "", fmt.Errorf("cannot look for %s: %w", p, l.err)
		case l.absent:
			return "", fmt.Errorf("%s does not exist", p.tree.URL(p.root))
		case first != nil:
			// A running agent may have disposed of the file.
			if err := r.probeFile(first); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
		}
	}
	if files == 0 {
		return "can list its paths, which hold no finished file yet", nil
	}
	return "can list " + english.Plural(files, "file", "") + ", and read the first", nil
}

func (r *run) probeFile(f *file) error {
	content, err := f.place.tree.Open(r.ctx, f.Entry)
	if err == nil {
		_, err = content.ReadAt(make([]byte, 1), 0)
		_ = content.Close() // only read
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read %s: %w", f.url, err)
	}
	if r.WhenDone != keep && f.place.isLocal() {
		return disk.TryFolder(path.Dir(f.Name))
	}
	return nil
}
