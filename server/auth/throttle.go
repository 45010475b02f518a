package auth

import (
	"context"
	"errors"
	"hash/maphash"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// A guess is paid for with a turn, of which a key has a few at once and then one at intervals. Attempts wait
// in line for theirs, and a right password gives its turn back. So a client with a stale password slows
// those who share its address, and does not shut them out.

// buckets is how many keys are told apart. Those that share one share their turns, and a flood of names takes no memory.
const buckets = 1 << 12

// patience is how long an attempt waits in line.
const patience = 10 * time.Second

var errThrottled = errors.New("too many logins have failed")

type limit struct {
	burst    int
	interval time.Duration
}

// One client gets through fewer guesses at a user than all together may make.
var (
	perClient  = limit{10, time.Second} // an address and a user
	perAddress = limit{50, 100 * time.Millisecond}
	perUser    = limit{50, 200 * time.Millisecond}
)

// seed keeps a client from choosing names that share a bucket.
var seed = maphash.MakeSeed()

type throttle struct {
	clients, addresses, users [buckets]bucket
	// trusted has hashes of the clients that have logged in. The failures of other clients do not hold them up.
	trusted [buckets]atomic.Uint64
}

type bucket struct {
	mu      sync.Mutex
	line    chan struct{} // holds a token for the attempt whose turn is next
	settled chan struct{} // is signalled as an attempt ends
	running int
	clear   time.Time // when the failures will have been paid for
}

// NetworkOf returns what counts as one client: an IPv6 host has a whole /64.
func NetworkOf(address netip.Addr) netip.Addr {
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

// try runs check in its turn. A failure counts unless check says that it was no guess.
func (t *throttle) try(ctx context.Context, from netip.Addr, user string, check func() (guessed bool, err error)) error {
	type client struct {
		from netip.Addr
		user string
	}
	type turn struct {
		*bucket
		limit
	}
	from = NetworkOf(from)
	hash := maphash.Comparable(seed, client{from, user})
	turns, trusted := []turn{{&t.clients[hash%buckets], perClient}}, &t.trusted[hash%buckets]
	if trusted.Load() != hash {
		turns = append(turns, turn{&t.addresses[maphash.Comparable(seed, from)%buckets], perAddress}, turn{&t.users[maphash.String(seed, user)%buckets], perUser})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failed := false
	for _, turn := range turns {
		if !turn.take(ctx, turn.limit) {
			return errThrottled
		}
		defer func() { turn.settle(failed, turn.limit) }()
	}
	guessed, err := check()
	if failed = guessed && err != nil; err == nil {
		trusted.Store(hash)
	}
	return err
}

// take waits for a turn. Attempts that are running count as failures, or many at once would all get one.
func (b *bucket) take(ctx context.Context, l limit) bool {
	b.mu.Lock()
	if b.line == nil {
		b.line, b.settled = make(chan struct{}, 1), make(chan struct{}, 1)
	}
	b.mu.Unlock()
	select {
	case b.line <- struct{}{}:
		defer func() { <-b.line }()
	case <-ctx.Done():
		return false
	}
	for {
		b.mu.Lock()
		wait := max(time.Until(b.clear), 0) + time.Duration(b.running+1-l.burst)*l.interval
		if wait <= 0 {
			b.running++
		}
		b.mu.Unlock()
		if wait <= 0 {
			return true
		}
		select {
		case <-time.After(wait):
		case <-b.settled:
		case <-ctx.Done():
			return false
		}
	}
}

func (b *bucket) settle(failed bool, l limit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running--; failed {
		b.clear = time.Now().Add(max(time.Until(b.clear), 0) + l.interval)
	}
	select {
	case b.settled <- struct{}{}:
	default:
	}
}
