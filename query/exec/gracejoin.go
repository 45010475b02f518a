package exec

import (
	"hash/maphash"
	"slices"

	"pilaster/query/plan"
)

// joinOnDisk returns the way to run a join whose built side exceeds memory, or nil.
func (j *hashJoin) joinOnDisk(req request) func() error {
	if len(j.Keys) > 0 && j.run.divisible(j.built.node) {
		return func() error { return j.byPartitions(req) }
	}
	if s := j.run.storedBy(j.built.node); j.probe.keep == keepNone && (s == nil || len(s.extents) > 1) {
		return func() error { return j.byHalves(req) }
	}
	if j.probe.keep != keepNone && j.built.keep == keepNone && !j.single && j.Test == nil {
		return func() error { // with the kept side built, it can go by halves
			flipped := *j.Join
			flipped.BuildLeft = !j.BuildLeft
			return j.run.join(&flipped, req, j.out)
		}
	}
	return nil
}

func (s *joinSide) request() request {
	return request{columns: s.columns.reading(s.keys...), filters: s.filters}
}

func (j *hashJoin) over(built, probe plan.Node) *plan.Join {
	n := *j.Join
	if n.Left, n.Right = probe, built; n.BuildLeft {
		n.Left, n.Right = built, probe
	}
	return &n
}

func (j *hashJoin) byPartitions(req request) error {
	r, seed := j.run, maphash.MakeSeed()
	built, err := r.partition(j.built.node, j.built.request(), j.built.keys[:len(j.Keys)], seed)
	if err != nil {
		return err
	}
	defer built.file.Close()
	probe, err := r.partition(j.probe.node, j.probe.request(), j.probe.keys[:len(j.Keys)], seed)
	if err != nil {
		return err
	}
	defer probe.file.Close()
	for i := range built.scans {
		part := j.over(built.scans[i], probe.scans[i])
		if r.storedBy(probe.scans[i]).count() < r.storedBy(built.scans[i]).count()/2 && !j.single && j.Test == nil {
			part.BuildLeft = !part.BuildLeft
		}
		if err := r.join(part, req, j.out); err != nil {
			return err
		}
	}
	return nil
}

// byHalves joins each half of the built side with the whole of the other.
func (j *hashJoin) byHalves(req request) error {
	r := j.run
	built, probe := j.built.node, j.probe.node
	for _, side := range []struct {
		node *plan.Node
		request
	}{{&built, j.built.request()}, {&probe, j.probe.request()}} {
		if r.storedBy(*side.node) == nil {
			p, err := r.partition(*side.node, side.request, nil, maphash.MakeSeed())
			if err != nil {
				return err
			}
			defer p.file.Close()
			*side.node = p.scans[0]
		}
	}
	whole := r.storedBy(built)
	for extents := range slices.Chunk(whole.extents, max((len(whole.extents)+1)/2, 1)) {
		half := r.scanOf(&stored{file: whole.file, extents: extents, indivisible: true}, plan.Outputs(built))
		if err := r.join(j.over(half, probe), req, j.out); err != nil {
			return err
		}
	}
	return nil
}
