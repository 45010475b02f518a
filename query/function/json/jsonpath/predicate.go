package jsonpath

import (
	"bytes"
	"cmp"
	"strings"

	"pilaster/internal/document"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function/pattern"
)

// truth is ordered so that AND is the least of its operands, and OR the greatest.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

var truthItems = [...]Item{{JSON: []byte("false")}, {JSON: []byte("null")}, {JSON: []byte("true")}}

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// doubt is the outcome of a predicate whose operand has failed.
func doubt(err error) (truth, error) {
	if IsFatal(err) {
		return unknown, err
	}
	return unknown, nil
}

func (e *Evaluator) test(n *node, item Item) (truth, error) {
	switch n.op {
	case exists:
		found, err := e.exists(n.args[0], item)
		if err != nil {
			return doubt(err)
		}
		return truthOf(found), nil
	case comparison, startsWith, likeRegex:
		return e.testPairs(n, item)
	}
	first, err := e.test(n.args[0], item)
	switch {
	case err != nil:
		return unknown, err
	case n.op == not:
		return yes - first, nil
	case n.op == isUnknown:
		return truthOf(first == unknown), nil
	case first == truthOf(n.op == or):
		return first, nil
	}
	second, err := e.test(n.args[1], item)
	if n.op == and {
		return min(first, second), err
	}
	return max(first, second), err
}

// testPairs reports whether a predicate holds for any pair of items. In a strict path, none may be in doubt.
func (e *Evaluator) testPairs(n *node, item Item) (result truth, _ error) {
	defer e.pop(len(e.items))
	left, err := e.operand(n.args[0], item, true)
	right := truthItems[:1]
	if err == nil && n.op != likeRegex {
		right, err = e.operand(n.args[1], item, n.op == comparison)
	}
	if err != nil {
		return doubt(err)
	}
	for _, a := range left {
		if err := e.spend(len(right)); err != nil {
			return unknown, err
		}
		for _, b := range right {
			holds, err := e.testPair(n, a, b)
			if err != nil {
				return unknown, Fatal{err}
			}
			if holds == unknown && e.path.strict || holds == yes && !e.path.strict {
				return holds, nil
			}
			result = max(result, holds)
		}
	}
	return result, nil
}

func (e *Evaluator) testPair(n *node, a, b Item) (_ truth, err error) {
	switch {
	case n.op == comparison:
		return e.compare(n.name, a, b)
	case !a.isString() || n.op == startsWith && !b.isString():
		return unknown, nil
	case n.op == startsWith:
		return truthOf(bytes.HasPrefix(a.JSON, b.JSON[:len(b.JSON)-1])), nil
	}
	if e.patterns == nil {
		e.patterns = map[*node]pattern.Matcher{}
	}
	if e.patterns[n] == nil {
		// A jsonb argument carries the database's collation.
		if e.patterns[n], err = n.compilePattern(e.Call.Args[0].Collation); err != nil {
			return unknown, err
		}
	}
	matches, err := e.patterns[n](e.Call, document.Unquoted(a.JSON, &e.left))
	return truthOf(matches), err
}

// compilePattern turns XQuery's flags into Postgres's.
func (n *node) compilePattern(c types.Collation) (pattern.Matcher, error) {
	has := func(flag string) bool { return strings.Contains(n.name, flag) }
	flags := map[[2]bool]string{{false, false}: "p", {true, false}: "s", {false, true}: "n", {true, true}: "w"}[[2]bool{has("s"), has("m")}]
	switch {
	case has("q"):
		flags = "q"
	case has("x"):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, `XQuery "x" flag (expanded regular expressions) is not implemented`)
	}
	if has("i") {
		flags += "i"
	}
	return pattern.NewMatcher(string(document.AppendUnquoted(nil, n.text)), flags, c)
}

func (e *Evaluator) compare(operator string, a, b Item) (_ truth, err error) {
	var order int
	switch kind := a.kind(); {
	case kind != b.kind() && (kind == document.Null || b.kind() == document.Null):
		return truthOf(operator == "!="), nil
	case kind != b.kind(), !kind.IsScalar(), (a.moment == nil) != (b.moment == nil):
		return unknown, nil
	case a.moment != nil:
		if isClock(a.moment.Type) != isClock(b.moment.Type) {
			return unknown, nil
		}
		order, err = e.compareMoments(*a.moment, *b.moment)
	case kind == document.Number:
		order = document.CompareNumbers(a.JSON, b.JSON)
	case kind == document.String:
		order = bytes.Compare(document.Unquoted(a.JSON, &e.left), document.Unquoted(b.JSON, &e.right))
	default:
		order = cmp.Compare(a.JSON[0], b.JSON[0])
	}
	if operator == "!=" {
		return truthOf(order != 0), err
	}
	return truthOf(order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2), err
}
