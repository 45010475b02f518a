package document

// Layout is a way to print a value again.
type Layout struct {
	Comma, Colon string
	// Indent, if set, puts each item on a line of its own.
	Indent string
	// DropNullMembers and DropNullElements leave out the nulls in objects and in arrays.
	DropNullMembers, DropNullElements bool
	// Limit stops the printing once dst is longer, since indentation grows with the square of the depth.
	Limit int
}

// Append appends a value in the layout.
func (l *Layout) Append(dst, value []byte) []byte { return l.append(dst, value, 0) }

func (l *Layout) append(dst, value []byte, depth int) []byte {
	kind := KindOf(value)
	switch {
	case kind == String:
		return AppendRequoted(dst, value)
	case kind.IsScalar():
		return append(dst, value...)
	}
	dst = append(dst, value[0])
	for c := Walk(value); c.Next() && len(dst) <= l.Limit; {
		if KindOf(c.Value) == Null && (kind == Object && l.DropNullMembers || kind == Array && l.DropNullElements) {
			continue
		}
		if dst = l.newLine(Separate(dst, l.Comma), depth+1); kind == Object {
			dst = append(AppendRequoted(dst, c.Key), l.Colon...)
		}
		dst = l.append(dst, c.Value, depth+1)
	}
	return append(l.newLine(dst, depth), value[len(value)-1])
}

func (l *Layout) newLine(dst []byte, depth int) []byte {
	if l.Indent == "" {
		return dst
	}
	dst = append(dst, '\n')
	for range depth {
		dst = append(dst, l.Indent...)
	}
	return dst
}
