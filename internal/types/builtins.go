package types

import (
	_ "embed"
	"strconv"
	"strings"
)

// The types of PostgreSQL 18, as query/bind/resolve/testdata/builtins.sql prints them.
//
//go:embed builtins.tsv
var builtinsText string

// Info is a built-in type's row in pg_type.
type Info struct {
	Name, Display  string // typname, and as format_type prints it
	Kind, Category byte   // typtype and typcategory
	Preferred      bool
	Length         int16
	Element, Array OID
}

var infos, oidsByName = readBuiltins()

func readBuiltins() (map[OID]Info, map[string]OID) {
	number := func(text string) int {
		n, _ := strconv.Atoi(strings.TrimSpace(text))
		return n
	}
	byOID, byName := map[OID]Info{}, map[string]OID{}
	for line := range strings.Lines(builtinsText) {
		f := strings.Split(line, "\t")
		byName[f[1]] = OID(number(f[2]))
		byOID[byName[f[1]]] = Info{
			Name: f[1], Display: f[3], Kind: f[4][0], Category: f[5][0], Preferred: f[6] == "true",
			Length: int16(number(f[7])), Element: OID(number(f[8])), Array: OID(number(f[9])),
		}
	}
	return byOID, byName
}

// InfoOf describes a built-in type.
func InfoOf(oid OID) (Info, bool) {
	info, ok := infos[oid]
	return info, ok
}

// Builtin returns the built-in type with the given pg_type.typname.
func Builtin(name string) (Type, bool) { return ByOID(oidsByName[name]) }

// ByOID returns a built-in type.
func ByOID(oid OID) (Type, bool) {
	info, ok := infos[oid]
	if !ok {
		return Type{}, false
	}
	t := Of(oid)
	if !t.IsComputed() {
		t.Opaque = &Definition{Name: info.Display, Category: info.Category, Length: info.Length}
		if element, ok := ByOID(info.Element); ok {
			t.Opaque.Element = &element
		}
	}
	return t, true
}

func builtin(oid OID) Type {
	t, _ := ByOID(oid)
	return t
}

// Some of the built-in types that are held as text.
const (
	CharOID        OID = 18
	Int2VectorOID  OID = 22
	ObjectIDOID    OID = 26
	OIDVectorOID   OID = 30
	RecordOID      OID = 2249
	RecordArrayOID OID = 2287
)

// Those types, and the arrays that functions most often take.
var (
	Char       = builtin(CharOID)
	ObjectID   = builtin(ObjectIDOID)
	Int2Vector = builtin(Int2VectorOID)
	OIDVector  = builtin(OIDVectorOID)
	TextArray  = builtin(infos[TextOID].Array)
	Int4Array  = builtin(infos[Int4OID].Array)
)
