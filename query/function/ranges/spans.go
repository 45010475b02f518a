package ranges

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

// spans is a multirange taken apart. Once normalized, its ranges are in order, and none is empty or touches the next.
type spans []span

// read adds the ranges in a value, which it trusts to be a range or a multirange as Postgres prints it.
func (m spans) read(element types.OID, value []byte) (spans, error) {
	for item, rest := cutValue(value); item != nil; item, rest = cutValue(rest) {
		m = append(m, span{})
		if err := m[len(m)-1].read(element, item); err != nil {
			return m, err
		}
	}
	return m, nil
}

// cutValue returns the first range that is not empty, or nil. No bound prints with a bracket.
func cutValue(values []byte) (item, rest []byte) {
	start := 0
	for i, c := range values {
		switch c {
		case '[', '(':
			start = i
		case ']', ')':
			return values[start : i+1], values[i+1:]
		}
	}
	return nil, nil
}

func (m spans) append(dst []byte, f *types.Format) []byte {
	dst = append(dst, '{')
	for i := range m {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = m[i].append(dst, f)
	}
	return append(dst, '}')
}

func (m spans) hull() span {
	if len(m) == 0 {
		return span{}
	}
	return span{element: m[0].element, filled: true, lo: m[0].lo, hi: m[len(m)-1].hi}
}

// normalized works in place.
func (m spans) normalized() spans {
	slices.SortStableFunc(m, func(a, b span) int { return cmp.Or(a.compare(&a.lo, &b.lo), a.compare(&a.hi, &b.hi)) })
	kept := m[:0]
	for i := range m {
		if last := len(kept) - 1; last < 0 || kept[last].precedes(&m[i]) && !kept[last].adjoins(&m[i]) {
			kept = append(kept, m[i])
		} else {
			kept[last], _ = hull(&kept[last], &m[i]) // the bounds have passed their checks
		}
	}
	return kept
}

func (m spans) contains(other spans) bool {
	for i := range other {
		for len(m) > 0 && m[0].precedes(&other[i]) {
			m = m[1:]
		}
		if len(m) == 0 || !m[0].contains(&other[i]) {
			return false
		}
	}
	return true
}

// eachOverlap visits the pairs of ranges that overlap, in order.
func eachOverlap(a, b spans, visit func(a, b *span)) {
	for len(a) > 0 && len(b) > 0 {
		if a[0].overlaps(&b[0]) {
			visit(&a[0], &b[0])
		}
		if a[0].compare(&a[0].hi, &b[0].hi) < 0 {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
}

func (m spans) overlaps(other spans) (found bool) {
	eachOverlap(m, other, func(_, _ *span) { found = true })
	return found
}

// These add a result to an empty m.

func (m spans) union(a, b spans) spans { return append(append(m, a...), b...).normalized() }

func (m spans) intersection(a, b spans) spans {
	eachOverlap(a, b, func(a, b *span) {
		common, _ := intersection(a, b)
		m = append(m, common)
	})
	return m
}

func (m spans) difference(a, b spans) spans {
	for _, rest := range a {
		for rest.filled && len(b) > 0 && !rest.precedes(&b[0]) {
			cut := &b[0]
			if rest.overlaps(cut) {
				if rest.compare(&rest.lo, &cut.lo) < 0 {
					m = m.add(rest.element, rest.lo, cut.lo.flipped())
				}
				if rest.compare(&rest.hi, &cut.hi) <= 0 {
					rest.filled = false
					break // the cut may reach the next range too
				}
				rest.lo = cut.hi.flipped()
				rest.lo.side = lower
			}
			b = b[1:]
		}
		if rest.filled {
			m = m.add(rest.element, rest.lo, rest.hi)
		}
	}
	return m
}

// add takes bounds that have passed their checks.
func (m spans) add(element types.OID, lo, hi bound) spans {
	if s, _ := newSpan(element, lo, hi); s.filled {
		return append(m, s)
	}
	return m
}

// appendMerged appends the multirange of the ranges and multiranges whose values lie end to end.
func appendMerged(dst []byte, element types.OID, values []byte, room *spans) (_ []byte, err error) {
	*room, err = (*room)[:0].read(element, values)
	return room.normalized().append(dst, types.DefaultFormat), err
}

func parseMultirange(dst []byte, t types.Type, text []byte, f *types.Format) (_ []byte, err error) {
	rest, opened := bytes.CutPrefix(bytes.Trim(text, blanks), []byte{'{'})
	var values []byte
	for more := opened && string(bytes.TrimLeft(rest, blanks)) != "}"; more; {
		var item []byte
		if item, rest = cutRange(bytes.TrimLeft(rest, blanks)); item == nil {
			opened = false
			break
		}
		if values, err = parse(values, t.Range(), item, f); err != nil {
			return nil, err
		}
		rest, more = bytes.CutPrefix(bytes.TrimLeft(rest, blanks), []byte{','})
	}
	if !opened || string(bytes.TrimLeft(rest, blanks)) != "}" {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed multirange literal: "%s"`, text)
	}
	return appendMerged(dst, subtypeOf(t), values, new(spans))
}

// cutRange returns the range that starts text, or nil.
func cutRange(text []byte) (item, rest []byte) {
	if n := len("empty"); len(text) >= n && bytes.EqualFold(text[:n], []byte("empty")) {
		return text[:n], text[n:]
	}
	for rest = text; len(rest) > 0 && (text[0] == '[' || text[0] == '('); {
		if _, rest = cutBound(rest[1:]); len(rest) > 0 && rest[0] != ',' {
			return text[:len(text)-len(rest)+1], rest[1:]
		}
	}
	return nil, nil
}

func sendMultirange(dst []byte, t types.Type, value []byte) ([]byte, error) {
	m, err := spans(nil).read(subtypeOf(t), value)
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(m)))
	for i := 0; i < len(m) && err == nil; i++ {
		var sent []byte
		sent, err = types.AppendBinary(nil, t.Range(), types.Value{Bytes: m[i].append(nil, types.DefaultFormat)})
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(sent))), sent...)
	}
	return dst, err
}

func receiveMultirange(dst []byte, t types.Type, data []byte) (_ []byte, err error) {
	if len(data) < 4 {
		return nil, invalidBinary(t)
	}
	count, data := binary.BigEndian.Uint32(data), data[4:]
	var values, item []byte
	for ; count > 0 && err == nil; count-- {
		if item, data = cutSized(data); item == nil {
			return nil, invalidBinary(t)
		}
		values, err = receive(values, t.Range(), item)
	}
	if err != nil || len(data) > 0 {
		return nil, cmp.Or(err, invalidBinary(t))
	}
	return appendMerged(dst, subtypeOf(t), values, new(spans))
}
