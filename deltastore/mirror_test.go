package deltastore

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"pilaster/internal/vfs"
)

func newMirror(t testing.TB) *Mirror {
	j, err := OpenJournal(vfs.NewSimulated(), "/journal", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	return NewMirror(j)
}

func batchOf(k, value []byte) []byte {
	var batch pebble.Batch
	_ = batch.Set(k, value, nil)
	return batch.Repr()
}

func TestAMirrorRefusesALaterFormat(t *testing.T) {
	if err := newMirror(t).Absorb(batchOf(key(keyVersion), []byte{formatVersion + 1})); !errors.Is(err, errors.ErrUnsupported) {
		t.Error(err)
	}
}

func TestDeletionsThatComeBackAfterAnOlderDumpAreKept(t *testing.T) {
	m, saved := newMirror(t), batchOf(key(keyDeletions, 5, 1), (&Deletions{[]int64{1}, []int64{2}}).append(nil))
	m.Settle()
	if err := errors.Join(m.Absorb(saved), m.Replace(func() ([]byte, error) { return nil, nil }), m.Absorb(saved)); err != nil {
		t.Fatal(err)
	}
	if news, err := m.News(); err != nil || len(news.Orphaned) > 0 {
		t.Errorf("the deletions of %v are to be forgotten (%v)", news.Orphaned, err)
	}
}

// Whatever a mirror is given, its journal stays usable.
func FuzzMirroredBatches(f *testing.F) {
	f.Add(batchOf(key(keyTable, 5), []byte(`{"ID": 5}`)))
	f.Add(batchOf(key(keyDeletions, 5, 1), (&Deletions{[]int64{1}, []int64{2}}).append(nil)))
	f.Add(batchOf(key(keyLate), []byte{7}))
	m := newMirror(f)
	f.Fuzz(func(t *testing.T, batch []byte) {
		if m.Absorb(batch) == nil {
			_, _ = m.News()
		}
		if m.Settle(); m.Sync() != nil {
			t.Fatal("the journal is broken")
		}
	})
}
