package objectstore

import (
	"bytes"
	"context"
	"time"
)

// Outlet is the way of one journal, and of its containers, into the store.
type Outlet struct {
	writer   *Writer
	name     string
	snapshot func() (dump func(emit func(batch []byte) error) error)

	written   position
	published []byte
	stale     []byte // the position of a stream that has been given up
}

// position is where a source's stream is to resume.
type position struct {
	resume []byte
	stream int
}

// Outlet returns that of a journal, whose name is a slash-separated path.
func (w *Writer) Outlet(name string) *Outlet { return &Outlet{writer: w, name: name} }

// Attach has checkpoints include the journal. Each dump that snapshot returns is called once.
func (o *Outlet) Attach(snapshot func() (dump func(emit func(batch []byte) error) error)) {
	o.writer.mu.Lock()
	defer o.writer.mu.Unlock()
	o.snapshot, o.writer.outlets[o.name] = snapshot, o
}

// FirstID is the least number that the journal may give out, and is above all those of earlier terms.
func (o *Outlet) FirstID() uint64 { return o.writer.claim.FirstID }

// Ship has commit make a write to the journal, and queues it. It waits while the queue is full and
// the bucket is merely slow. A resume of nil leaves the source's position as it was.
func (o *Outlet) Ship(batch, resume []byte, commit func() error) error {
	w := o.writer
	w.mu.Lock()
	full := func() bool { return w.queued >= w.QueueBytes }
	if _ = w.await(w.working, func() bool { return !full() || w.down() }); full() && w.down() {
		w.detach()
	}
	w.mu.Unlock()

	batch = bytes.Clone(batch)
	w.order.RLock()
	defer w.order.RUnlock()
	if err := commit(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.issued++; w.waitsFrom.IsZero() {
		w.waitsFrom = time.Now()
	}
	if resume != nil && !bytes.Equal(resume, o.stale) {
		o.written.resume, o.stale = resume, nil
	}
	if w.link != detached {
		const frameBytes = 64
		w.queue, w.queued = append(w.queue, frame{o.name, batch}), w.queued+len(batch)+frameBytes
		if len(w.queue) == 1 || w.queued >= w.QueueBytes/2 {
			w.wake.send()
		}
	}
	return nil
}

// Published returns the newest source position that the store holds, or nil.
func (o *Outlet) Published() []byte {
	o.writer.mu.Lock()
	defer o.writer.mu.Unlock()
	return o.published
}

// Restart says that the source's stream begins anew. Acknowledging a position of the old one could
// move the new one back, and then a later writer would take the two for one.
func (o *Outlet) Restart() {
	o.writer.mu.Lock()
	defer o.writer.mu.Unlock()
	if o.written.resume != nil {
		o.stale = o.written.resume
	}
	o.written, o.published = position{stream: o.written.stream + 1}, nil
}

// Confirm is the writer's.
func (o *Outlet) Confirm(ctx context.Context) error { return o.writer.Confirm(ctx) }

// AwaitPublished returns once the store holds every write so far.
func (o *Outlet) AwaitPublished(ctx context.Context) error {
	_, err := o.writer.Flush(ctx)
	return err
}
