package spool

import (
	"bytes"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FuzzSpool holds that whatever commits is given back whole, from a Begin to a Commit, and that no file stays.
func FuzzSpool(f *testing.F) {
	const top, sub = "\xff\xff\xff\xff", "\x00\x00\x00\x03"
	f.Add([]byte("S" + top + "\x01|R" + top + "r|I" + sub + "i|E|A" + top + sub + "|S" + top + "\x00|D" + top + "d|E|c" + top + "0123456789012345678901234"))
	f.Fuzz(func(t *testing.T, messages []byte) {
		fs := vfs.NewMem()
		s := New(fs, "spool")
		for message := range bytes.SplitSeq(messages, []byte("|")) {
			if len(message) == 0 || !s.Takes(message) {
				continue
			}
			committed, err := s.Add(message)
			if err != nil {
				break
			}
			if committed == nil {
				continue
			}
			var kinds []byte
			for reader := committed.Messages(); reader.Wait() == nil; {
				m, _ := reader.Next()
				kinds = append(kinds, m.Body[0])
			}
			if string(bytes.Join(bytes.FieldsFunc(kinds, func(r rune) bool { return bytes.ContainsRune([]byte("IUDTR"), r) }), nil)) != "BC" ||
				committed.Empty() != (len(kinds) == 2) {
				t.Errorf("it gave back %q", kinds)
			}
			if err := committed.Discard(); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if left, _ := fs.List("spool"); len(left) > 0 {
			t.Errorf("%q were left", left)
		}
	})
}
