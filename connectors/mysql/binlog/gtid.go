package binlog

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// gtid names a transaction. MySQL numbers them by origin and tag, and MariaDB by domain. The number of an anonymous one is 0.
type gtid struct {
	origin         uuid.UUID
	tag            mysql.Tag
	domain, server uint32
	number         uint64
}

// history is the set of the transactions that have been read. It is printed once for each of them, so that must be cheap.
type history interface {
	add(gtid)
	appendText(dst []byte) []byte
}

func parseHistory(mariadb bool, text []byte) (history, error) {
	if !mariadb {
		set, err := mysql.ParseMysqlGTIDSet(string(text))
		if err != nil {
			return nil, err
		}
		return &mysqlHistory{set: set, text: set.String()}, nil
	}
	h := new(mariadbHistory)
	for field := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		last, err := mysql.ParseMariadbGTID(field)
		if err != nil {
			return nil, err
		}
		h.add(gtid{domain: last.DomainID, server: last.ServerID, number: last.SequenceNumber})
	}
	return h, nil
}

// mysqlHistory is a set, and a run of consecutive transactions that has yet to be merged into it.
type mysqlHistory struct {
	set    mysql.GTIDSet
	text   string // of set
	prefix string // the run's text up to its last number
	last   gtid
}

func (h *mysqlHistory) add(next gtid) {
	if h.prefix == "" || next.origin != h.last.origin || next.tag != h.last.tag || next.number != h.last.number+1 {
		if h.prefix != "" {
			_ = h.set.Update(h.prefix + strconv.FormatUint(h.last.number, 10)) // the text is our own
			h.text = h.set.String()
		}
		name := strings.TrimSuffix(next.origin.String()+":"+next.tag.String(), ":")
		h.prefix = fmt.Sprintf("%s:%d-", name, next.number)
	}
	h.last = next
}

func (h *mysqlHistory) appendText(dst []byte) []byte {
	if dst = append(dst, h.text...); h.prefix == "" {
		return dst
	} else if h.text != "" {
		dst = append(dst, ',')
	}
	return strconv.AppendUint(append(dst, h.prefix...), h.last.number, 10)
}

// mariadbHistory has the last transaction of each domain.
type mariadbHistory []gtid

func (h *mariadbHistory) add(next gtid) {
	if i := slices.IndexFunc(*h, func(g gtid) bool { return g.domain == next.domain }); i >= 0 {
		(*h)[i] = next
	} else {
		*h = append(*h, next)
	}
}

func (h *mariadbHistory) appendText(dst []byte) []byte {
	for i, g := range *h {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(strconv.AppendUint(dst, uint64(g.domain), 10), '-')
		dst = append(strconv.AppendUint(dst, uint64(g.server), 10), '-')
		dst = strconv.AppendUint(dst, g.number, 10)
	}
	return dst
}

func parseSet(text []byte) (mysql.GTIDSet, error) {
	if bytes.ContainsRune(text, ':') {
		return mysql.ParseMysqlGTIDSet(string(text))
	}
	return mysql.ParseMariadbGTIDSet(string(text))
}

// Contains reports whether one set of GTIDs, of either flavor, has all of another.
func Contains(set, subset []byte) bool {
	a, errA := parseSet(set)
	b, errB := parseSet(subset)
	return len(subset) == 0 || errA == nil && errB == nil && a.Contain(b)
}

// decodes reports whether one of go-mysql's decoders succeeds. They panic on an event that is cut short.
func decodes(decode func() error) (ok bool) {
	defer func() { _ = recover() }() // which leaves ok false
	return decode() == nil
}
