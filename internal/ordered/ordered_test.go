package ordered

import "testing"

// Each item's work waits for the next one's, so they must run at once and they end in reverse.
func TestResultsKeepTheirOrder(t *testing.T) {
	ended := make([]chan struct{}, Width()+1)
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	ring := New(Width(), func() *int { return new(int) }, func(n *int) {
		<-ended[*n+1]
		close(ended[*n])
	})
	for i := range Width() {
		n := <-ring.Free
		*n = i
		ring.Submit(n)
	}
	if len(ring.Free) > 0 || len(ring.Done) > 0 {
		t.Fatalf("%d free and %d done while all are at work", len(ring.Free), len(ring.Done))
	}
	close(ended[Width()])
	ring.Close()
	want := 0
	for n := range ring.Done {
		if *n != want {
			t.Errorf("got %d, want %d", *n, want)
		}
		want++
	}
	if want != Width() {
		t.Errorf("got %d items, want %d", want, Width())
	}
}

func TestNothingIsFreeWhileAnItemTravelsAlone(t *testing.T) {
	ring := New(Width(), func() *int { return new(int) }, func(*int) {})
	ring.Submit(<-ring.Free)
	ring.SubmitAlone(<-ring.Free)
	if ring.Recycle(<-ring.Done); len(ring.Free) != 0 {
		t.Fatalf("%d are free", len(ring.Free))
	}
	if ring.Recycle(<-ring.Done); len(ring.Free) != Width() {
		t.Fatalf("%d are free", len(ring.Free))
	}
}
