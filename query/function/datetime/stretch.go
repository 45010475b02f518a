package datetime

import (
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// rowsPerStretch is the least that repays finding where a stretch ends.
const rowsPerStretch = 8

// mapTimes sets dst to f of the times, where f is the same throughout each local unit, or each day for a
// longer one. Rows mostly come in order of time, so it is computed once for each stretch of them.
func mapTimes(dst, times []int64, zone types.Zone, unit types.Unit, f function.WordFunc) (err error) {
	step := min(unit, types.Day).Micros()
	lo, hi := kernel.MinMax(times)
	near := lo > types.MinTimestamp && hi < types.MaxTimestamp-2*types.MicrosPerDay && uint64(hi-lo)/uint64(step) < uint64(len(times)/rowsPerStretch)
	var from, to, result int64
	for i, t := range times {
		if t < from || t >= to {
			if result, err = f(t); err != nil {
				return err
			}
			if near {
				from, to = zone.Stretch(t, step)
			}
		}
		dst[i] = result
	}
	return nil
}
