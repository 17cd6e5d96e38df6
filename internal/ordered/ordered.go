// Package ordered spreads work over the cores and hands back the results in order.
package ordered

import (
	"runtime"
	"slices"
	"sync"
)

// Width is how many items keep the cores, a producer and a consumer busy. It is
// capped because each item holds buffers.
func Width() int { return min(runtime.GOMAXPROCS(0), 8) + 2 }

// WidthAmong is the Width for one of several rings that work on the same input, and so fill the cores together.
func WidthAmong(rings int) int { return max(3*Width()/max(rings, 3), 2) }

// Ring circulates a fixed set of items, which bounds memory: a producer takes one
// from Free and submits it, and a consumer takes it from Done and recycles it.
type Ring[T comparable] struct {
	Free chan T
	Done chan T

	work    func(T)
	last    chan struct{} // closed once the latest item is in Done
	workers sync.WaitGroup

	mu     sync.Mutex
	alone  []T // submitted with SubmitAlone, and not yet recycled
	parked []T // free, but kept out of Free until then
}

// New makes a ring of width items that each pass through work.
func New[T comparable](width int, newItem func() T, work func(T)) *Ring[T] {
	r := &Ring[T]{Free: make(chan T, width), Done: make(chan T, width), work: work, last: make(chan struct{})}
	close(r.last)
	for range cap(r.Free) {
		r.Free <- newItem()
	}
	return r
}

// Submit starts work on an item and never blocks. One goroutine calls it.
func (r *Ring[T]) Submit(item T) {
	previous, mine := r.last, make(chan struct{})
	r.last = mine
	r.workers.Go(func() {
		r.work(item)
		<-previous
		r.Done <- item
		close(mine)
	})
}

// SubmitAlone is Submit for an item that takes much memory: Free stays empty until it is recycled.
func (r *Ring[T]) SubmitAlone(item T) {
	r.mu.Lock()
	for r.alone = append(r.alone, item); len(r.Free) > 0; {
		r.parked = append(r.parked, <-r.Free)
	}
	r.mu.Unlock()
	r.Submit(item)
}

// Recycle takes back an item from Done.
func (r *Ring[T]) Recycle(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parked = append(r.parked, item)
	if r.alone = slices.DeleteFunc(r.alone, func(other T) bool { return other == item }); len(r.alone) == 0 {
		for _, free := range r.parked {
			r.Free <- free
		}
		r.parked = r.parked[:0]
	}
}

// Close closes Done behind the last submitted item.
func (r *Ring[T]) Close() {
	r.workers.Wait()
	close(r.Done)
}
