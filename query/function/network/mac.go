package network

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// A MAC address is held as it prints, which also sorts as it does. Taken apart, it fills a word from the top.
func init() {
	for oid, parse := range map[types.OID]func([]byte) (uint64, error){pgtype.MacaddrOID: parseMAC, pgtype.Macaddr8OID: parseMAC8} {
		types.RegisterCodec(oid, types.Codec{Send: sendMAC, Receive: receiveMAC, Parse: func(dst []byte, t types.Type, text []byte, _ *types.Format) ([]byte, error) {
			mac, err := parse(text)
			return appendMAC(dst, t, mac), err
		}})
		function.DefineKeys(oid, nil, func(types.Type) (function.KeyFunc, error) { return nil, nil })
	}
	const both, vendorBits = "macaddr macaddr8", 0xffffff << 40
	function.DefineEach(both, "~ (T) T", changingMAC(func(a, _ uint64) uint64 { return ^a }))
	function.DefineEach(both, "& (T T) T", changingMAC(func(a, b uint64) uint64 { return a & b }))
	function.DefineEach(both, "| (T T) T", changingMAC(func(a, b uint64) uint64 { return a | b }))
	function.DefineEach(both, "trunc (T) T", changingMAC(func(a, _ uint64) uint64 { return a & vendorBits }))
	function.Define("macaddr8_set7bit (macaddr8) macaddr8", changingMAC(func(a, _ uint64) uint64 { return a | 2<<56 }))
	function.DefineCasts("macaddr", "macaddr8", function.Implicit, changingMAC(func(a, _ uint64) uint64 { return widenMAC(a) }))
	function.DefineCasts("macaddr8", "macaddr", function.Implicit, function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		wide := readMAC(r.Bytes(0))
		if narrow := wide&vendorBits | wide&0xffffff<<16; widenMAC(narrow) == wide {
			return appendMAC(dst, r.Result, narrow), nil
		}
		return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "macaddr8 data out of range to convert to macaddr")
	}))
}

func widenMAC(mac uint64) uint64 { return mac>>40<<40 | 0xfffe<<24 | mac>>16&0xffffff }

func readMAC(value []byte) (mac uint64) {
	nibble := func(c byte) uint64 { return uint64(c&0xf + c>>6*9) }
	for at := 0; at+1 < len(value) && at < 24; at += 3 {
		mac |= (nibble(value[at])<<4 | nibble(value[at+1])) << (56 - at/3*8)
	}
	return mac
}

func appendMAC(dst []byte, t types.Type, mac uint64) []byte {
	const digits = "0123456789abcdef"
	for range t.Length() {
		dst, mac = append(dst, digits[mac>>60], digits[mac>>56&0xf], ':'), mac<<8
	}
	return dst[:len(dst)-1]
}

func changingMAC(f func(a, b uint64) uint64) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendMAC(dst, r.Result, f(readMAC(r.Bytes(0)), readMAC(r.BytesOr(1, nil)))), nil
	})
}

// macSpellings are the forms of macaddr's input. Octets between colons or dashes may have any number of digits.
var macSpellings = func() (list []*regexp.Regexp) {
	for i, form := range []string{"x:x:x:x:x:x", "x-x-x-x-x-x", "xxx:xxx", "xxx-xxx", `xx\.xx\.xx`, "xx-xx-xx", "xxxxxx"} {
		octet := `\s*([[:xdigit:]]{2}|[[:xdigit:]]\b)`
		if i < 2 {
			octet = `\s*(?:0[xX])?([[:xdigit:]]+)`
		}
		list = append(list, regexp.MustCompile("^"+strings.ReplaceAll(form, "x", octet)+`\s*$`))
	}
	return list
}()

func parseMAC(text []byte) (mac uint64, _ error) {
	if mac, ok := parsePlainMAC(text); ok {
		return mac, nil
	}
	for _, spelling := range macSpellings {
		octets := spelling.FindSubmatch(text)
		if octets == nil {
			continue
		}
		for _, octet := range octets[1:] {
			n, err := strconv.ParseUint(string(octet), 16, 8)
			if err != nil {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `invalid octet value in "macaddr" value: "%s"`, text)
			}
			mac = mac<<8 | n
		}
		return mac << 16, nil
	}
	return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type macaddr: "%s"`, text)
}

// parsePlainMAC reads six pairs of digits, with a colon, a dash or nothing between each two.
func parsePlainMAC(text []byte) (mac uint64, ok bool) {
	var octets [8]byte
	step := (len(text) + 1) / 6
	ok = len(text) == 12 || len(text) == 17 && (text[2] == ':' || text[2] == '-')
	for i := 0; ok && i < 6; i++ {
		_, err := hex.Decode(octets[i:], text[i*step:][:2])
		ok = err == nil && (step == 2 || i == 0 || text[i*step-1] == text[2])
	}
	return binary.BigEndian.Uint64(octets[:]), ok
}

// parseMAC8 reads six or eight pairs of digits, after each of which one and the same separator may stand.
func parseMAC8(text []byte) (mac uint64, _ error) {
	rest, count, separator := bytes.TrimSpace(text), 0, byte(0)
	for ; len(rest) >= 2; count++ {
		n, err := strconv.ParseUint(string(rest[:2]), 16, 8)
		if err != nil {
			break
		}
		if mac, rest = mac<<8|n, rest[2:]; len(rest) > 0 && strings.IndexByte(":-.", rest[0]) >= 0 && (separator == 0 || separator == rest[0]) {
			separator, rest = rest[0], rest[1:]
		}
	}
	switch {
	case len(rest) > 1 || count != 6 && count != 8: // Postgres overlooks one last character
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type macaddr8: "%s"`, text)
	case count == 6:
		return widenMAC(mac << 16), nil
	}
	return mac, nil
}

func sendMAC(dst []byte, t types.Type, value []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint64(dst, readMAC(value))[:len(dst)+int(t.Length())], nil
}

func receiveMAC(dst []byte, t types.Type, data []byte) ([]byte, error) {
	var octets [8]byte
	copy(octets[:], data)
	switch mac := binary.BigEndian.Uint64(octets[:]); len(data) {
	case int(t.Length()):
		return appendMAC(dst, t, mac), nil
	case 6:
		return appendMAC(dst, t, widenMAC(mac)), nil
	}
	return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}
