package resolve

import (
	"slices"

	"pilaster/internal/types"
)

// caselessPatterns gives the operator on text that each of citext's pattern operators amounts to.
var caselessPatterns = map[string]string{"~~": "~~*", "!~~": "!~~*", "~": "~*", "!~": "!~*"}

// caselessMatch returns what the extension citext has for a call, if anything. Its comparisons,
// min and max go by keys, as those of enums do.
func caselessMatch(signatures []*Signature, args []types.Type) *Match {
	first := slices.IndexFunc(args, types.Type.IsCaseless)
	if first < 0 || slices.ContainsFunc(args, func(t types.Type) bool { return !t.IsCaseless() && t.OID != types.UnknownOID }) {
		return nil
	}
	t := types.Type{OID: args[first].OID, Mod: -1, Opaque: args[first].Opaque}
	for _, s := range signatures {
		if len(s.Args) != len(args) || s.Args[0] != anyEnum || s.Kind != Aggregate && s.Result != types.BoolOID {
			continue
		}
		m := &Match{Signature: s, Args: slices.Repeat([]types.Type{t}, len(args)), Sources: []int{0, 1}[:len(args)], Result: types.Bool}
		if s.Kind == Aggregate {
			m.Result = t
		}
		return m
	}
	return nil
}

// caselessOperator returns the name of the operator on text that stands for one of citext.
func caselessOperator(name string, args []types.Type) string {
	if len(args) == 2 && caselessPatterns[name] != "" && (args[0].IsCaseless() || args[0].OID == types.UnknownOID && args[1].IsCaseless()) {
		return caselessPatterns[name]
	}
	return name
}
