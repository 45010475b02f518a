package columnstore

import (
	"cmp"
	"iter"
	"slices"

	"pilaster/columnstore/encoding"
	"pilaster/internal/document"
	"pilaster/internal/vector"
)

// MaxPathDepth is the most keys in a stored path.
const MaxPathDepth = 4

// These bound the paths of a block, and the work of finding them. Shredding then reads
// each byte of a document once for each level that it goes down.
const (
	maxPaths    = 64
	maxKeyBytes = 128

	sampleDocuments = 128
	maxSampledKeys  = 512  // of one document
	maxCandidates   = 1024 // keys in all

	// A path is frequent if so many sampled documents have it.
	minSightings = 8
	// It is consistent if its values in the sample are of one scalar type, but for one in oddShare.
	oddShare = 10
	// Long strings would be stored twice, and are seldom filtered or grouped by.
	maxMeanBytes = 128
)

// keyNode is a key in a tree of those that documents have.
type keyNode struct {
	keys     [][]byte // from the root
	children map[string]*keyNode

	sightings [document.Object + 1]int
	bytes     int

	// Once the tree is pruned:
	order []*keyNode // children, as documents order them
	spans []int64    // of each row's value in the documents' heap, if the path is stored
}

// shredFrequent yields, in order, the frequent and consistent paths of some jsonb documents, which are Spans.
func shredFrequent(documents *vector.Vector) iter.Seq2[Path, *pathValues] {
	return func(yield func(Path, *pathValues) bool) {
		root, chosen := survey(documents)
		for _, node := range chosen {
			scratch := encoding.NewScratch()
			defer scratch.Release()
			node.spans = scratch[:documents.Len()]
			clear(node.spans)
		}
		if !root.prune() {
			return
		}
		heap := slices.Clip(documents.Heap)
		for row, span := range documents.Words {
			if offset, length := vector.SpanBounds(span); !documents.IsNull(row) {
				root.shred(heap[offset:offset+length], row, len(heap))
			}
		}
		for _, node := range chosen {
			found := vector.Vector{Layout: vector.Spans, Words: node.spans, Heap: heap}
			if !yield(PathOf(node.keys), newPathValues(found.Len(), found.Bytes)) {
				return
			}
		}
	}
}

// surveyor counts the keys of a sample.
type surveyor struct {
	nodes    []*keyNode
	keysLeft int // in the document at hand
}

// survey returns the tree of a sample's keys, and those of them to store.
func survey(documents *vector.Vector) (root *keyNode, chosen []*keyNode) {
	var rows []int
	for row := range documents.Words {
		if !documents.IsNull(row) {
			rows = append(rows, row)
		}
	}
	var s surveyor
	root, sampled := new(keyNode), min(len(rows), sampleDocuments)
	for i := range sampled {
		// One from each stretch, at an uneven place, lest the sample keep pace with a pattern.
		from, to := i*len(rows)/sampled, (i+1)*len(rows)/sampled
		s.keysLeft = maxSampledKeys
		s.note(root, documents.Bytes(rows[from+int(hashWord(int64(i))%uint64(to-from))]))
	}
	chosen = slices.DeleteFunc(s.nodes, func(n *keyNode) bool { return n.worth() < minSightings })
	byPath := func(a, b *keyNode) int { return cmp.Compare(PathOf(a.keys), PathOf(b.keys)) }
	slices.SortFunc(chosen, func(a, b *keyNode) int { return cmp.Or(b.worth()-a.worth(), len(a.keys)-len(b.keys), byPath(a, b)) })
	chosen = chosen[:min(len(chosen), maxPaths)]
	slices.SortFunc(chosen, byPath)
	return root, chosen
}

func (s *surveyor) note(n *keyNode, value []byte) {
	kind := document.KindOf(value)
	n.sightings[kind]++
	n.bytes += len(value)
	if kind != document.Object || len(n.keys) == MaxPathDepth {
		return
	}
	for c := document.Walk(value); s.keysLeft > 0 && c.Next(); {
		s.keysLeft--
		child := n.children[string(c.Key)]
		if child == nil {
			if len(s.nodes) == maxCandidates || len(c.Key) > maxKeyBytes {
				continue
			}
			if child = (&keyNode{keys: append(slices.Clip(n.keys), c.Key)}); n.children == nil {
				n.children = map[string]*keyNode{}
			}
			n.children[string(c.Key)], s.nodes = child, append(s.nodes, child)
		}
		s.note(child, c.Value)
	}
}

// worth returns how many sampled documents have the path, or 0 if it is not one to store.
func (n *keyNode) worth() int {
	all := 0
	for _, count := range n.sightings {
		all += count
	}
	values, alike := all-n.sightings[document.Null], slices.Max(n.sightings[document.String:document.Array])
	if oddShare*(values-alike) > values || n.bytes > maxMeanBytes*all {
		return 0
	}
	return all
}

// prune drops the keys that lead to no stored path, and reports whether any is left.
func (n *keyNode) prune() bool {
	for key, child := range n.children {
		if child.prune() {
			n.order = append(n.order, child)
		} else {
			delete(n.children, key)
		}
	}
	slices.SortFunc(n.order, func(a, b *keyNode) int { return document.CompareKeys(a.key(), b.key()) })
	return n.spans != nil || len(n.order) > 0
}

func (n *keyNode) key() []byte { return n.keys[len(n.keys)-1] }

// shred notes where a row has the stored paths. value is a part of the heap, whose end its capacity reaches.
func (n *keyNode) shred(value []byte, row, heapBytes int) {
	if n.spans != nil {
		n.spans[row] = vector.Span(heapBytes-cap(value), len(value))
	}
	if document.KindOf(value) != document.Object {
		return
	}
	for c, found := document.Walk(value), 0; found < len(n.order) && c.Next(); {
		// Most documents have the same keys, which spares the map.
		child := n.order[found]
		if string(child.key()) != string(c.Key) {
			child = n.children[string(c.Key)]
		}
		if child != nil {
			child.shred(c.Value, row, heapBytes)
			found++
		}
	}
}
