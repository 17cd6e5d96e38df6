package tail

import (
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"weblog-agent/internal/status"
)

// pause lets a busy writer's lines gather: in the kernel, which merges their
// reports, and in the file, so that one batch and one fsync carry many.
const pause = 25 * time.Millisecond

// gatherTime is for the reports that follow a first one.
const gatherTime = time.Millisecond

// changes is what the kernel has reported.
type changes struct {
	paths    map[string]bool // true if the name came or went
	overflow bool
}

// watcher wakes the tailer sooner than its polling would. A nil one never does.
type watcher struct {
	inner   *fsnotify.Watcher
	out     chan changes
	stop    chan struct{}
	stopped sync.WaitGroup
}

func newWatcher(board *status.Board) *watcher {
	inner, err := fsnotify.NewWatcher() // with a buffer it would read on through a pause, a report for each write
	if err != nil {
		board.Log.Warn("changes are found by polling alone: " + err.Error())
		return nil
	}
	w := &watcher{inner: inner, out: make(chan changes), stop: make(chan struct{})}
	w.stopped.Go(w.run)
	return w
}

func (w *watcher) changes() <-chan changes {
	if w == nil {
		return nil
	}
	return w.out
}

// set watches exactly these folders. Polling covers one that cannot be watched.
func (w *watcher) set(dirs map[string]bool) {
	if w == nil {
		return
	}
	for _, dir := range w.inner.WatchList() {
		if !dirs[dir] {
			_ = w.inner.Remove(dir)
		}
		delete(dirs, dir)
	}
	for dir := range dirs {
		_ = w.inner.Add(dir)
	}
}

func (w *watcher) run() {
	for {
		c := changes{paths: map[string]bool{}}
		add := func(e fsnotify.Event) {
			c.paths[e.Name] = c.paths[e.Name] || e.Has(fsnotify.Create|fsnotify.Rename|fsnotify.Remove)
		}
		select {
		case e := <-w.inner.Events:
			add(e)
		case err := <-w.inner.Errors:
			c.overflow = err != nil
		case <-w.stop:
			return
		}
		for gathered, more := time.After(gatherTime), true; more; {
			select {
			case e := <-w.inner.Events:
				add(e)
			case <-gathered:
				more = false
			}
		}
		select {
		case w.out <- c:
			time.Sleep(pause)
		case <-w.stop:
			return
		}
	}
}

func (w *watcher) close() {
	if w != nil {
		close(w.stop)
		w.stopped.Wait()
		_ = w.inner.Close()
	}
}
