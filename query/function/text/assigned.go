package text

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pilaster/query/function"
)

// assignedText has Postgres's version of Unicode, and then each code point at which being assigned begins or ends.
//
//go:embed assigned.txt
var assignedText string

var assignedEdges = sync.OnceValue(func() (edges []rune) {
	for _, field := range strings.Fields(assignedText)[1:] {
		edge, _ := strconv.ParseInt(field, 16, 32)
		edges = append(edges, rune(edge))
	}
	return edges
})

func init() {
	function.Define("unicode_version () text", function.Bytes(func(dst []byte, _ *function.Row) ([]byte, error) {
		version, _, _ := strings.Cut(assignedText, "\n")
		return append(dst, version...), nil
	}), function.IsTotal)
	function.Define("unicode_assigned (text) bool", function.Bools(func(r *function.Row) (bool, error) {
		edges, text := assignedEdges(), r.Bytes(0)
		for _, c := range string(text[asciiPrefix(text, len(text)):]) {
			if c < edges[1] {
				continue
			}
			if passed, _ := slices.BinarySearch(edges, c+1); passed%2 == 0 {
				return false, nil
			}
		}
		return true, nil
	}), function.IsTotal)
}
