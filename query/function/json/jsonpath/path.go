// Package jsonpath reads, prints and evaluates SQL/JSON paths. A value of type jsonpath is its canonical text.
package jsonpath

import (
	"fmt"
	"math"
	"strconv"

	"pilaster/internal/document"
)

// Path is a parsed path. It never changes.
type Path struct {
	strict bool
	root   *node
	// steps is the whole of a path that only names members and elements, as most do.
	steps []document.Step
}

func (p *Path) findSteps() {
	var steps []document.Step
	for n := p.root.next; n != nil && p.root.op == root; n = n.next {
		step := document.Step{Key: n.text}
		if n.op == elements && len(n.args) == 2 && n.args[0].op == literal && n.args[0].next == nil && n.args[1] == nil {
			step = document.Step{}
			step.Set(n.args[0].text)
		}
		if n.op != member && (!step.IsIndex || step.Index < 0) {
			return
		}
		steps = append(steps, step)
	}
	p.steps = steps
}

// follow returns the one item of a path that has steps, or nil if there is none. It leaves
// the answer unsettled where a step meets another kind of value, or fails.
func (p *Path) follow(value []byte) (item []byte, settled bool) {
	for i := range p.steps {
		switch step, kind := &p.steps[i], document.KindOf(value); {
		case step.IsIndex && kind == document.Array:
			value = document.Element(value, step.Index)
		case !step.IsIndex && kind == document.Object:
			value = document.Member(value, step.Key)
		default:
			return nil, false
		}
		if value == nil {
			return nil, !p.strict
		}
	}
	return value, p.steps != nil
}

type operation uint8

const (
	// The predicates.
	or operation = iota
	and
	comparison // text is the operator
	startsWith
	likeRegex
	not
	isUnknown
	exists

	arithmetic // text is the operator
	sign
	literal // text is jsonb
	variable
	root
	current
	last

	// The accessors.
	member // text is the quoted key
	anyMember
	anyElement
	elements // args are the first and the last index of each range; the last may be nil
	descendants
	filter
	method
)

// lastLevel stands for the deepest level in .**{...}.
const lastLevel = math.MaxUint32

// node is one step of a path. The items that it gives go to the next.
type node struct {
	op       operation
	name     string // of an operator, a method or a variable, or a pattern's flags
	text     []byte
	args     []*node
	from, to uint32 // levels of descendants
	next     *node
}

func (n *node) isPredicate() bool { return n.op <= exists && n.next == nil }

func (n *node) priority() int {
	switch n.op {
	case or, and, comparison:
		return int(n.op)
	case startsWith:
		return int(comparison)
	case arithmetic:
		if n.name == "+" || n.name == "-" {
			return 3
		}
		return 4
	case sign:
		return 5
	}
	return 6
}

// Append appends the path's canonical text.
func (p *Path) Append(dst []byte) []byte {
	if p.strict {
		dst = append(dst, "strict "...)
	}
	return p.root.append(dst, true)
}

func (n *node) append(dst []byte, bracketed bool) []byte {
	// Postgres omits some brackets before an accessor. The text is the value here, so it must keep its meaning.
	isOperator := n.op <= likeRegex || n.op == arithmetic || n.op == sign
	if bracketed && isOperator || n.next != nil && (n.op <= sign || n.op == literal && n.text[len(n.text)-1]-'0' < 10) {
		dst = append(n.appendAlone(append(dst, '(')), ')')
	} else {
		dst = n.appendAlone(dst)
	}
	for n = n.next; n != nil; n = n.next {
		dst = n.appendAlone(dst)
	}
	return dst
}

func (n *node) appendAlone(dst []byte) []byte {
	operand := func(dst []byte, i int) []byte { return n.args[i].append(dst, n.args[i].priority() <= n.priority()) }
	within := func(before, after string) []byte {
		return append(n.args[0].append(append(dst, before...), false), after...)
	}
	switch n.op {
	case or, and, comparison, startsWith, arithmetic:
		return operand(append(operand(dst, 0), " "+n.name+" "...), 1)
	case likeRegex:
		if dst = append(append(operand(dst, 0), " like_regex "...), n.text...); n.name != "" {
			dst = append(dst, ` flag "`+n.name+`"`...)
		}
		return dst
	case sign:
		return operand(append(dst, n.name...), 0)
	case not:
		return within("!(", ")")
	case isUnknown:
		return within("(", ") is unknown")
	case exists:
		return within("exists (", ")")
	case filter:
		return within("?(", ")")
	case literal:
		return append(dst, n.text...)
	case variable:
		return append(append(dst, '$'), n.text...)
	case member:
		return append(append(dst, '.'), n.text...)
	case elements:
		return append(n.appendArgs(append(dst, '['), ",", " to "), ']')
	case method:
		return append(n.appendArgs(append(dst, "."+n.name+"("...), ",", ","), ')')
	case descendants:
		return n.appendLevels(append(dst, ".**"...))
	}
	return append(dst, [...]string{root: "$", current: "@", last: "last", anyMember: ".*", anyElement: "[*]"}[n.op]...)
}

func (n *node) appendArgs(dst []byte, separators ...string) []byte {
	for i, arg := range n.args {
		if arg == nil {
			continue
		}
		if i > 0 {
			dst = append(dst, separators[i%2]...)
		}
		dst = arg.append(dst, false)
	}
	return dst
}

func (n *node) appendLevels(dst []byte) []byte {
	level := func(level uint32) string {
		if level == lastLevel {
			return "last"
		}
		return strconv.Itoa(int(level))
	}
	switch {
	case n.from == 0 && n.to == lastLevel:
		return dst
	case n.from == n.to:
		return fmt.Appendf(dst, "{%s}", level(n.from))
	}
	return fmt.Appendf(dst, "{%s to %s}", level(n.from), level(n.to))
}
