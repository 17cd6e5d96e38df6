package agent

import (
	"os"
	"path/filepath"
	"sync"

	"weblog-agent/internal/disk"
)

// ballastSize is below what a channel leaves free, so the space goes to sinks.
const ballastSize = 8 << 20

// ballast is a file that is deleted when something else fills the disk, so that
// sinks can still checkpoint and drain the channel. It is a help, so its failures are ignored.
type ballast struct {
	dataDir
	mu   sync.Mutex
	kept bool
}

func (b *ballast) file() string { return filepath.Join(b.path, "ballast") }

func (b *ballast) drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = disk.Discard(b.fs, b.file())
	b.kept = false
}

// dropFor drops the ballast if that may cure err, which it passes on.
func (b *ballast) dropFor(err error) error {
	if disk.IsFull(err) {
		b.drop()
	}
	return err
}

// withRoom tries a write that nothing else would retry once more, if dropping the ballast may cure its failure.
func (b *ballast) withRoom(write func() error) error {
	if err := b.dropFor(write()); !disk.IsFull(err) {
		return err
	}
	return write()
}

func (b *ballast) restore() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.kept {
		return
	}
	if free, err := b.fs.Free(b.path); err == nil && free >= 4*ballastSize {
		b.kept = true
		_ = disk.Use(b.fs, b.file(), os.O_WRONLY|os.O_CREATE, func(f disk.File) error { return f.Allocate(ballastSize) })
	}
}
