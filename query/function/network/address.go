// Package network holds the types inet and cidr, whose values are held as Postgres prints them.
package network

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

const cidrOID types.OID = pgtype.CIDROID

// address is an IP address, and the length of its network's prefix.
type address struct {
	hi, lo uint64 // from the top down, for either family
	width  int    // 32 or 128
	prefix int
}

func fromBytes(raw []byte, prefix int) address {
	var all [16]byte
	copy(all[:], raw)
	return address{binary.BigEndian.Uint64(all[:]), binary.BigEndian.Uint64(all[8:]), 8 * len(raw), prefix}
}

func (a address) appendBytes(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, a.hi), a.lo)[:len(dst)+a.width/8]
}

// ones returns an address of a's family that has the first n bits set, and no network.
func (a address) ones(n int) address {
	return address{^(^uint64(0) >> n), ^(^uint64(0) >> max(n-64, 0)), a.width, a.width}
}

// truncated returns the network of the first n bits.
func (a address) truncated(n int) address {
	return address{a.hi & a.ones(n).hi, a.lo & a.ones(n).lo, a.width, n}
}

func (a address) inverted() address {
	return address{a.hi ^ a.ones(a.width).hi, a.lo ^ a.ones(a.width).lo, a.width, a.prefix}
}

// common returns the number of leading bits on which two networks agree.
func (a address) common(b address) int {
	same := bits.LeadingZeros64(a.hi ^ b.hi)
	if same == 64 {
		same += bits.LeadingZeros64(a.lo ^ b.lo)
	}
	return min(same, a.prefix, b.prefix)
}

// read takes a value apart, which it trusts to be as Postgres prints it.
func read(value []byte) address {
	a, number := address{width: 32, prefix: 32}, uint64(0)
	for i, c := range value {
		switch {
		case c-'0' < 10:
			number = 10*number + uint64(c-'0')
		case c == '.':
			a.hi, number = a.hi<<8|number, 0
		case c == '/':
			a.hi = (a.hi<<8 | number) << 32
			a.prefix, _ = strconv.Atoi(string(value[i+1:]))
			return a
		default:
			a, _ = parseV6(value)
			return a
		}
	}
	a.hi = (a.hi<<8 | number) << 32
	return a
}

func parseV6(text []byte) (address, bool) {
	host, length, slashed := bytes.Cut(text, []byte{'/'})
	ip, err := netip.ParseAddr(string(host))
	raw, prefix := ip.As16(), uint64(128)
	if slashed && err == nil {
		prefix, err = strconv.ParseUint(string(length), 10, 8)
	}
	return fromBytes(raw[:], int(prefix)), err == nil && ip.Zone() == "" && prefix <= 128 && (len(length) < 2 || length[0] != '0')
}

var v4Syntax = regexp.MustCompile(`^(?:0[xX]([[:xdigit:]]{1,8})|(\d+(?:\.\d+){0,3})(\.?))(?:/(\d+))?$`)

// parseV4 also takes the short forms: without the last octets, in hexadecimal, or with the length left to the class.
func parseV4(text []byte, isCIDR bool) (address, bool) {
	parts := v4Syntax.FindStringSubmatch(string(text))
	if parts == nil || parts[1] != "" && !isCIDR || parts[3] != "" && isCIDR {
		return address{}, false
	}
	octets, _ := hex.DecodeString(parts[1] + "0"[:len(parts[1])%2])
	for number := range strings.FieldsFuncSeq(parts[2], func(c rune) bool { return c == '.' }) {
		octet, err := strconv.ParseUint(number, 10, 8)
		if octets = append(octets, byte(octet)); err != nil {
			return address{}, false
		}
	}
	given := 8 * len(octets)
	prefix, err := strconv.Atoi(parts[4])
	if parts[4] == "" {
		if prefix, err = 32, nil; isCIDR {
			prefix = max(given, [...]int{8, 16, 24, 8, 32}[min(bits.LeadingZeros8(^octets[0]), 4)])
		}
		if prefix == 8 && octets[0] == 224 {
			prefix = 4
		}
	}
	return fromBytes(append(octets, 0, 0, 0)[:4], prefix), err == nil && prefix <= 32 && (isCIDR || prefix/8*8 <= given)
}

func parse(dst []byte, t types.Type, text []byte, _ *types.Format) ([]byte, error) {
	var a address
	var ok bool
	if bytes.IndexByte(text, ':') >= 0 {
		a, ok = parseV6(text)
	} else if a = read(text); a.width == 32 && uint(a.prefix) <= 32 && bytes.Equal(a.append(dst, t)[len(dst):], text) {
		ok = true // it is written as it prints, as most are
	} else {
		a, ok = parseV4(text, t.OID == cidrOID)
	}
	switch {
	case !ok:
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t, text)
	case t.OID == cidrOID && a != a.truncated(a.prefix):
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).WithDetail("Value has bits set to right of mask.")
	}
	return a.append(dst, t), nil
}

// The binary form starts with the family, the prefix, whether it is a cidr, and the length.
const header, v4Family = 4, 2

func send(dst []byte, t types.Type, value []byte) ([]byte, error) {
	a := read(value)
	return a.appendBytes(append(dst, byte(v4Family+a.width/128), byte(a.prefix), byte(function.Truth(t.OID == cidrOID)), byte(a.width/8))), nil
}

func receive(dst []byte, t types.Type, data []byte) ([]byte, error) {
	if size := len(data) - header; (size == 4 || size == 16) && int(data[0]) == v4Family+size/16 && int(data[3]) == size && int(data[1]) <= 8*size {
		if a := fromBytes(data[header:], int(data[1])); t.OID != cidrOID || a == a.truncated(a.prefix) {
			return a.append(dst, t), nil
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid external "%s" value`, t)
}

func (a address) appendHost(dst []byte) []byte {
	var raw [16]byte
	a.appendBytes(raw[:0])
	switch {
	case a.width == 32:
		return netip.AddrFrom4([4]byte(raw[:4])).AppendTo(dst)
	case a.hi == 0 && a.lo>>32 == 0 && a.lo>>16 != 0:
		return netip.AddrFrom4([4]byte(raw[12:])).AppendTo(append(dst, "::"...))
	}
	return netip.AddrFrom16(raw).AppendTo(dst)
}

func (a address) appendPrefix(dst []byte) []byte {
	return strconv.AppendInt(append(dst, '/'), int64(a.prefix), 10)
}

func (a address) append(dst []byte, t types.Type) []byte {
	if dst = a.appendHost(dst); a.prefix == a.width && t.OID != cidrOID {
		return dst
	}
	return a.appendPrefix(dst)
}
