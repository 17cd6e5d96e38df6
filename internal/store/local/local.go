// Package local is the machine's own file system as a store.Tree. A name is an absolute path.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/store"
)

// Tree implements store.Tree.
type Tree struct{}

var errSpecial = errors.New("is neither a file nor a folder")

// Stat implements store.Tree.
func (Tree) Stat(_ context.Context, name string) (store.Entry, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return store.Entry{}, &fs.PathError{Op: "stat", Path: name, Err: syscall.ENOENT}
	case err != nil:
		return store.Entry{}, err
	case info.IsDir():
		return store.Entry{Name: name, Dir: true, Modified: info.ModTime()}, nil
	case !info.Mode().IsRegular():
		return store.Entry{}, &fs.PathError{Op: "stat", Path: name, Err: errSpecial}
	}
	return store.Entry{Name: name, Size: info.Size(), Modified: info.ModTime(), Version: version(name, info)}, nil
}

// List implements store.Tree. It follows links, and leaves out those that lead nowhere or in a circle, and pipes, sockets and devices.
func (t Tree) List(ctx context.Context, dir string) ([]store.Entry, error) {
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]store.Entry, 0, len(found))
	for _, f := range found {
		name, link := filepath.Join(dir, f.Name()), f.Type()&fs.ModeSymlink != 0
		entry, err := t.Stat(ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errSpecial):
		case link && (err != nil || entry.Dir && holdsItself(name)):
		case err != nil:
			return nil, err
		default:
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// holdsItself reports a folder that is also one of those on the way to it.
func holdsItself(dir string) bool {
	self, err := os.Stat(dir)
	for err == nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if above, err := os.Stat(dir); err == nil && os.SameFile(self, above) {
			return true
		}
	}
	return false
}

// Open implements store.Tree.
func (t Tree) Open(ctx context.Context, entry store.Entry) (store.File, error) {
	f, err := os.OpenFile(entry.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe in its place must not block
	if err != nil {
		return nil, err
	}
	now, err := t.Stat(ctx, entry.Name)
	if err == nil && now.Version != entry.Version {
		err = &fs.PathError{Op: "open", Path: entry.Name, Err: store.ErrReplaced}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return file{f, ctx.Err}, nil
}

type file struct {
	*os.File
	ended func() error
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ended(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

// Rename implements store.Tree. It makes the folders of the new name, and is durable.
func (Tree) Rename(_ context.Context, from, to string) error {
	if err := disk.MkdirAll(disk.OS{}, filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if err := renameNew(from, to); err != nil {
		return err
	}
	return errors.Join(disk.OS{}.SyncDir(filepath.Dir(to)), disk.OS{}.SyncDir(filepath.Dir(from)))
}

// lookAndRename is for file systems that cannot refuse an existing name themselves.
func lookAndRename(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: syscall.EEXIST}
	}
	return os.Rename(from, to)
}

// Remove implements store.Tree. It is durable.
func (Tree) Remove(_ context.Context, name string) error {
	if err := os.Remove(name); err != nil {
		return err
	}
	return disk.OS{}.SyncDir(filepath.Dir(name))
}

// URL implements store.Tree.
func (Tree) URL(name string) string { return name }

// Close implements store.Tree.
func (Tree) Close() error { return nil }
