package rolling

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestStalledTurnsEndByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, stall := make(turns, 2), make(chan struct{})
		var began atomic.Int32
		var takers sync.WaitGroup
		for range 5 {
			takers.Go(func() {
				_ = shared.take(t.Context(), func() error {
					began.Add(1)
					<-stall
					return nil
				})
			})
		}
		for _, want := range []int32{2, 4, 5} {
			if synctest.Wait(); began.Load() != want {
				t.Errorf("%d have begun, want %d", began.Load(), want)
			}
			time.Sleep(longestTurn)
		}
		close(stall)
		if takers.Wait(); len(shared) > 0 {
			t.Errorf("%d turns were never given back", len(shared))
		}
	})
}
