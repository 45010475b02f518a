// Package resolve applies Postgres's rules for converting types and for choosing among
// overloads. It chooses from all of Postgres's signatures, built or not, so a missing
// overload can never make a call mean a different one.
package resolve

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"pilaster/internal/types"
)

// The types, casts, operators, functions and system relations of PostgreSQL 18, as
// testdata/builtins.sql prints them.
//
//go:embed builtins.tsv
var builtinsText string

type typeInfo struct {
	name, display  string
	kind, category byte // typtype and typcategory
	preferred      bool
	length         int16
	element, array types.OID
}

type castInfo struct{ context, method byte }

type builtinSet struct {
	oids      map[string]types.OID
	types     map[types.OID]typeInfo
	casts     map[[2]types.OID]castInfo
	operators map[string][]*Signature
	functions map[string][]*Signature
	relations map[[2]string]bool
}

var builtins = sync.OnceValue(func() *builtinSet {
	set := &builtinSet{
		oids: map[string]types.OID{}, types: map[types.OID]typeInfo{}, casts: map[[2]types.OID]castInfo{},
		operators: map[string][]*Signature{}, functions: map[string][]*Signature{}, relations: map[[2]string]bool{},
	}
	for line := range strings.Lines(builtinsText) {
		var fields [10]string
		copy(fields[:], strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		set.add(fields)
	}
	return set
})

func (s *builtinSet) add(f [10]string) {
	number := func(text string) int {
		n, _ := strconv.Atoi(text)
		return n
	}
	switch f[0] {
	case "type":
		oid := types.OID(number(f[2]))
		s.oids[f[1]] = oid
		s.types[oid] = typeInfo{
			name: f[1], display: f[3], kind: f[4][0], category: f[5][0], preferred: f[6] == "true",
			length: int16(number(f[7])), element: types.OID(number(f[8])), array: types.OID(number(f[9])),
		}
	case "cast":
		s.casts[[2]types.OID{s.oids[f[1]], s.oids[f[2]]}] = castInfo{context: f[3][0], method: f[4][0]}
	case "operator":
		s.operators[f[1]] = append(s.operators[f[1]], s.signature(f))
	case "function":
		s.functions[f[1]] = append(s.functions[f[1]], s.signature(f))
	case "relation":
		s.relations[[2]string{f[1], f[2]}] = true
	}
}

func (s *builtinSet) signature(f [10]string) *Signature {
	signature := &Signature{
		Name: f[1], Result: s.oids[f[2]], Kind: Plain,
		ReturnsSet: strings.Contains(f[4], "s"), variadic: strings.Contains(f[4], "v"),
		names: strings.Fields(f[5]), defaults: strings.Fields(f[6]),
	}
	if f[4] != "" {
		signature.Kind = Kind(f[4][0])
	}
	for name := range strings.FieldsSeq(f[3]) {
		signature.Args = append(signature.Args, s.oids[name])
	}
	return signature
}

// IsSystemRelation reports whether Postgres has the table or view in pg_catalog or
// information_schema.
func IsSystemRelation(schema, name string) bool { return builtins().relations[[2]string{schema, name}] }

// Named returns the built-in type with the given pg_type.typname.
func Named(name string) (types.Type, bool) { return ByOID(builtins().oids[name]) }

// ByOID returns a built-in type. Those that Pilaster does not compute with are opaque.
func ByOID(oid types.OID) (types.Type, bool) {
	info, ok := builtins().types[oid]
	if !ok {
		return types.Type{}, false
	}
	t := types.Of(oid)
	if _, computed := types.Lookup(info.name); !computed && oid != types.UnknownOID {
		t.Opaque = &types.Definition{Name: info.display, Category: info.category, Length: info.length}
		if element, ok := ByOID(info.element); ok {
			t.Opaque.Element = &element
		}
	}
	return t, true
}

// ArrayOf returns the array type of a built-in type.
func ArrayOf(element types.Type) (types.Type, bool) {
	return ByOID(builtins().types[element.OID].array)
}

// Name returns a type's name as messages give it, without a modifier.
func Name(t types.Type) string { return infoOf(t).display }

// IsForeign reports whether the source defined t, and so perhaps operators, functions and
// casts for it that are not known here. Enums are not foreign: they use Postgres's own.
func IsForeign(t types.Type) bool {
	_, builtin := builtins().types[t.OID]
	return !builtin && !IsEnum(t)
}

// IsEnum reports whether t is an enum.
func IsEnum(t types.Type) bool { return t.Opaque != nil && t.Opaque.Category == 'E' }

// IsPseudo reports whether t is a pseudo-type, such as record or anyelement.
func IsPseudo(t types.Type) bool { return infoOf(t).category == 'P' }

// Element returns the element type of an array.
func Element(t types.Type) (types.Type, bool) {
	if t.Opaque == nil || t.Opaque.Element == nil {
		return ByOID(builtins().types[t.OID].element)
	}
	return *t.Opaque.Element, true
}

func infoOf(t types.Type) typeInfo {
	info, builtin := builtins().types[t.OID]
	if !builtin && t.Opaque != nil {
		info = typeInfo{display: t.Opaque.Name, category: t.Opaque.Category}
	}
	return info
}
