package passthrough

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/query/explain"
)

const onPrimary = "primary"

// placeRow ends a plan in text form.
var placeRow = dataRow([]byte(explain.PlaceLabel + ": " + onPrimary))

// placeInDocument says, for each other form, what goes before which last text.
var placeInDocument = map[string]struct{ addition, before string }{
	"json": {",\n    \"" + explain.PlaceLabel + `": "` + onPrimary + `"`, "\n  }\n]"},
	"xml":  {"\n    <Runs-On>" + onPrimary + "</Runs-On>", "\n  </Query>"},
	"yaml": {"\n  " + explain.PlaceLabel + `: "` + onPrimary + `"`, ""},
}

func explainFormat(stmt *pg.ExplainStmt) string {
	format := "text"
	for _, node := range stmt.Options {
		if option := node.GetDefElem(); option.Defname == "format" {
			format = option.Arg.GetString_().GetSval()
		}
	}
	return format
}

func dataRow(value []byte) []byte {
	message, _ := (&pgproto3.DataRow{Values: [][]byte{value}}).Encode(nil) // the primary could send it
	return message
}

// withPlace returns a row of EXPLAIN that, if it is a whole document, says where the statement runs.
func withPlace(message []byte, format string) []byte {
	var row pgproto3.DataRow
	place, isDocument := placeInDocument[format]
	if !isDocument || row.Decode(message[5:]) != nil || len(row.Values) != 1 {
		return message
	}
	document := row.Values[0]
	at := bytes.LastIndex(document, []byte(place.before))
	if at < 0 {
		return message
	}
	return dataRow(slices.Concat(document[:at], []byte(place.addition), document[at:]))
}
