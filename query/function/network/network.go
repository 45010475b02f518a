package network

import (
	"bytes"
	"math/bits"
	"strconv"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	key := function.BytesKey(func(dst []byte, in *vector.Vector, row int) []byte {
		a := read(in.Bytes(row))
		return a.appendBytes(append(a.truncated(a.prefix).appendBytes(append(dst, byte(a.width))), byte(a.prefix)))
	})
	for _, name := range []string{"inet", "cidr"} {
		t, _ := types.Builtin(name)
		types.RegisterCodec(t.OID, types.Codec{Parse: parse, Send: send, Receive: receive})
		function.DefineKeys(t.OID, nil, func(types.Type) (function.KeyFunc, error) { return key, nil })
	}
	network := changing(func(a address) address { return a.truncated(a.prefix) })
	function.DefineCasts("cidr", "inet", function.Implicit, changing(func(a address) address { return a }))
	function.DefineCasts("inet", "cidr", function.Assignment, network)
	function.Define("network (inet) cidr", network)
	function.Define("netmask (inet) inet", changing(func(a address) address { return a.ones(a.prefix) }))
	function.Define("hostmask (inet) inet", changing(func(a address) address { return a.ones(a.prefix).inverted() }))
	function.Define("~ inetnot (inet) inet", changing(address.inverted))
	function.Define("broadcast (inet) inet", changing(func(a address) address {
		return a.inverted().truncated(a.prefix).inverted()
	}))
	function.DefineEach("inet cidr", "set_masklen (T int4) T", function.Bytes(appendWithPrefix))
	function.Define("masklen (inet) int4", function.Words(func(r *function.Row) (int64, error) { return int64(read(r.Bytes(0)).prefix), nil }))
	function.Define("family (inet) int4", function.Words(func(r *function.Row) (int64, error) {
		return 4 + 2*function.Truth(bytes.IndexByte(r.Bytes(0), ':') >= 0), nil
	}))
	function.Define("host (inet) text", function.Slices(func(r *function.Row) ([]byte, error) {
		host, _, _ := bytes.Cut(r.Bytes(0), []byte{'/'})
		return host, nil
	}))
	function.Define("abbrev (inet) text", function.Identity)
	function.Define("abbrev (cidr) text", function.Bytes(appendAbbreviated))

	within := func(a, b address) bool { return a.width == b.width && a.common(b) == b.prefix }
	for names, test := range map[string]func(a, b address) bool{
		"<<= network_subeq": within, ">>= network_supeq": func(a, b address) bool { return within(b, a) },
		"<< network_sub":     func(a, b address) bool { return a.prefix > b.prefix && within(a, b) },
		">> network_sup":     func(a, b address) bool { return b.prefix > a.prefix && within(b, a) },
		"&& network_overlap": func(a, b address) bool { return within(a, b) || within(b, a) },
		"inet_same_family":   func(a, b address) bool { return a.width == b.width },
	} {
		function.Define(names+" (inet inet) bool", function.Bools(func(r *function.Row) (bool, error) { return test(pairOf(r)), nil }))
	}
	function.Define("& inetand (inet inet) inet", combining("AND", func(a, b address) address {
		return address{a.hi & b.hi, a.lo & b.lo, a.width, max(a.prefix, b.prefix)}
	}))
	function.Define("| inetor (inet inet) inet", combining("OR", func(a, b address) address {
		return address{a.hi | b.hi, a.lo | b.lo, a.width, max(a.prefix, b.prefix)}
	}))
	function.Define("inet_merge (inet inet) cidr", combining("merge", func(a, b address) address { return a.truncated(a.common(b)) }))
	function.Define("+ inetpl (inet int8) inet", moving(0, 1))
	function.Define("+ int8pl_inet (int8 inet) inet", moving(1, 1))
	function.Define("- inetmi_int8 (inet int8) inet", moving(0, -1))
	function.Define("- inetmi (inet inet) int8", function.Words(distance))
}

// pairOf reads two arguments, and a constant among them only once.
func pairOf(r *function.Row) (a, b address) {
	kept := function.StateOf[[2]address](r.Call)
	for n := range kept {
		if !r.IsConst(n) || kept[n].width == 0 {
			kept[n] = read(r.Bytes(n))
		}
	}
	return kept[0], kept[1]
}

