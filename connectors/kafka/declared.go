package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/bind/syntax"
	"pilaster/query/parse"
)

// declarations give the types of columns, by table or schema.table.
type declarations map[string]map[string]types.Type

func (d declarations) of(schema, table string) map[string]types.Type {
	if columns, ok := d[schema+"."+table]; ok {
		return columns
	}
	return d[table]
}

// readDeclarations reads a TOML file with a section for each table, and a line such as total = "numeric(10,2)" for each column.
func readDeclarations(path string) (declarations, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the source URL's types: %w", err)
	}
	var sections map[string]any
	d := declarations{}
	if err = toml.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &sections); err == nil {
		err = d.add("", sections)
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("types file %s: %w", path, err)
	}
	return d, nil
}

func (d declarations) add(table string, section map[string]any) (err error) {
	for name, value := range section {
		inner, isSection := value.(map[string]any)
		switch text, isText := value.(string); {
		case isSection:
			err = d.add(strings.TrimPrefix(table+"."+name, "."), inner)
		case !isText || table == "":
			err = fmt.Errorf("%q must be a type in quotes, under a heading such as [orders]", name)
		default:
			if d[table] == nil {
				d[table] = map[string]types.Type{}
			}
			if d[table][name], err = parseType(text); err != nil {
				err = fmt.Errorf("column %q of %s: %w", name, table, err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseType reads the name of a built-in type as SQL has it.
func parseType(text string) (types.Type, error) {
	unknown := fmt.Errorf("%q is not a built-in type of PostgreSQL that Pilaster can read", text)
	statements, err := parse.Statements("SELECT NULL::" + text)
	if err != nil || len(statements) != 1 || len(statements[0].Node.GetSelectStmt().GetTargetList()) != 1 {
		return types.Type{}, unknown
	}
	target := statements[0].Node.GetSelectStmt().TargetList[0].GetResTarget()
	name := target.GetVal().GetTypeCast().GetTypeName()
	t, ok := types.Builtin(strings.TrimPrefix(strings.Join(syntax.Names(name.GetNames()), "."), "pg_catalog."))
	if !ok || target.Name != "" || resolve.IsPseudo(t) || !t.HasInput() {
		return t, unknown
	}
	if len(name.Typmods) > 0 {
		if t.Mod, err = resolve.Modifier(t, name.Typmods); err != nil {
			return t, err
		}
	}
	if len(name.ArrayBounds) > 0 {
		if t, ok = types.ArrayOf(t); !ok {
			return t, unknown
		}
	}
	return t, nil
}
