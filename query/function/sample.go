package function

import (
	"math"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// The tests of TABLESAMPLE. Both take a percentage. The repeatable one also takes a seed and
// the columns that name a row, and decides by their hash.
var (
	Sample = &Function{
		Name: "sample", Args: []types.OID{types.Float4OID}, Result: types.BoolOID, SeesNulls: true, Volatility: Volatile, Scalar: sample,
	}
	RepeatableSample = &Function{
		Name: "sample", Args: []types.OID{types.Float4OID, types.Float8OID, Any}, Variadic: true, Result: types.BoolOID, SeesNulls: true, Scalar: sample,
	}
)

func sample(call *Call, args []*vector.Vector, out *vector.Vector) error {
	switch percent := args[0].Floats()[0]; {
	case args[0].IsNull(0):
		return sqlerr.New(sqlerr.InvalidTablesampleArgument, "TABLESAMPLE parameter cannot be null")
	case len(args) > 1 && args[1].IsNull(0):
		return sqlerr.New(sqlerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	case percent < 0 || percent > 100 || math.IsNaN(percent):
		return sqlerr.New(sqlerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	}
	var source rand.PCG
	for row := range out.Alloc(types.IntClass, call.Rows) {
		draw := rand.Uint64()
		if len(args) > 1 {
			draw = 0
		}
		for _, arg := range args[1:] {
			switch {
			case arg.IsNull(row):
			case arg.Class == types.IntClass || arg.Class == types.FloatClass:
				source.Seed(draw, uint64(arg.Words[row]))
				draw = source.Uint64()
			default:
				draw = xxh3.HashSeed(arg.Value(row).Bytes, draw)
			}
		}
		out.Words[row] = types.BoolValue(float64(draw>>11)*0x1p-53*100 < args[0].Floats()[row]).Word
	}
	return nil
}
