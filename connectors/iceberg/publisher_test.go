package iceberg

import (
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"
	"pgregory.net/rapid"

	"pilaster/capture"
	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

var seed = flag.Uint64("seed", 1, "for the changes between crashes and pauses")
var stride = flag.Int64("stride", 7, "how far apart the points are at which a publisher is crashed or paused; 1 is before and after each request")

func TestEveryTagKeepsItsRowsThroughMovesAndRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.change("a", 9000, 0, 0)
	p, tags := r.start(nil), map[string]model{}
	for round := range 30 {
		r.change("a", r.random.IntN(300), r.random.IntN(300), r.random.IntN(100))
		r.change("b", r.random.IntN(20), r.random.IntN(2), 0)
		switch r.random.IntN(6) {
		case 0:
			must(t, r.store.Flush(t.Context()))
		case 1:
			must(t, r.store.Compact(t.Context()))
		case 2:
			p = r.start(nil)
		}
		if tag := r.publish(p); round%6 == 0 {
			tags[tag] = r.model.clone()
		}
	}
	for tag, want := range tags {
		r.expect(tag, want)
	}
	if a := r.read("a", "main"); len(a.DataFiles) > 2*tierFiles || strings.HasPrefix(path.Base(a.DataFiles[0]), "1-") {
		t.Errorf("the files were not compacted: %v", a.DataFiles)
	}
}

func TestOnlyWhatChangedIsWritten(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.change("a", 20000, 0, 0)
	r.change("b", 20000, 0, 0)
	p := r.start(nil)
	r.publish(p)
	whole, first := p.Status().BytesWritten, r.read("a", "main").DataFiles[0]
	for range 2 {
		r.change("a", 10, 50, 10)
		must(t, r.store.Compact(t.Context()))
		p = r.start(nil)
		r.publish(p)
		if a, written := r.read("a", "main"), p.Status().BytesWritten; !slices.Contains(a.DataFiles, first) || len(a.DeleteFiles) != 1 || written > whole/20 {
			t.Fatalf("%d bytes were written beside %d, and the table has %v and %v", written, whole, a.DataFiles, a.DeleteFiles)
		}
	}
	if b := r.read("b", "main"); b.Snapshots != 1 || len(b.Tags) != 3 {
		t.Errorf("the unchanged table has %d snapshots, and the tags %v", b.Snapshots, b.Tags)
	}
	before := maps.Clone(r.bucket.all)
	r.change("a", 0, 0, 0)
	if must(t, p.attempt(t.Context(), false)); !maps.EqualFunc(before, r.bucket.all, bytes.Equal) {
		t.Error("a cut was made although no table had changed")
	}
	r.change("b", 0, 1, 0)
	must(t, p.attempt(t.Context(), false))
	r.expect("main", r.model)
}

func TestAnOpenTransactionIsLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.change("a", 5000, 0, 0)
	p := r.start(nil)
	id, value := vector.New(types.IntClass), vector.New(types.IntClass)
	id.AppendWord(7)
	value.AppendWord(-1)
	update := &capture.Changes{Table: 1, Ops: []capture.Op{capture.Update}, Transactions: []int32{0}, Old: []*vector.Vector{id}, New: []*vector.Vector{id, value}}
	must(t, r.store.Apply(t.Context(), &capture.Batch{Tables: []*capture.Changes{update}, Resume: capture.Position{1}}))
	must(t, r.store.Compact(t.Context()))
	r.publish(p)
	r.change("b", 0, 0, 0)
	r.model["a"][7] = -1
	must(t, p.attempt(t.Context(), false))
	r.expect("main", r.model)
}

// stir changes the tables so that a cut has something of every kind to do.
func (r *rig) stir() {
	r.change("a", 3, 3, 3)
	switch {
	case r.model["b"] == nil:
		r.create("b")
		r.change("b", 5, 0, 0)
	case r.random.IntN(3) == 0:
		r.drop("b")
	default:
		r.change("b", 1, 1, 0)
	}
}

func TestACrashAtAnyRequestLeavesTheLastCutWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, *seed)
	r.keep = time.Nanosecond
	r.change("a", tinyRows+1500, 0, 0)
	for limit, whole := int64(1), 0; whole < 3; limit += *stride {
		before := r.model.clone()
		tag := r.publish(r.start(nil))
		r.stir()
		var calls atomic.Int64
		err := r.start(func() error {
			if calls.Add(1) >= limit {
				return fs.ErrPermission // which is not tried again
			}
			return nil
		}).attempt(t.Context(), true)
		if newest := icebergtest.NewestTag(t, r.bucket, "db"); newest == tag {
			r.expect(tag, before)
		} else {
			r.expect(newest, r.model)
		}
		if err == nil {
			whole++
		}
	}
	p := r.start(nil)
	for range 3 {
		r.publish(p)
	}
	r.expectNoOrphans()
}

func TestAPausedWriterDamagesNothingWhenItWakes(t *testing.T) {
	t.Parallel()
	r := newRig(t, *seed)
	r.keep = time.Nanosecond
	r.change("a", 50, 0, 0)
	for limit, whole := int64(1), 0; whole < 3; limit += *stride {
		var calls atomic.Int64
		paused, wake, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		old := r.start(func() error {
			n := calls.Add(1)
			if n == limit {
				close(paused)
			}
			if n >= limit {
				<-wake
			}
			return nil
		})
		r.stir()
		go func() { done <- old.attempt(t.Context(), true) }()
		select {
		case <-paused:
		case err := <-done:
			must(t, err)
			whole++
			continue
		}
		old.options.Store.(*fenced).lost.Store(true)
		p := r.start(nil)
		for range []int{1, 12}[r.random.IntN(2)] { // the second sweeps the versions that it knew
			r.stir()
			must(t, p.attempt(t.Context(), true))
		}
		close(wake)
		if err := <-done; err != nil {
			t.Logf("woken at point %d: %.30s", limit, err)
		}
		r.expect(p.Status().Tag, r.model)
		r.expect("main", r.model)
		r.stir()
		must(t, p.attempt(t.Context(), true))
		r.expect("main", r.model)
	}
}

