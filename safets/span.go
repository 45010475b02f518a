package safets

// Spanning is Groups, less stored ones in which the key's first column lies outside the range that within gives for its ordinal.
// It searches, and so takes no longer for a large table than for a small one. It may give groups of which the snapshot sees nothing.
func (t *Table) Spanning(within func(ordinal int) (lo, hi int64, bounded bool)) (groups []RowGroup) {
	stored := t.layout.Slices
	if t.origin != nil || t.layout.Index != nil || len(stored) == 0 || stored[0].Container.Sorted == nil {
		return t.Groups()
	}
	lo, hi, bounded := within(stored[0].Container.Sorted.Leading())
	if !bounded {
		return t.Groups()
	}
	for _, s := range stored {
		from, to := s.Container.Sorted.Span(lo, hi)
		if s.From, s.To = max(s.From, from), min(s.To, to); s.From < s.To {
			for extent := range s.Extents() {
				groups = append(groups, &storedGroup{s.Container, extent, t.epoch})
			}
		}
	}
	return t.appendDeltas(groups)
}

func (t *Table) appendDeltas(groups []RowGroup) []RowGroup {
	for _, chunk := range t.layout.Chunks {
		if rows := chunk.LenAt(t.epoch); rows > 0 {
			groups = append(groups, &deltaGroup{chunk, rows, t.epoch})
		}
	}
	return groups
}
