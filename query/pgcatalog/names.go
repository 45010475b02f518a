package pgcatalog

import (
	"slices"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// nameTypes are the types whose values are OIDs that print as names.
var nameTypes = map[string]kind{
	"regclass": relationKind, "regtype": typeKind, "regproc": functionKind, "regprocedure": functionKind,
	"regoper": operatorKind, "regoperator": operatorKind, "regnamespace": schemaKind, "regrole": roleKind,
	"regcollation": collationKind, "regconfig": configKind, "regdictionary": dictionaryKind,
}

func init() {
	for name := range nameTypes {
		t, _ := types.Builtin(name)
		types.RegisterCodec(t.OID, types.Codec{Parse: parseName, Print: printName, Send: sendName, Receive: types.ReceiveOID})
		if name != "regconfig" && name != "regdictionary" {
			defineText("to_"+name+" (text) "+name, func(s *Scope, r *function.Row) (string, error) {
				oid, err := s.parseName(t, string(r.Bytes(0)))
				if err != nil && !slices.Contains([]sqlerr.Code{sqlerr.SyntaxError, sqlerr.FeatureNotSupported, sqlerr.InsufficientPrivilege}, sqlerr.From(err).Code) {
					err = function.ErrNull
				}
				return oid, err
			})
		}
	}
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func (s *Scope) parseName(t types.Type, name string) (string, error) {
	switch {
	case name == "-" && !strings.HasPrefix(t.TypeName(), "regoper"):
		return "0", nil
	case isNumber(name):
		value, err := types.ParseText(types.ObjectID, []byte(name), types.DefaultFormat)
		return string(value.Bytes), err
	}
	return s.OIDOf(t, name)
}

func parseName(dst []byte, t types.Type, name []byte, f *types.Format) ([]byte, error) {
	oid, err := ScopeOf(f).parseName(t, string(name))
	return append(dst, oid...), err
}

func printName(dst []byte, t types.Type, value []byte, f *types.Format) []byte {
	if name, ok := ScopeOf(f).NameOf(t, string(value)); ok {
		return append(dst, name...)
	}
	return append(dst, value...)
}

func sendName(dst []byte, t types.Type, value []byte) ([]byte, error) {
	if !isNumber(string(value)) {
		return nil, sqlerr.Unsupported("binary output of the stored %s %s", t, value)
	}
	return types.SendOID(dst, t, value)
}

// FromStored turns a value of regclass or its kin from the form in which a table stores it,
// which is the name that the source printed, into its OID. A name that means nothing now stays.
var FromStored = &function.Function{
	Name: "stored_oid", Args: []types.OID{function.Any}, Result: function.Any,
	Scalar: textKernel(func(s *Scope, r *function.Row) (string, error) {
		if oid, err := s.Scope(nil, nil).parseName(r.Result, string(r.Bytes(0))); err == nil {
			return oid, nil
		}
		return string(r.Bytes(0)), nil
	}),
}

// NameOf returns the name of the object with the given OID, as type t prints it.
func (s *Scope) NameOf(t types.Type, oid string) (string, bool) {
	form, k := t.TypeName(), nameTypes[t.TypeName()]
	if oid == "0" {
		return "-", k.catalog != operatorKind.catalog
	}
	r := s.object(k.catalog, oid)
	if !r.found() {
		return "", false
	}
	name, schema := r.text(k.name), ""
	if len(k.overloads) > 0 {
		if bare := form == "regproc" || form == "regoper"; !s.isVisible(k, r) || bare && len(s.lookup(k, "", name)) > 1 {
			schema = quote(s.schemaName(r.text(k.schema))) + "."
		}
	}
	switch form {
	case "regtype":
		return s.formatType(oid, -1, false), true
	case "regproc":
		return schema + quote(name), true
	case "regprocedure":
		return schema + quote(name) + "(" + s.typeList(r.list("proargtypes"), ",") + ")", true
	case "regoper":
		return schema + name, true
	case "regoperator":
		operands := s.typeList([]string{r.text("oprleft"), r.text("oprright")}, ",")
		return schema + name + "(" + strings.Replace(operands, "-,", "NONE,", 1) + ")", true
	}
	return s.printed(k, r), true
}

func (s *Scope) typeList(oids []string, separator string) string {
	names := make([]string, len(oids))
	for i, oid := range oids {
		names[i] = s.formatType(oid, -1, false)
	}
	return strings.Join(names, separator)
}

// OIDOf returns the OID of the object that a name of type t means.
func (s *Scope) OIDOf(t types.Type, name string) (string, error) {
	k := nameTypes[t.TypeName()]
	switch t.TypeName() {
	case "regtype":
		return s.resolveType(name)
	case "regprocedure", "regoperator":
		r, err := s.resolveOverload(k, name)
		return r.text("oid"), err
	}
	found, err := s.resolve(k, name)
	if err != nil {
		return "", err
	}
	if len(found) > 1 {
		return "", sqlerr.New(sqlerr.AmbiguousFunction, `more than one %s named "%s"`, k.noun, name)
	}
	return found[0].text("oid"), nil
}

// resolveOverload reads a name that is followed by its arguments' types.
func (s *Scope) resolveOverload(k kind, signature string) (row, error) {
	name, list, opened := strings.Cut(signature, "(")
	list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
	if !opened || !closed {
		return row{}, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected the types of the arguments in parentheses")
	}
	var wanted []string
	if first, rest, _ := strings.Cut(list, ","); strings.EqualFold(strings.TrimSpace(first), "none") {
		wanted, list = []string{"0"}, rest
	}
	if strings.TrimSpace(list) != "" {
		oids, err := s.resolveTypes(list)
		if err != nil {
			return row{}, err
		}
		wanted = append(wanted, oids...)
	}
	candidates, err := s.resolve(k, name)
	if err != nil && sqlerr.From(err).Code == sqlerr.InsufficientPrivilege {
		return row{}, err
	}
	for _, r := range candidates {
		var declared []string
		for _, column := range k.overloads {
			declared = append(declared, strings.Fields(r.text(column))...)
		}
		if slices.Equal(declared, wanted) {
			return r, nil
		}
	}
	return row{}, k.notFound(signature)
}

// ByteOfName is a subscript of a name, which is an array of 64 bytes that counts from 0.
var ByteOfName = &function.Function{
	Name: "subscript", Args: []types.OID{types.NameOID, types.Int4OID}, Result: types.CharOID,
	Scalar: function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		const nameBytes = 64
		switch name, i := r.Bytes(0), r.Word(1); {
		case i < 0 || i >= nameBytes:
			return nil, function.ErrNull
		case i >= int64(len(name)):
			return dst, nil
		default:
			return types.AppendChar(dst, name[i]), nil
		}
	}),
}
