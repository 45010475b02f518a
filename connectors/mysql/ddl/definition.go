package ddl

import (
	"cmp"
	"strconv"
	"strings"

	"pilaster/connectors/mysql/column"
)

// Definition is a column as a statement declares it. Its type has a collation only if one is named.
type Definition struct {
	Type    column.Type
	NotNull bool
	// Default is the text of a literal, and Quoted says that it was a string.
	Default *string
	Quoted  bool
	// Computed says that the default is no literal.
	Computed      bool
	AutoIncrement bool
	// Strict says that the statement would have failed rather than replace a NULL.
	Strict bool
}

var synonyms = map[string]string{"integer": "int", "bool": "tinyint", "boolean": "tinyint", "numeric": "decimal", "dec": "decimal", "real": "double"}

// ParseType reads a type as information_schema prints it.
func ParseType(printed string) column.Type {
	return (&parser{tokens: split(printed, 0)}).columnType()
}

func (p *parser) columnType() column.Type {
	kind := strings.ToLower(p.next().text)
	t := column.Type{Kind: cmp.Or(synonyms[kind], kind)}
	p.take("PRECISION")
	var numbers []int
	if p.take("(") {
		for _, item := range p.list() {
			if n, err := strconv.Atoi(item.peek().text); len(item) == 1 && item[0].kind == text {
				t.Labels = append(t.Labels, strings.TrimRight(item[0].text, " "))
			} else if len(item) == 1 && err == nil {
				numbers = append(numbers, n)
			} else {
				return column.Type{}
			}
		}
	}
	for p.at("UNSIGNED", "ZEROFILL", "SIGNED") {
		t.Unsigned = !p.next().is("SIGNED") || t.Unsigned
	}
	numbers = append(numbers, 0, 0)
	given := len(numbers) - 2
	switch {
	case t.Family() == column.Integer, t.Family() == column.Year && numbers[0] != 2: // a width is only for display
	case t.Family() == column.Year, kind == "real" && p.mode&realAsFloat != 0:
		return column.Type{}
	case given == 1 && (t.Family() == column.Float || kind == "text" || kind == "blob"): // the number chooses another type
		return column.Type{}
	case given == 0 && t.Kind == "decimal":
		t.Size = 10
	case given == 0 && (kind == "char" || kind == "binary" || kind == "bit"):
		t.Size = 1
	default:
		t.Size, t.Scale = numbers[0], numbers[1]
	}
	return t
}

// definition returns nil unless it understands every word.
func (p *parser) definition() *Definition {
	d := &Definition{Type: p.columnType(), Strict: p.mode&strict != 0}
	for defaulted := false; len(p.tokens) > 0; {
		switch {
		case p.at("DEFAULT") && defaulted, p.at("NULL") && d.NotNull: // the server lets the later one win
			return nil
		case p.take("NOT NULL"):
			d.NotNull = true
		case p.take("NULL", "VISIBLE", "INVISIBLE", "UNIQUE KEY", "UNIQUE"):
		case p.take("AUTO_INCREMENT"):
			d.AutoIncrement, d.NotNull = true, true
		case p.take("COMMENT"):
			p.next()
		case p.take("CHARACTER SET", "CHARSET"):
			d.Type.Charset = strings.ToLower(p.next().text)
		case p.take("COLLATE"):
			d.Type.Collation = strings.ToLower(p.next().text)
		case p.take("DEFAULT"):
			if defaulted = true; !p.take("NULL") {
				p.defaultValue(d)
			}
		case p.take("ON UPDATE"):
			p.defaultValue(new(Definition))
		default:
			return nil
		}
	}
	if d.Type.Family() == column.Unknown || p.mode&oracle != 0 {
		return nil
	}
	return d
}

func (p *parser) defaultValue(d *Definition) {
	isDigits := func(t token) bool { return t.kind == word && strings.Trim(t.text, "0123456789") == "" }
	number := ""
	if p.take("-") {
		number = "-"
	}
	switch t := p.next(); {
	case isDigits(t):
		if number += t.text; p.take(".") {
			d.Computed, number = !isDigits(p.peek()), number+"."+p.next().text
		}
		d.Default = &number
	case number != "":
		d.Computed = true
	case t.kind == text:
		d.Default, d.Quoted = &t.text, true
	case t.is("TRUE"):
		d.Default = new("1")
	case t.is("FALSE"):
		d.Default = new("0")
	default:
		if d.Computed = true; t.is("(") || p.take("(") {
			p.list()
		}
	}
}
