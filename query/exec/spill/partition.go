package spill

import (
	"hash/maphash"
	"math/bits"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/function"
)

// Fanout is the number of partitions.
const Fanout = 16

// flushBytes bounds what a partition holds in memory, unless one batch is larger.
const flushBytes = 128 << 10

// Partitioner divides rows among partitions of a file by a hash of their keys. Those with
// the same seed put equal keys in the same partition. It is for one goroutine.
type Partitioner struct {
	Extents [Fanout][]Extent
	// Ones and Zeros have, for each partition, the bits that are so in some row's hash. They
	// overlap unless its rows all have one key.
	Ones, Zeros [Fanout]uint64

	file      *File
	seed      maphash.Seed
	types     []types.Type
	canonical []function.KeyFunc // of the keys, which are the last columns
	pending   [Fanout]*buffer.Buffer
	rows      [Fanout][]int32
	hashes    []uint64
	flat, key vector.Vector
	codec     Codec
}

// NewPartitioner returns one for rows of the given types, of which the last few are keys.
func NewPartitioner(file *File, seed maphash.Seed, columns []types.Type, keys int) (p *Partitioner, err error) {
	p = &Partitioner{file: file, seed: seed, types: columns, canonical: make([]function.KeyFunc, keys)}
	for i, t := range columns[len(columns)-keys:] {
		if p.canonical[i], err = function.EqualityKey(t); err != nil {
			return nil, err
		}
	}
	for i := range p.pending {
		p.pending[i] = buffer.New(columns)
	}
	return p, nil
}

// Add takes the rows of a batch.
func (p *Partitioner) Add(batch *vector.Batch) error {
	if err := p.hash(batch); err != nil {
		return err
	}
	for row, hash := range p.hashes {
		p.rows[hash%Fanout] = append(p.rows[hash%Fanout], int32(row))
		p.Ones[hash%Fanout] |= hash
		p.Zeros[hash%Fanout] |= ^hash
	}
	for i, rows := range p.rows {
		if len(rows) == 0 {
			continue
		}
		if pending := p.pending[i]; pending.Rows+len(rows) > vector.BatchRows || pending.Size() > flushBytes {
			if err := p.flush(i); err != nil {
				return err
			}
		}
		p.pending[i].Append(batch.Columns, batch.Rows, rows)
		p.rows[i] = rows[:0]
	}
	return nil
}

func (p *Partitioner) hash(batch *vector.Batch) error {
	p.hashes = vector.Resize(p.hashes, batch.Rows)
	clear(p.hashes)
	for i, canonical := range p.canonical {
		key := batch.Columns[len(p.types)-len(p.canonical)+i].Flat(&p.flat)
		if canonical != nil {
			if err := canonical(key, &p.key); err != nil {
				return err
			}
			key = &p.key
		}
		for row, hash := range p.hashes {
			switch hash = bits.RotateLeft64(hash, 17); {
			case key.IsNull(row):
				p.hashes[row] = hash
			case key.Layout == vector.Plain:
				p.hashes[row] = hash ^ maphash.Comparable(p.seed, key.Words[row])
			default:
				p.hashes[row] = hash ^ maphash.Bytes(p.seed, key.Bytes(row))
			}
		}
	}
	return nil
}

func (p *Partitioner) flush(partition int) error {
	if p.pending[partition].Rows == 0 {
		return nil
	}
	extent, err := p.file.Write(&p.codec, &p.pending[partition].Batch)
	p.Extents[partition], p.pending[partition] = append(p.Extents[partition], extent), buffer.New(p.types)
	return err
}

// Finish writes the rows still in memory.
func (p *Partitioner) Finish() error {
	for partition := range Fanout {
		if err := p.flush(partition); err != nil {
			return err
		}
	}
	return nil
}
