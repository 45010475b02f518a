package schema

import (
	"regexp"
	"slices"
	"strings"

	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/ddl"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

var (
	plainNumber = regexp.MustCompile(`^-?\d+(?:\.(\d+))?$`)
	plainDate   = regexp.MustCompile(`^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?$`)
)

// initialValue returns what an added column holds in the rows that were there. It vouches only for a
// literal that the server stores as it is written.
func initialValue(c Column, d *ddl.Definition) (value *types.Value, ok bool) {
	t, family := c.Type, c.Type.Family()
	if d.Computed || d.AutoIncrement || family == column.Timestamp && d.Default == nil && d.NotNull {
		return nil, false
	} else if d.Default == nil && !c.NotNull {
		return new(types.Null), true
	}
	text := ""
	if d.Default != nil {
		text = *d.Default
	}
	switch family {
	case column.Integer, column.Decimal, column.Float:
		if d.Default == nil {
			text = "0"
		}
		number := plainNumber.FindStringSubmatch(text)
		if ok = number != nil && (len(number[1]) <= t.Scale || t.Kind == "double" && t.Size == 0); ok && family == column.Decimal {
			whole, _, _ := strings.Cut(text, ".")
			text = whole + "." + number[1] + strings.Repeat("0", t.Scale-len(number[1]))
		}
		ok = ok && (t.Kind != "float" || len(text) < 7 && number[1] == "") && text != "-0"
	case column.Text:
		ok = (d.Quoted || d.Default == nil) && !strings.HasSuffix(text, " ") && (text == "" || t.Size > 0)
	case column.Enum:
		if d.Default == nil && len(t.Labels) > 0 {
			text = t.Labels[0]
		}
		ok = (d.Quoted || d.Default == nil) && slices.Contains(t.Labels, text)
	case column.Date, column.Datetime:
		ok = plainDate.MatchString(text) && (family == column.Datetime || len(text) == len("2000-01-01"))
	}
	v := vector.New(t.Postgres().Class())
	if !ok || column.NewDecoder(t, nil).AppendSelected(v, append([]byte{}, text...)) != nil {
		return nil, false
	}
	return new(v.Value(0)), true
}
