package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"weblog-agent/internal/store"
)

var _ store.Tree = (*FS)(nil)

func statusOf(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

func entry(name string, info fs.FileInfo) store.Entry {
	return store.Entry{
		Name: name, Dir: info.IsDir(), Size: info.Size(), Modified: info.ModTime(),
		Version: strconv.FormatUint(statusOf(info).GetFileId(), 10),
	}
}

// Stat implements store.Tree. The size of a file that is still being written lags behind.
func (f *FS) Stat(ctx context.Context, name string) (found store.Entry, err error) {
	name = absolute(name)
	err = f.with(ctx, func(c *connection) error {
		info, err := c.Stat(name)
		if err == nil {
			found = entry(name, info)
		}
		return err
	})
	return found, err
}

// List implements store.Tree.
func (f *FS) List(ctx context.Context, dir string) (entries []store.Entry, err error) {
	dir = absolute(dir)
	err = f.with(ctx, func(c *connection) error {
		infos, err := c.ReadDir(dir)
		entries = make([]store.Entry, len(infos))
		for i, info := range infos {
			entries[i] = entry(path.Join(dir, info.Name()), info)
		}
		return err
	})
	return entries, err
}

// Rename implements store.Tree. It looks first, because the library's rename overwrites.
func (f *FS) Rename(ctx context.Context, from, to string) error {
	from, to = absolute(from), absolute(to)
	return f.with(ctx, func(c *connection) error {
		_, err := c.Stat(to)
		if errors.Is(err, fs.ErrNotExist) {
			return f.move(c, from, to)
		} else if err == nil {
			err = &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
		}
		return err
	})
}

// move makes the folders that it needs, though not for a file that is missing.
func (f *FS) move(c *connection, from, to string) error {
	if path.Dir(from) != path.Dir(to) {
		_, err := c.Stat(from)
		if err == nil {
			err = c.MkdirAll(path.Dir(to), fs.ModePerm&^f.Umask)
		}
		if err != nil {
			return err
		}
	}
	return c.Rename(from, to)
}

// Remove implements store.Tree.
func (f *FS) Remove(ctx context.Context, name string) error {
	return f.with(ctx, func(c *connection) error { return c.Remove(absolute(name)) })
}

// Open implements store.Tree.
func (f *FS) Open(ctx context.Context, listed store.Entry) (store.File, error) {
	c, release, err := f.acquire(ctx)
	if err != nil {
		return nil, err
	}
	c.setup = setupTimeout
	reader, err := openListed(c, listed)
	if err != nil {
		return nil, release(err)
	}
	return &file{fs: f, name: listed.Name, reader: reader, release: release}, nil
}

func openListed(c *connection, listed store.Entry) (*hdfs.FileReader, error) {
	name := absolute(listed.Name)
	reader, err := c.Open(name)
	switch {
	case err != nil:
		return nil, err
	case listed.Version != "" && listed.Version != entry(name, reader.Stat()).Version:
		return nil, &fs.PathError{Op: "open", Path: name, Err: store.ErrReplaced}
	case statusOf(reader.Stat()).GetEcPolicy() != nil:
		return nil, fmt.Errorf("%s is erasure-coded, which this agent cannot read; copy it to a replicated folder with hdfs dfs -cp", name)
	}
	_, err = reader.Read(nil) // fixes the blocks, so that the name no longer matters
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return reader, err
}

type file struct {
	fs      *FS
	name    string
	release func(error) error

	mu     sync.Mutex
	reader *hdfs.FileReader
	failed error
}

// ReadAt does without the library's, which takes a datanode that hangs up for the end of the file.
func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, err := f.reader.Seek(offset, io.SeekStart); err != nil {
		if offset > f.reader.Stat().Size() {
			return 0, io.EOF
		}
		return 0, err
	}
	for n < len(p) && err == nil {
		var more int
		if err = f.reader.SetDeadline(time.Now().Add(readTimeout)); err == nil {
			more, err = f.reader.Read(p[n:])
		}
		n += more
	}
	if err == nil || errors.Is(err, io.EOF) && offset+int64(n) >= f.reader.Stat().Size() {
		return n, err
	}
	f.failed = err
	return n, fmt.Errorf("no datanode gives %s at byte %d (%s); see hdfs fsck", f.fs.URL(f.name), offset+int64(n), err.Error())
}

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.release != nil {
		_ = f.reader.Close() // never fails
		_, f.release = f.release(f.failed), nil
	}
	return nil
}
