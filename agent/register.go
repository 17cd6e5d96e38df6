package agent

import "weblog-agent/internal/component"

// startRegistering tells a sink's catalog of its files, apart from delivery, which an outage of the
// catalog must not hold up. Finish waits for the last of that, and reports whether there is a catalog.
func (d *delivery) startRegistering(p phases) (finish func() bool) {
	r, ok := d.sink.(component.Registrar)
	if !ok || r.Unregistered() == nil {
		return func() bool { return false }
	}
	shipped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for last := false; !last; {
			select {
			case <-r.Unregistered():
			case <-shipped:
				last = true
			}
			// A failure stands on the board, and what is left is in the checkpoint.
			_ = p.retry(d.Status, registerKey, func() error { return r.Register(p.abort) })
		}
	}()
	return func() bool {
		close(shipped)
		<-done
		return true
	}
}
