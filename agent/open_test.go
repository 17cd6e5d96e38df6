package agent

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"weblog-agent/internal/disk"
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
