package objectstore

// signal wakes one goroutine, now or when it next looks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// watch wakes all who wait for a change to what its owner's lock guards.
type watch struct{ changed chan struct{} }

func (w *watch) changes() <-chan struct{} {
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.changed
}

func (w *watch) notify() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}
