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

// maxTrusted is how many clients that have logged in are remembered.
const maxTrusted = 1 << 12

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

// seed keeps a client from choosing a name whose hash is another's.
var seed = maphash.MakeSeed()

type key struct {
	limit
	from netip.Addr
	user uint64 // a hash, since a name can be long
}

type throttle struct {
	// trusted has hashes of the clients that have logged in. The failures of other clients do not hold them up.
	trusted [maxTrusted]atomic.Uint64

	mu sync.Mutex
	// lines has a key only while an attempt uses it or its failures are unpaid for, which is seconds. So the limit on
	// connections that have yet to log in, and the rates above, bound it.
	lines map[key]*line
}

type line struct {
	head    chan struct{} // holds a token for the attempt whose turn is next
	settled chan struct{} // is signalled as an attempt ends

	users, running int
	clear          time.Time // when the failures will have been paid for
	expiry         *time.Timer
}

// NetworkOf returns what counts as one client: an IPv6 host has a whole /64.
func NetworkOf(address netip.Addr) netip.Addr {
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

// try runs check in its turn.
func (t *throttle) try(ctx context.Context, from netip.Addr, user string, check func() error) error {
	client := key{perClient, NetworkOf(from), maphash.String(seed, user)}
	hash := maphash.Comparable(seed, client)
	keys, trusted := []key{client}, &t.trusted[hash%maxTrusted]
	if trusted.Load() != hash {
		keys = append(keys, key{limit: perAddress, from: client.from}, key{limit: perUser, user: client.user})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failed := false
	for _, k := range keys {
		l := t.join(k)
		taken := t.take(ctx, l, k.limit)
		defer func() { t.leave(k, l, taken, failed) }()
		if !taken {
			return errThrottled
		}
	}
	err := check()
	if failed = err != nil; !failed {
		trusted.Store(hash)
	}
	return err
}

func (t *throttle) join(k key) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[key]*line{}
	}
	if t.lines[k] == nil {
		t.lines[k] = &line{head: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
	}
	t.lines[k].users++
	return t.lines[k]
}

// take waits for a turn. Attempts that are running count as failures, or many at once would all get one.
func (t *throttle) take(ctx context.Context, l *line, by limit) bool {
	select {
	case l.head <- struct{}{}:
		defer func() { <-l.head }()
	case <-ctx.Done():
		return false
	}
	for {
		t.mu.Lock()
		wait := max(time.Until(l.clear), 0) + time.Duration(l.running+1-by.burst)*by.interval
		if wait <= 0 {
			l.running++
		}
		t.mu.Unlock()
		if wait <= 0 {
			return true
		}
		select {
		case <-time.After(wait):
		case <-l.settled:
		case <-ctx.Done():
			return false
		}
	}
}

func (t *throttle) leave(k key, l *line, taken, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.users--; taken {
		l.running--
	}
	if failed {
		l.clear = time.Now().Add(max(time.Until(l.clear), 0) + k.interval)
	}
	select {
	case l.settled <- struct{}{}:
	default:
	}
	if l.expiry != nil {
		l.expiry.Stop()
	}
	l.expiry = time.AfterFunc(time.Until(l.clear), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if l.users == 0 && !time.Now().Before(l.clear) && t.lines[k] == l {
			delete(t.lines, k)
		}
	})
}
