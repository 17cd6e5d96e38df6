// Package store is the contract for reading files wherever they are: in a local folder, on HDFS or in a bucket.
package store

import (
	"context"
	"io"
	"io/fs"
	"time"
)

// Tree is a file system or a bucket. Names start with a slash, at its top, and their parts are joined by slashes.
// A name that does not exist gives fs.ErrNotExist. Several goroutines may use it at once.
type Tree interface {
	// Stat follows a link. A prefix of a bucket's keys is a folder.
	Stat(ctx context.Context, name string) (Entry, error)
	// List gives what is directly in a folder, in the order of the names.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Open gives a file as it was listed, or else it or a read gives ErrReplaced. Reading ends when ctx does.
	Open(ctx context.Context, file Entry) (File, error)
	// Rename never overwrites: it gives fs.ErrExist.
	Rename(ctx context.Context, from, to string) error
	Remove(ctx context.Context, name string) error
	// URL is a name as a user writes it.
	URL(name string) string
	io.Closer
}

// Entry is a file or a folder.
type Entry struct {
	Name     string // in full
	Dir      bool
	Size     int64
	Modified time.Time
	// Version differs between two files that have had one name: an inode, a file id or an ETag.
	Version string
}

// File is open for reading. Reads that follow one another cost no further request.
type File interface {
	io.ReaderAt
	io.Closer
}

// ErrReplaced means that a name now belongs to another file than the one listed. It is an fs.ErrNotExist.
var ErrReplaced error = replaced{}

type replaced struct{}

func (replaced) Error() string { return "another file has taken its place" }
func (replaced) Unwrap() error { return fs.ErrNotExist }
