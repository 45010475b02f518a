package blob

import "errors"

// Remote is an open blob that lies in a bucket, and is read through a cache.
type Remote interface {
	Reader
	// Misses counts the fetches of the whole cache.
	Misses() int64
	// Prefetch begins to fetch the bytes at an offset. It reports false if too much is ahead already.
	Prefetch(offset int64) bool
	// Distrust drops the cached bytes at an offset, and reports whether a read might now give others.
	Distrust(offset int64) bool
}

// Section is a stretch of a blob. Those of one stream are read together, as the blocks of a column are.
type Section struct {
	Length int64
	Stream int
}

// Outage is the error of a read that may succeed later.
type Outage struct {
	Cause error
	// Wait pauses, and reports whether to try again.
	Wait func() bool
}

func (o *Outage) Error() string { return o.Cause.Error() }
func (o *Outage) Unwrap() error { return o.Cause }

// Patiently repeats a read for as long as an outage lasts. It is for a caller that cannot fail, as a query can.
func Patiently[T any](read func() (T, error)) (T, error) {
	for {
		value, err := read()
		if err == nil {
			return value, nil
		}
		if outage, ok := errors.AsType[*Outage](err); !ok || !outage.Wait() {
			return value, err
		}
	}
}
