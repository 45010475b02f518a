package format

import (
	"bytes"
	"cmp"

	"github.com/zeebo/xxh3"
)

// Mark is a change's place in the log of the database that it came from. The zero Mark is none.
type Mark struct {
	Era int64 // names the log; only marks of one era can be compared
	// Postgres: the commit before, and the change's LSN. MySQL: the file's number, and the position in that.
	Major, Minor int64
	// Tie counts among changes at one place. Unlike the rest, it can start over.
	Tie int64
}

// Compare orders two marks by their places alone.
func (m Mark) Compare(other Mark) int {
	return cmp.Or(cmp.Compare(m.Major, other.Major), cmp.Compare(m.Minor, other.Minor))
}

// After reports whether m is of another era, or later in the same.
func (m Mark) After(other Mark) bool {
	return m.Era != other.Era || cmp.Or(m.Compare(other), cmp.Compare(m.Tie, other.Tie)) > 0
}

// Transaction is a transaction of the source database. The zero Transaction is none.
type Transaction struct {
	Era, ID int64
	// Commit rises with the order of commits. On a change it may fall short, but it is past the commit before.
	Commit int64
}

const postgresEra = 1

func eraOf(name []byte) int64 { return int64(xxh3.Hash(name) | 2) }

// digits reads a number that is all of text.
func digits(text []byte) (n int64, ok bool) {
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, 0 < len(text) && len(text) <= 18
}

// cutNumber splits text at the last separator, if a number follows that.
func cutNumber(text []byte, separator byte) (before []byte, n int64, ok bool) {
	i := bytes.LastIndexByte(text, separator)
	n, ok = digits(text[i+1:])
	return text[:max(i, 0)], n, ok && i >= 0
}

// parseTransaction reads the id that a connector gives a transaction.
func parseTransaction(id []byte) Transaction {
	if before, n, ok := cutNumber(id, ':'); ok {
		if xid, ok := digits(before); ok { // xid:lsn
			return Transaction{postgresEra, xid, n}
		}
		return Transaction{eraOf(before), n, n} // MySQL's server:number
	}
	if before, position, ok := cutNumber(id, '='); ok { // file=binlog.000001,pos=4
		if name, file, ok := cutNumber(bytes.TrimSuffix(before, []byte(",pos")), '.'); ok {
			return Transaction{eraOf(name), file<<40 | position, file<<40 | position}
		}
	}
	if before, n, ok := cutNumber(id, '-'); ok { // MariaDB's domain-server-number
		if domain, _, ok := cutNumber(before, '-'); ok {
			return Transaction{eraOf(domain), n, n}
		}
	}
	return Transaction{}
}

// parseSequence reads Postgres's source.sequence: two LSNs in a JSON array within a string. The first is null before any commit.
func parseSequence(text []byte) Mark {
	var numbers [2]int64
	n := 0
	for _, c := range text {
		if c-'0' <= 9 && n < len(numbers) {
			numbers[n] = numbers[n]*10 + int64(c-'0')
		} else if c == ',' {
			n++
		}
	}
	if n != 1 || numbers[1] == 0 {
		return Mark{}
	}
	return Mark{Era: postgresEra, Major: numbers[0], Minor: numbers[1]}
}
