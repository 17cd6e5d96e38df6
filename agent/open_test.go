package agent

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weblog-agent/internal/disk"
	"weblog-agent/internal/disk/disktest"
)

// readCounter counts how often each checkpoint is read.
type readCounter struct {
	disk.FS
	reads map[string]int
}

func (c readCounter) Open(name string, flag int, perm fs.FileMode) (disk.File, error) {
	if flag == os.O_RDONLY && name == checkpointPath(filepath.Dir(name)) {
		c.reads[filepath.Base(filepath.Dir(name))]++
	}
	return c.FS.Open(name, flag, perm)
}

func TestAStartReadsEachCheckpointOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, tailWeb+fileSink("out")+`sink "null" "totals" { group_by = ["status"] }`)
	r.addLines(10)
	r.finish()
	a, counter := r.load(true), readCounter{r.fs, map[string]int{}}
	a.data.fs = counter
	r.must(a.Open())
	if want := map[string]int{"out-3": 1, "totals-4": 1}; !maps.Equal(counter.reads, want) {
		t.Errorf("got %v, want %v", counter.reads, want)
	}
	r.must(a.Run(t.Context(), t.Context()))
}

func FuzzStateFile(f *testing.F) {
	f.Add([]byte("weblog-agent state 1 00000000\n"), []byte(`{"cursor":{},"marks":"AA==","prepared":{"marks":"Ag=="}}`))
	f.Fuzz(func(t *testing.T, raw, body []byte) {
		fsys := disktest.New(1 << 30)
		for _, content := range [][]byte{raw, seal(body)} {
			if err := disk.WriteFile(fsys, "/checkpoint", bytes.NewReader(content)); err != nil {
				t.Fatal(err)
			}
			if _, err := loadSealed[checkpoint](fsys, "/checkpoint"); err != nil && !strings.HasPrefix(err.Error(), "/checkpoint ") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
	})
}
