package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/disk/disktest"
	"weblog-agent/internal/event"
	"weblog-agent/internal/status"
)

// slowDisk lets an fsync wait while gate is locked.
type slowDisk struct {
	*disktest.FS
	gate *sync.Mutex
}

type slowFile struct {
	disk.File
	gate *sync.Mutex
}

func (d slowDisk) Open(name string, flag int, perm os.FileMode) (disk.File, error) {
	f, err := d.FS.Open(name, flag, perm)
	return slowFile{f, d.gate}, err
}

func (f slowFile) Sync() error {
	f.gate.Lock()
	defer f.gate.Unlock()
	return f.File.Sync()
}

const largeBatch = perBatch * 8 << 10

// largeBatchAt is batchAt with events of 8 KiB.
func largeBatchAt(from int64) *event.Batch {
	b := &event.Batch{Source: stream.Source, Mark: event.Mark{Stream: stream.Stream, Offset: from + perBatch}}
	for n := from; n < from+perBatch; n++ {
		b.Add(event.Store(b, fmt.Sprintf("%-8192d", n)), n+1)
	}
	return b
}

// fillBehind appends 20 large batches, the first 2 to a disk that keeps up, and seals the journal.
func fillBehind(t *testing.T) *disktest.FS {
	t.Helper()
	slow := slowDisk{disktest.New(1 << 30), new(sync.Mutex)}
	must(t, disk.MkdirAll(slow, dir, disk.PrivateDir))
	j, err := Open(Options{FS: slow, Dir: dir, Capacity: 1 << 30}, status.New(slog.New(slog.DiscardHandler), "channel"), Position{})
	must(t, err)
	j.NewHold(Position{}, false)
	w := j.NewWriter()
	for n := range int64(2) {
		must(t, w.Commit(t.Context(), largeBatchAt(n*perBatch)))
	}
	slow.gate.Lock()
	for n := int64(2); n < 20; n++ {
		must(t, w.Append(t.Context(), largeBatchAt(n*perBatch)))
	}
	slow.gate.Unlock()
	must(t, errors.Join(w.Sync(), j.Close()))
	return slow.PowerCut(nil)
}

func TestBatchesArePackedWhileTheDiskIsBehind(t *testing.T) {
	j := open(t, fillBehind(t))
	got, _ := drain(t, j, Position{})
	wantEvents(t, got, sequence(0, 200))
	if whole := j.End().Offset / largeBatch; whole != 2+behind || j.Marks()[stream].Offset != 200 {
		t.Errorf("the channel takes the room of %d batches, and has the mark %+v", whole, j.Marks()[stream])
	}
}

func TestDamagedPackedBatchCostsOnlyItself(t *testing.T) {
	fsys := fillBehind(t)
	name := segments(fsys)[0]
	flip(t, fsys, name, bytes.Index(fsys.Files(name)[name], []byte(magic+"\x02z"))+headerSize+20)
	got, read := drain(t, open(t, fsys), Position{})
	const first = (2 + behind) * perBatch
	if wantEvents(t, got, slices.Concat(sequence(0, first), sequence(first+perBatch, 200))); read.Damaged != perBatch {
		t.Errorf("read %+v", read)
	}
}

func TestTextThatHardlyShrinksStaysWhole(t *testing.T) {
	b := largeBatchAt(0)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b.Data[:largeBatch*3/4])
	if h, payload := new(scratch).encode(b, true); h.kind != batchFrame || !bytes.Equal(payload[0], b.Data) {
		t.Errorf("a frame of kind %c", h.kind)
	}
}

// The segment has two packed batches, as version 2 wrote them. It must never change.
func TestFormatVersion2Opens(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-2.seg")
	fsys := disktest.New(1 << 30)
	must(t, errors.Join(err, disk.MkdirAll(fsys, dir, disk.PrivateDir), disk.WriteFile(fsys, dir+"/"+fmt.Sprintf(segmentName, 0, 0), bytes.NewReader(stored))))
	j := open(t, fsys)
	got, _ := drain(t, j, Position{})
	if wantEvents(t, got, sequence(0, 20)); j.Marks()[stream].Offset != 20 {
		t.Errorf("mark %+v", j.Marks()[stream])
	}
}

func FuzzUnpack(f *testing.F) {
	_, payload := new(scratch).encode(largeBatchAt(0), true)
	f.Add(slices.Concat(payload...))
	f.Fuzz(func(t *testing.T, packed []byte) {
		if plain, err := unpack(nil, packed); err == nil && len(plain) > 255*len(packed) {
			t.Errorf("%d bytes from %d", len(plain), len(packed))
		}
	})
}
