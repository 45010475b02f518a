package binlog

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"pilaster/capture"
	"pilaster/connectors/mysql/wire"
)

func newTestReader(t testing.TB) *Reader {
	r := &Reader{log: &Log{Ours: func([]byte) bool { return true }}, conn: new(wire.Conn), prepared: map[string]*Transaction{}, searching: true}
	r.open, r.at.File = &Transaction{spoolDir: t.TempDir()}, 1
	return r
}

// No server can be made to write these on demand.
func TestEventsThatMeanLoss(t *testing.T) {
	for name, kinds := range map[string][]replication.EventType{
		"an incident":              {replication.INCIDENT_EVENT},
		"an unknown event":         {replication.ANONYMOUS_GTID_EVENT, 99},
		"a transaction has no end": {replication.ANONYMOUS_GTID_EVENT, replication.ANONYMOUS_GTID_EVENT},
		"rows stand alone":         {replication.WRITE_ROWS_EVENTv2},
	} {
		r, err := newTestReader(t), error(nil)
		for _, kind := range kinds {
			err = errors.Join(err, r.take(event{kind: kind, body: make([]byte, 64)}))
		}
		if !errors.Is(err, capture.ErrLost) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

// TestOffsetsPassFourGiB also has events without an end, as MariaDB writes them from 11.4.
func TestOffsetsPassFourGiB(t *testing.T) {
	const start, size, events = 900 << 20, 1 << 30, 9
	r := newTestReader(t)
	r.at.Offset = start
	all := []event{{kind: replication.MARIADB_GTID_EVENT, size: 40, end: start + 40, body: make([]byte, 19)}}
	for range events {
		all = append(all, event{kind: replication.MARIADB_ANNOTATE_ROWS_EVENT, size: size})
	}
	want := uint64(start + 40 + events*size + 500 + 30) // the server left out 500 bytes
	for _, e := range append(all, event{kind: replication.XID_EVENT, size: 30, end: uint32(want)}) {
		if err := r.take(e); err != nil {
			t.Fatal(err)
		}
	}
	if r.Pass(); r.Place() != (Place{File: 1, Offset: want}) {
		t.Errorf("the reader is at %v, want offset %d", r.Place(), want)
	}
}

func TestHistoryIsTheSetOfItsTransactions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, _ := parseHistory(false, nil)
		want := mysql.NewMysqlGTIDSet()
		for range rapid.IntRange(1, 30).Draw(t, "transactions") {
			id := gtid{
				origin: uuid.UUID{rapid.ByteMax(1).Draw(t, "origin")}, number: rapid.Uint64Range(1, 6).Draw(t, "number"),
				tag: mysql.NewTag(rapid.SampledFrom([]string{"", "", "tag"}).Draw(t, "tag")),
			}
			h.add(id)
			if err := want.Update(fmt.Sprintf("%s:%d", strings.TrimSuffix(id.origin.String()+":"+id.tag.String(), ":"), id.number)); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := parseSet(h.appendText(nil)); err != nil || got.String() != want.String() {
			t.Fatalf("got %v (%v), want %v", got, err, want.String())
		}
	})
}

func FuzzPosition(f *testing.F) {
	f.Add([]byte(Position{Server: 1, Place: Place{2, 3, 4}, Born: 5, HasGTIDs: true, GTIDs: []byte("0-1-2")}.Append(nil)))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		p, err := ParsePosition(encoded)
		if err != nil {
			return
		}
		if again, _ := ParsePosition(p.Append(nil)); !reflect.DeepEqual(p, again) || p.String() == "" || p.Reaches(p) != (p.Done == 0 || p.File == 0) {
			t.Errorf("%v came back as %v, or does not reach itself", p, again)
		}
	})
}

// FuzzEvents feeds events, each a kind, a length and a body, and reads all that is kept of them.
func FuzzEvents(f *testing.F) {
	begin := append([]byte{162, 19}, make([]byte, 19)...)
	tableMap := []byte{19, 21, 1, 0, 0, 0, 0, 0, 0, 0, 1, 'd', 0, 1, 't', 0, 2, 3, 15, 2, 9, 0, 3}
	f.Add(slices.Concat(begin, tableMap, []byte{23, 17, 1, 0, 0, 0, 0, 0, 0, 0, 2, 3, 0, 7, 0, 0, 0, 1, 'x', 16, 0}))
	f.Add(slices.Concat(begin, []byte{40, 6, 2, 1, 0, 0, 1, 2}, []byte{38, 14, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 'x'}))
	f.Add(slices.Concat(begin, []byte{2, 27}, make([]byte, 14), []byte("ROLLBACK TO a"), []byte{42, 3, 2, 4, 0}))
	f.Add([]byte{42, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		r := newTestReader(t)
		for c := (wire.Cursor{Rest: data}); len(c.Rest) > 0 && r.state != complete; {
			if r.take(event{kind: replication.EventType(c.Uint(1)), body: c.Bytes(int(c.Uint(1)))}) != nil {
				return
			}
		}
		var m *TableMap
		for range r.open.Events {
			e, err := r.open.Next()
			if err != nil {
				t.Fatal(err)
			}
			if _, description, ok := e.Map(); ok {
				m, _ = ParseTableMap(description)
			} else if rows, err := ParseRows(e); err == nil && m != nil && len(rows.Images) > 0 {
				if rest, err := m.Split(rows.Images, make([][]byte, len(m.Layouts))); err == nil && len(rest) >= len(rows.Images) {
					t.Error("a row took no bytes")
				}
			}
		}
	})
}
