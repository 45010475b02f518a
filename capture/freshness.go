package capture

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// maxSightings bounds the list. When it is full, every other one goes.
	maxSightings = 1 << 10
	// startGrace is how long a follower has to find out how fresh it is, before its last commit is taken for that.
	startGrace = 5 * time.Second
)

// freshness knows up to when, by this machine's clock, readers see all that the source had committed.
// The time of the last commit would not do: the source may have been quiet since.
type freshness struct {
	started   time.Time
	asOf      atomic.Pointer[time.Time]
	sightings []sighting // that the stream has yet to reach, oldest first
}

// sighting is where the source's log ended at some time.
type sighting struct {
	end Position
	at  time.Time
}

func (fr *freshness) note(at time.Time) { fr.asOf.Store(&at) }

// guard runs the source's Guard, and notes how far the stream has come by the ends of the log that it saw.
func (f *Follower) guard(ctx context.Context) error {
	fr, at := &f.freshness, time.Now()
	end, err := f.source.Guard(ctx)
	if len(fr.sightings) == maxSightings {
		for i := range maxSightings / 2 {
			fr.sightings[i] = fr.sightings[2*i]
		}
		fr.sightings = fr.sightings[:maxSightings/2]
	}
	if end != nil {
		fr.sightings = append(fr.sightings, sighting{end, at})
	}
	// After a failover the log may be shorter than it was, so a later end can be reached first.
	for i, reached := len(fr.sightings)-1, f.position(); reached != nil && i >= 0; i-- {
		if f.source.Reaches(reached, fr.sightings[i].end) {
			fr.note(fr.sightings[i].at)
			f.sink.Level(fr.sightings[i].at)
			fr.sightings = fr.sightings[i+1:]
			break
		}
	}
	return err
}

// Behind returns about how long ago readers last had all that the source had committed. lastCommit is
// the time of the newest commit that they see.
func (f *Follower) Behind(lastCommit time.Time) time.Duration {
	fr := &f.freshness
	asOf := lastCommit
	if known := fr.asOf.Load(); known != nil && known.After(asOf) {
		asOf = *known
	} else if known == nil && time.Since(fr.started) < startGrace {
		return 0
	}
	if asOf.IsZero() {
		asOf = fr.started
	}
	return max(time.Since(asOf), 0)
}
