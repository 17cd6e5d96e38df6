package files

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"
)

// sweepInterval lets many files share one wait for the channel.
const sweepInterval = 2 * time.Second

// sweep disposes of the files that have been read, once the channel has them safe.
func (r *run) sweep() error {
	if len(r.finished) == 0 {
		return r.retire()
	}
	if err := r.in.Sync(r.ctx); err != nil {
		return err
	}
	files := r.finished
	r.finished = nil
	for i, err := range r.disposeAll(files) {
		switch f := files[i]; {
		case r.ctx.Err() != nil:
			return r.ctx.Err()
		case err == nil:
			r.release(f.url)
			r.status.Add("files "+r.WhenDone+"d", 1)
			if err := r.markDisposed(f.stream); err != nil {
				return err
			}
		case errors.Is(err, errMayGrow):
			r.awaitWriter(f)
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errInUse): // the next round sees what became of it
		default:
			r.hold(f)
			r.status.Failf(keyOf(f.url), "%s has been read, but cannot be %sd: %v", f.url, r.WhenDone, err)
		}
	}
	r.sweptAt = time.Now()
	return r.retire()
}

func (r *run) disposeAll(files []*file) []error {
	errs := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(width)
	for i, f := range files {
		group.Go(func() error {
			errs[i] = r.disposeNames(f)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errs
}

// disposeNames takes every name that a file has, or else one would be read anew when the mark has gone.
func (r *run) disposeNames(f *file) error {
	if r.mayGrow(f) {
		return errMayGrow
	}
	for _, link := range f.links {
		if err := r.dispose(link, f.stream); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return r.dispose(f, f.stream)
}

func (r *run) dispose(f *file, s *stream) error {
	c, err := f.open(r.ctx)
	if err != nil {
		return err
	}
	if c.close(); !f.place.isLocal() {
		if err := f.unchanged(r.ctx); err != nil {
			return err
		}
	}
	if r.begunByFlume(f) {
		if err := r.tracker.Remove(); err != nil {
			return err
		}
	}
	tree := f.place.tree
	if r.WhenDone != rename {
		return tree.Remove(r.ctx, f.Name)
	}
	err = tree.Rename(r.ctx, f.Name, f.Name+r.DoneSuffix)
	if errors.Is(err, fs.ErrExist) { // the name was used before
		err = tree.Rename(r.ctx, f.Name, fmt.Sprintf("%s.%016x%s", f.Name, s.id, r.DoneSuffix))
	}
	return err
}
