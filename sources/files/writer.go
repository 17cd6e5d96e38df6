package files

import (
	"errors"
	"os"
	"syscall"
	"time"

	"weblog-agent/internal/inuse"
)

// longestPause is how long a writer that cannot be seen may rest and still lose nothing.
const longestPause = time.Minute

var errMayGrow = errors.New("it may still have a writer")

// writersOf asks the kernel. A file that cannot be opened is no use waiting for.
func writersOf(name string) inuse.State {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return inuse.Closed
	}
	defer f.Close() //nolint:errcheck // it is not even read
	return inuse.Check(f)
}

// mayGrow reports a file too fresh for what cannot be undone: sending a last event that has no end, or taking the file away.
func (r *run) mayGrow(f *file) bool {
	return !r.in.Once && f.place.isLocal() && time.Since(f.Modified).Abs() < longestPause && r.writersOf(f.Name) == inuse.Unknown
}

func (r *run) awaitWriter(f *file) {
	r.hold(f).retryAt = f.Modified.Add(longestPause)
	r.status.Notef("writers", "it cannot be seen whether files are still being written, as they are another user's or on a network. "+
		"So a last event with no end, a rename or a delete waits until the file has been unchanged for a minute")
}
