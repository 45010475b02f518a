// Package builtin registers every built-in function. Import it for that effect.
package builtin

import (
	_ "pilaster/query/function/aggregate"  // aggregates
	_ "pilaster/query/function/arithmetic" // numbers
	_ "pilaster/query/function/array"      // arrays and rows
	_ "pilaster/query/function/bitstring"  // bit strings
	_ "pilaster/query/function/datetime"   // dates, times and intervals
	_ "pilaster/query/function/formatting" // to_char and its inverses
	_ "pilaster/query/function/json"       // json, jsonb and jsonpath
	_ "pilaster/query/function/money"      // money
	_ "pilaster/query/function/network"    // inet, cidr and MAC addresses
	_ "pilaster/query/function/pattern"    // LIKE and regular expressions
	_ "pilaster/query/function/ranges"     // ranges and multiranges
	_ "pilaster/query/function/system"     // the session, chance and series
	_ "pilaster/query/function/text"       // strings
	_ "pilaster/query/function/window"     // window functions
)