func TestTheLaterOfTwoPublishersKeepsTheFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t, 6)
	r.change("a", 10, 0, 0)
	first := r.start(nil)
	r.publish(first)
	second := r.start(nil)
	r.publish(second)
	if err := first.attempt(t.Context(), true); !errors.Is(err, errDeposed) {
		t.Errorf("the first got %v", err)
	}
	r.publish(second)
	stranger := r.start(nil)
	stranger.options.Replica, stranger.options.Address = "other", "elsewhere"
	if err := stranger.attempt(t.Context(), true); err == nil || !strings.Contains(err.Error(), "another source") {
		t.Errorf("another source got %v", err)
	}
}

func TestAnotherStoreWithTheSameKeysIsWrittenInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, 7)
	r.change("a", 100, 0, 0)
	r.publish(r.start(nil))
	r.replaceStore()
	r.change("a", 100, 0, 0)
	r.publish(r.start(nil))
}

func TestDamageInTheBucketIsMended(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(key string, data []byte) []byte{
		"lost data":     lose(`public/a/data/`),
		"lost manifest": lose(`public/a/.*manifest`),
		"lost ledger":   lose(`pilaster/cut/`),
		"all lost":      lose(``),
		"garbled data": func(key string, data []byte) []byte {
			if strings.Contains(key, "public/a/data/") {
				return data[:len(data)/2]
			}
			return data
		},
		"written to": func(_ string, data []byte) []byte {
			return bytes.ReplaceAll(data, []byte(`"pilaster.version":"`), []byte(`"pilaster.version":"9`))
		},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, 8)
				r.keep = time.Nanosecond
				r.change("a", tinyRows+10, 0, 0)
				p := r.start(nil)
				r.publish(p)
				for key, data := range r.bucket.all {
					if r.bucket.all[key] = damage(key, data); r.bucket.all[key] == nil {
						delete(r.bucket.all, key)
					}
				}
				if r.change("a", 0, 1, 0); restart {
					p = r.start(nil)
				}
				r.publish(p)
			})
		}
	}
}

func lose(pattern string) func(string, []byte) []byte {
	return func(key string, data []byte) []byte {
		if regexp.MustCompile(pattern).MatchString(key) {
			return nil
		}
		return data
	}
}

func TestOthersFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, 9)
	r.keep = time.Nanosecond
	others := []string{"db/public/b/metadata/v1.metadata.json", "db/public/c/metadata/v1.metadata.json", "db/public/a/data/notes.parquet"}
	for _, key := range others {
		r.bucket.all[key] = []byte("{}")
	}
	r.change("a", 10, 0, 0)
	p := r.start(nil)
	must(t, p.attempt(t.Context(), true))
	r.expect(p.Status().Tag, model{"a": r.model["a"]})
	if b := p.Status().Tables[1]; b.State != Failed || !strings.Contains(b.Reason, "did not write") {
		t.Errorf("b is %+v", b)
	}
	for _, key := range others {
		if string(r.bucket.all[key]) != "{}" {
			t.Errorf("%s was touched", key)
		}
	}
}

func TestAQuietSourceStillLetsOldFilesGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, 10)
	r.keep = time.Nanosecond
	p := r.start(nil)
	for range 3 {
		r.change("a", 10, 5, 0)
		r.publish(p)
	}
	for cuts := int64(0); cuts < p.Status().Cuts; must(t, p.attempt(t.Context(), false)) {
		if cuts = p.Status().Cuts; cuts > 10 {
			t.Fatal("the cuts do not end")
		}
		time.Sleep(2 * time.Millisecond) // the unit of a snapshot's time
	}
	r.expectNoOrphans()
}

func TestFoldersArePlainAndDistinct(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfDistinct(rapid.StringMatching(`[aA_/. é]{0,3}|pilaster`), rapid.ID).Draw(t, "names")
		folders, seen := Folders(names, "pilaster"), map[string]bool{"pilaster": true}
		for _, name := range names {
			folder, isPlain := folders[name], regexp.MustCompile(`^[a-z0-9_]+$`).MatchString
			if seen[folder] || !isPlain(folder) || isPlain(name) && name != "pilaster" && folder != name {
				t.Fatalf("%q became %q", name, folder)
			}
			seen[folder] = true
		}
	})
}

func TestWindowsFindEachKeyOnce(t *testing.T) {
	t.Parallel()
	var pages, keys []int64
	for page := range int64(windowPages + 5) {
		pages, keys = append(pages, 3*page+1), append(keys, (3*page+1)<<pageBits+page, (3*page+2)<<pageBits)
	}
	var found, strays int
	must(t, (&Publisher{pages: semaphore.NewWeighted(windowPages)}).windows(t.Context(), pages, func(set *keySet) error {
		set.add(keys)
		for _, key := range keys {
			if has, covers := set.find(key); has {
				found++
			} else if next, _ := set.find(key + 1); next || covers || set.overlaps(key, key) {
				strays++
			}
		}
		return nil
	}))
	if found != len(pages) || strays > 0 {
		t.Errorf("found %d keys of %d, and %d strays", found, len(pages), strays)
	}
}
