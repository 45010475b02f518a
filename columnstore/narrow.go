package columnstore

import (
	"pilaster/columnstore/encoding"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Narrowed returns a wrapped block in the form that a stored one would have in the cache, where
// that is at most half the size. It reads every row, so it pays only for a block that is scanned often.
func (b *Block) Narrowed() *Block {
	v, stats := &b.form, b.Stats()
	scratch := encoding.NewScratch()
	defer scratch.Release()
	offsets := scratch[:v.Len()]
	narrow := &Block{stats: &stats, paths: b.paths, form: vector.Vector{Class: v.Class, Scale: v.Scale, Nulls: v.Nulls}}
	switch {
	case v.Len() == 0:
		return b
	case v.Layout == vector.Plain && v.Bounded && uint64(v.Max-v.Min) < 1<<32:
		kernel.MulAdd(offsets, v.Words, 1, -v.Min)
		narrow.form.SetBounds(v.Min, v.Max)
		step := encoding.Factor(offsets)
		narrow.words = kernel.Pack(offsets, uint64((v.Max-v.Min)/step), v.Min, step)
	case v.Class == types.BytesClass:
		dict := buildDictionary(v, offsets)
		if dict == nil || dict.Len() > smallDictionary || len(dict.Heap) > maxSharedDictionary {
			return b
		}
		shared, err := decodeDictionary(encodeDictionary(dict))
		if err != nil {
			return b
		}
		narrow.form.Layout, narrow.form.Dict = vector.Codes, shared
		narrow.words = kernel.Pack(offsets, uint64(dict.Len()-1), 0, 1)
	default:
		return b
	}
	return narrow
}
