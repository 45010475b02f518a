package collation

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"pilaster/internal/types"
)

// Verdict is how the source's order compares with the one that a collation's name promises. Apart from
// the constants, it lists the characters that the source places otherwise: pairs of a gap and a length.
type Verdict string

const (
	agrees  Verdict = ""
	byBytes Verdict = "bytes"
	// Differs is the verdict on an order that cannot be followed.
	Differs Verdict = "differs"
)

// Ranker has the source rank texts: equal ones the same, and later ones higher.
type Ranker func(texts []string) ([]int32, error)

// probe holds text on which libraries, their versions and locales disagree, and which the versions
// of ICU agree on.
var probe = func() []string {
	texts := strings.Split("|a b|ab|a-b|a_b|a.b|A b|aB|Ab|a c|ac|a1|a10|a2|a 2|1-1|11|1.5|1,5|-1|_a|a_|co-op|coop|cote|coté|côte|côté|aa|az|ae|ch|cz|"+
		"cs|dz|ij|ll|lz|ny|oe|ss|sz|th|ue|va|wa|vb|St.|St|é|e\u0301|α|Ω|я|ё|Ж|е|й|א|ب|क|ก|あ|か|한|가|一|中|文|\uff21|\ue000|😀", "|")
	for c := rune(' '); c <= 'ž'; c++ {
		if unicode.IsPrint(c) {
			texts = append(texts, string(c)+"b", string(c)+"y")
		}
	}
	return texts
}()

// Check has the source sort text in c, whose version is as Postgres reports it, and judges the order.
func Check(c types.Collation, version string, rank Ranker) (Verdict, error) {
	l := parse(c)
	if !l.unicode && l.provider != "icu" || l.provider == "builtin" {
		return agrees, nil // Postgres itself compares these
	}
	ranks, err := rank(probe)
	if err != nil {
		return Differs, err
	}
	asBytes := func(dst, text []byte) ([]byte, error) { return append(dst, text...), nil }
	newKeyer, _ := l.order()
	switch {
	case len(misplaced(sortKeys(asBytes, probe), ranks)) == 0:
		return byBytes, nil
	case newKeyer == nil || len(misplaced(sortKeys(newKeyer(), probe), ranks)) > 0:
		return Differs, nil
	case l.provider != "icu" || version == icuVersion:
		return agrees, nil
	}
	return checkCharacters(newKeyer(), rank)
}

// checkCharacters finds the characters that another version of ICU lacks, or has moved.
func checkCharacters(keyer Keyer, rank Ranker) (Verdict, error) {
	var texts []string
	for _, c := range loadICU().repertoire() {
		// Two endings tell a letter of its own from a variant of its neighbour.
		if texts = append(texts, string(c)+"b"); !unicode.In(c, unicode.Unified_Ideograph, unicode.Hangul) {
			texts = append(texts, string(c)+"y")
		}
	}
	ranks, err := rank(texts)
	if err != nil {
		return Differs, err
	}
	var moved []rune
	for _, i := range misplaced(sortKeys(keyer, texts), ranks) {
		moved = append(moved, []rune(texts[i])[0])
	}
	slices.Sort(moved)
	moved = slices.Compact(moved)
	var verdict []byte
	for i, end := 0, rune(0); i < len(moved); {
		n := 1
		for i+n < len(moved) && moved[i+n] == moved[i]+rune(n) {
			n++
		}
		verdict = fmt.Appendf(verdict, "%x %x ", moved[i]-end, n)
		i, end = i+n, moved[i]+rune(n)
	}
	return Verdict(verdict), nil
}

// misplaced returns the fewest texts without which the keys and the ranks give one order.
func misplaced(keys [][]byte, ranks []int32) (out []int) {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		if c := bytes.Compare(keys[a], keys[b]); c != 0 {
			return c
		}
		return int(ranks[b] - ranks[a]) // so that at most one rank of equal keys can rise
	})
	same := func(a, b int) bool { return ranks[a] == ranks[b] && bytes.Equal(keys[a], keys[b]) }
	distinct := slices.CompactFunc(slices.Clone(order), same)
	// ends[n] ends the rising run of n+1 texts that ends lowest.
	var ends []int
	before := make([]int, len(keys))
	for _, i := range distinct {
		n := sort.Search(len(ends), func(n int) bool { return ranks[ends[n]] >= ranks[i] })
		if before[i] = -1; n > 0 {
			before[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	kept := make([]bool, len(keys))
	for i := ends[len(ends)-1]; i >= 0; i = before[i] {
		kept[i] = true
	}
	for n, i := range order {
		if kept[i] = kept[i] || n > 0 && kept[order[n-1]] && same(order[n-1], i); !kept[i] {
			out = append(out, i)
		}
	}
	return out
}

// doubts keeps each verdict's characters, since keys are asked for with every comparison that is planned.
var doubts sync.Map

func (v Verdict) doubted() *unicode.RangeTable {
	if known, ok := doubts.Load(v); ok {
		return known.(*unicode.RangeTable)
	}
	table, end := new(unicode.RangeTable), uint64(0)
	for pair := range slices.Chunk(strings.Fields(string(v)), 2) {
		gap, _ := strconv.ParseUint(pair[0], 16, 32)
		length, _ := strconv.ParseUint(pair[len(pair)-1], 16, 32)
		end += gap + length
		table.R32 = append(table.R32, unicode.Range32{Lo: uint32(end - length), Hi: uint32(end - 1), Stride: 1})
	}
	doubts.Store(v, table)
	return table
}

// doubting refuses text with characters whose place is in doubt.
func doubting(c types.Collation, doubted *unicode.RangeTable, keyer Keyer) Keyer {
	return func(dst, text []byte) ([]byte, error) {
		for _, char := range string(text) {
			if unicode.Is(doubted, char) {
				return nil, unsupported(c, fmt.Sprintf("comparing text that holds %U", char)).
					WithDetail("The source's version of ICU gives this character another place.")
			}
		}
		return keyer(dst, text)
	}
}
