package schema

import (
	"errors"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

var errInconsistent = errors.New("its entries do not fit together")

// validate checks what the rest of the package takes for granted: that every type which is named
// is described, and that neither types nor partitions contain themselves.
func (d *description) validate() error {
	sound := map[types.OID]bool{} // false while a type's parts are being checked
	var checkType func(types.OID) bool
	checkPart := func(oid types.OID) bool { return oid == 0 || checkType(oid) }
	checkColumns := func(columns []column) bool {
		return !slices.ContainsFunc(columns, func(c column) bool { return !checkType(c.Type) })
	}
	checkType = func(oid types.OID) bool {
		if verdict, met := sound[oid]; met {
			return verdict
		}
		t := d.Types[oid]
		sound[oid] = false
		sound[oid] = oid != 0 && t != nil && t.Category != "" && checkColumns(t.Fields) &&
			!slices.ContainsFunc(t.parts(), func(part types.OID) bool { return !checkPart(part) })
		return sound[oid]
	}
	parents := map[catalog.TableID]catalog.TableID{}
	for _, r := range d.Relations {
		if r == nil || r.OID == 0 || !checkColumns(r.Columns) {
			return errInconsistent
		}
		parents[r.OID] = r.Parent
	}
	for id := range parents {
		for depth := 0; id != 0; id, depth = parents[id], depth+1 {
			if depth > len(parents) {
				return errInconsistent
			}
		}
	}
	if d.Types[0] != nil {
		return errInconsistent
	}
	return nil
}