func changing(change func(address) address) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return change(read(r.Bytes(0))).append(dst, r.Result), nil
	})
}

func errFamilies(verb string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot %s inet values of different sizes", verb)
}

func combining(verb string, combine func(a, b address) address) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		a, b := pairOf(r)
		if a.width != b.width {
			return nil, errFamilies(verb)
		}
		return combine(a, b).append(dst, r.Result), nil
	})
}

func appendWithPrefix(dst []byte, r *function.Row) ([]byte, error) {
	a := read(r.Bytes(0))
	switch a.prefix = int(r.Word(1)); {
	case a.prefix == -1:
		a.prefix = a.width
	case a.prefix < 0 || a.prefix > a.width:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid mask length: %d", a.prefix)
	case r.Result.OID == cidrOID:
		a = a.truncated(a.prefix)
	}
	return a.append(dst, r.Result), nil
}

// appendAbbreviated leaves out the octets that lie beyond the prefix.
func appendAbbreviated(dst []byte, r *function.Row) ([]byte, error) {
	a := read(r.Bytes(0))
	if a.width != 32 {
		return a.appendPrefix(a.appendShortGroups(dst)), nil
	}
	dst = a.appendHost(dst)
	return a.appendPrefix(dst[:len(dst)-len(".0")*min((a.width-a.prefix)/8, 3)]), nil
}

// appendShortGroups writes the groups of an IPv6 network that its prefix reaches, and at least two.
func (a address) appendShortGroups(dst []byte) []byte {
	raw, count, start := a.appendBytes(make([]byte, 0, 16)), max((a.prefix+15)/16, 2), len(dst)
	group := func(i int) uint64 { return uint64(raw[2*i])<<8 | uint64(raw[2*i+1]) }
	// As in Postgres, a run of zeros that is not the longest so far goes on counting at the next.
	var gap, run struct{ from, length int }
	for i := 0; i <= count; i++ {
		switch {
		case i < count && group(i) == 0:
			if run.length++; run.length == 1 {
				run.from = i
			}
		case run.length > gap.length:
			gap, run.length = run, 0
		}
	}
	dotted := gap.from == 0 && gap.length < count && (gap.length == 6 || gap.length == 5 && group(5) == 0xffff || gap.length == 7 && raw[14] != 0 && raw[15] != 1)
	for i := range count {
		switch {
		case i >= gap.from && i < gap.from+gap.length:
			dst = append(dst, "::"[:function.Truth(i == gap.from)+function.Truth(i == count-1)]...)
		case dotted && i >= 6:
			if dst = strconv.AppendUint(append(dst, ":."[i-6]), uint64(raw[2*i]), 10); i == 6 || a.prefix > 120 {
				dst = strconv.AppendUint(append(dst, '.'), uint64(raw[2*i+1]), 10)
			}
		default:
			dst = strconv.AppendUint(append(dst, ":"[:min(len(dst)-start, 1)]...), group(i), 16)
		}
	}
	return dst
}

var errRange = sqlerr.New(sqlerr.NumericValueOutOfRange, "result is out of range")

// number returns an address as an integer of 128 bits.
func (a address) number() (hi, lo uint64) {
	if a.width == 32 {
		return 0, a.hi >> 32
	}
	return a.hi, a.lo
}

func moving(addressArg int, sign int64) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		a, step := read(r.Bytes(addressArg)), sign*r.Word(1-addressArg)
		hi, lo := a.number()
		lo, carry := bits.Add64(lo, uint64(step), 0)
		hi, carry = bits.Add64(hi, uint64(step>>63), carry)
		if carry != uint64(step)>>63 || a.width == 32 && hi|lo>>32 != 0 {
			return nil, errRange
		}
		if a.hi, a.lo = hi, lo; a.width == 32 {
			a.hi, a.lo = lo<<32, 0
		}
		return a.append(dst, r.Result), nil
	})
}

// distance wraps around at 128 bits, as it does in Postgres.
func distance(r *function.Row) (int64, error) {
	a, b := pairOf(r)
	aHi, aLo := a.number()
	bHi, bLo := b.number()
	switch difference, borrow := bits.Sub64(aLo, bLo, 0); {
	case a.width != b.width:
		return 0, errFamilies("subtract")
	case int64(aHi-bHi-borrow) != int64(difference)>>63:
		return 0, errRange
	default:
		return int64(difference), nil
	}
}
