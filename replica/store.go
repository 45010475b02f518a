package replica

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"pilaster/internal/bucket"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
	"pilaster/objectstore"
	"pilaster/objectstore/cache"
	"pilaster/query/bind"
	"pilaster/replica/report"
)

const (
	cacheName       = "cache"
	projectionsName = "projections"
)

// storeNameForm keeps what a bucket says from leading out of the data directory.
var storeNameForm = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// StoreOptions name the object storage that holds the replica. Without a URL, the data directory does.
type StoreOptions struct {
	URL        string
	CacheBytes int64         // on the disk; zero is a share of what is free
	Grace      time.Duration // for which garbage stays; zero is a default
	// Standby, if set, is called when another writer is found at work, and its result once that has ended.
	Standby func() (done func())
}

// remote is a replica's store, as its writer or a reader has it.
type remote struct {
	objectstore.Options
	meter *bucket.Metered
	last  *objectstore.Header // at the start, or nil if the store was empty
	setup setup               // likewise

	tenure *tenure // on the writer
	reader *objectstore.Reader
}

// setup is what a store says of its replica, apart from the journals.
type setup struct {
	Roster json.RawMessage
	// Gates has, by database, the URL at which a source's roles log in. It has no user or password.
	Gates map[string]string `json:",omitempty"`
	// Login is the SCRAM verifier of the built-in login.
	Login string `json:",omitempty"`

	entries []entry
}

func (s setup) encode() json.RawMessage {
	encoded, _ := json.Marshal(s) // it holds nothing that could fail
	return encoded
}

func (s *remote) readSetup(h *objectstore.Header) (found setup, err error) {
	if err = json.Unmarshal(h.Setup, &found); err != nil || !storeNameForm.MatchString(h.Store) {
		return found, fmt.Errorf("the description of store %s is damaged", s.Bucket)
	}
	if found.entries, err = decodeRoster(found.Roster); err != nil {
		return found, fmt.Errorf("store %s %w", s.Bucket, err)
	}
	return found, nil
}

// lookAtStore changes nothing.
func lookAtStore(ctx context.Context, options Options) (*remote, error) {
	b, err := bucket.Open(options.Store.URL)
	if err != nil {
		return nil, fmt.Errorf("the store: %w", err)
	}
	s := &remote{meter: &bucket.Metered{Bucket: b}}
	s.Options = objectstore.Options{Tuning: objectstore.DefaultTuning(), Bucket: s.meter, FS: vfs.Disk, Dir: options.Dir, Log: options.logger()}
	s.Grace = cmp.Or(options.Store.Grace, s.Grace)
	return s, s.look(ctx)
}

func (s *remote) look(ctx context.Context) (err error) {
	if s.last, err = objectstore.Look(ctx, s.Bucket, s.Tuning); s.last != nil {
		s.setup, err = s.readSetup(s.last)
	}
	return err
}

// openCache removes those of other stores. missing is the error of reading a container that has left the bucket.
func (s *remote) openCache(store string, limit int64, missing error) (err error) {
	root := filepath.Join(s.Dir, cacheName)
	others, _ := s.FS.List(root) // there may be none yet
	for _, other := range others {
		if other != store && storeNameForm.MatchString(other) {
			err = errors.Join(err, s.FS.RemoveAll(filepath.Join(root, other)))
		}
	}
	if err == nil {
		s.Cache, err = cache.Open(cache.Options{Bucket: s.Bucket, FS: s.FS, Dir: filepath.Join(root, store), Limit: limit, Missing: missing})
	}
	return err
}

// stopWaiting comes before the journals are closed.
func (s *remote) stopWaiting() {
	if s != nil && s.tenure != nil {
		s.tenure.StopWaiting()
	}
}

func (s *remote) close() {
	if s != nil && s.tenure != nil {
		s.tenure.Close()
	}
	if s != nil && s.Cache != nil {
		s.Cache.Close()
	}
}

// StoredLogin returns the verifier of the built-in login that the store has, or "".
func (r *Replica) StoredLogin() string {
	if r.remote == nil {
		return ""
	}
	return r.remote.setup.Login
}

// report returns nil without a store.
func (s *remote) report() *report.Store {
	if s == nil {
		return nil
	}
	var standing objectstore.Standing
	role := report.Reader
	if s.tenure != nil {
		standing, role = s.tenure.Standing(), report.Writer
	} else {
		standing = s.reader.Standing()
	}
	r := &report.Store{
		URL: s.Bucket.String(), Role: role, Term: int64(standing.Term), Segment: int64(standing.Seq), Error: message(standing.Err),
		BehindSeconds: standing.Behind.Seconds(), WriterIsGone: standing.WriterIsGone, UnsentBytes: standing.OwedBytes,
		Requests:  map[string]int64{"get": s.meter.Gets.Load(), "put": s.meter.Puts.Load(), "list": s.meter.Lists.Load(), "delete": s.meter.Deletes.Load()},
		ReadBytes: s.meter.BytesRead.Load(), WrittenBytes: s.meter.BytesWritten.Load(),
	}
	r.CacheBytes, r.CacheLimitBytes = s.Cache.Usage()
	return r
}

func (r *Replica) storeView() *bind.SystemView {
	type row = *report.Store
	rows := func(*catalog.Catalog) []row {
		if r.remote == nil {
			return nil
		}
		return []row{r.remote.report()}
	}
	requests := func(kind string) field[row] {
		return count(kind+"_requests", func(s row) int64 { return s.Requests[kind] })
	}
	return view("store", rows,
		text("url", func(s row) string { return s.URL }),
		text("role", func(s row) string { return s.Role }),
		text("state", row.State),
		count("term", func(s row) int64 { return s.Term }),
		count("segment", func(s row) int64 { return s.Segment }),
		field[row]{"behind_seconds", types.Float8, func(s row) types.Value { return types.Value{Word: vector.FloatWord(s.BehindSeconds)} }},
		count("unsent_bytes", func(s row) int64 { return s.UnsentBytes }),
		count("cache_bytes", func(s row) int64 { return s.CacheBytes }),
		count("cache_limit_bytes", func(s row) int64 { return s.CacheLimitBytes }),
		requests("get"), requests("put"), requests("list"), requests("delete"),
		count("read_bytes", func(s row) int64 { return s.ReadBytes }),
		count("written_bytes", func(s row) int64 { return s.WrittenBytes }),
		text("error", func(s row) string { return s.Error }),
	)
}
