// Package builtin registers every built-in function. Import it for that effect.
package builtin

import (
	_ "pilaster/query/function/aggregate"  // aggregates
	_ "pilaster/query/function/arithmetic" // numbers
)
