package postgres

import (
	"strings"
	"testing"

	"pilaster/capture"
	"pilaster/capture/capturetest"
	"pilaster/connectors/postgres/decode"
	"pilaster/connectors/postgres/wire"
)

// FuzzReplicationMessages holds that no message, live or in bulk, moves the stream backwards.
func FuzzReplicationMessages(f *testing.F) {
	f.Add(byte(wire.CopyData), []byte("k\x00\x00\x00\x00\x00\x00\x01\x00"+strings.Repeat("\x00", 9)))
	f.Add(byte(wire.CopyData), []byte("w"+strings.Repeat("\x00", 24)+"B"+strings.Repeat("\x01", 20)))
	f.Add(byte(wire.CopyData), []byte("\x00\x01\x00\x00\x00\x15B"+strings.Repeat("\x01", 20)))
	f.Add(byte(wire.ErrorResponse), []byte("SERROR\x00C22021\x00Mtext\x00Wslot\x00\x00"))
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		const start = 100
		for _, live := range []bool{true, false} {
			feed := capture.NewFeed(capturetest.NewSink())
			st, err := new(Source).newStream(feed, decode.At(start))
			must(t, err)
			handle := st.handleLive
			if !live {
				bulk := &bulkRead{stream: st}
				bulk.asked, handle = append(bulk.asked, 2*start), bulk.handle
			}
			_ = feed.Fill(t.Context(), func(b *capture.Builder) error {
				_, err := handle(b, wire.Message{Kind: kind, Body: body})
				return err
			})
			if st.decoder.LSN() < start {
				t.Errorf("the stream went back to %s", st.decoder.LSN())
			}
		}
	})
}

// FuzzSnapshotText holds that no transaction is seen together with one half the numbers away.
func FuzzSnapshotText(f *testing.F) {
	f.Add("10:20:10,14", uint32(12))
	f.Fuzz(func(t *testing.T, snapshot string, id uint32) {
		if seen, _ := seesAll(snapshot, []capture.TransactionID{capture.TransactionID(id), capture.TransactionID(id + 1<<31)}); seen {
			t.Errorf("%q sees both", snapshot)
		}
	})
}

// FuzzHistory holds that a timeline's history and the log's tail are read without a panic, and
// that the tail is never accepted before its last transaction has come.
func FuzzHistory(f *testing.F) {
	f.Add([]byte("1\t0/3000158\tno recovery target specified\n"))
	f.Add([]byte("k\x00\x00\x00\x00\x00\x00\x01\x00"))
	f.Add([]byte("w" + strings.Repeat("\x00", 24) + "B" + strings.Repeat("\x01", 20)))
	f.Fuzz(func(t *testing.T, body []byte) {
		forkOf(string(body), 1)
		check := tailCheck{at: decode.Position{LSN: 100}, awaitsLast: true}
		if done, err := check.see(body); done && err == nil {
			t.Errorf("%q was accepted", body)
		}
	})
}
