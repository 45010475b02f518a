package route

import (
	"strings"

	"pilaster/query/parse"
)

// Form is what the first words of statements are enough to tell. Parsing costs more than forwarding does.
type Form uint8

const (
	// Other is text that must be parsed: it may act on the session's transaction, settings, statements or cursors.
	Other Form = iota
	// Query starts with a query, which may write, and has nothing of the Other form.
	Query
	// Write starts with a statement that only the primary runs, and has nothing of the Other form.
	Write
)

var forms = func() map[string]Form {
	m := map[string]Form{}
	for word := range strings.FieldsSeq("select with values table (") {
		m[word] = Query
	}
	for word := range strings.FieldsSeq(`insert update delete merge truncate create alter drop grant revoke comment security import
		reassign refresh reindex cluster vacuum analyze analyse checkpoint call do listen notify load`) {
		m[word] = Write
	}
	return m
}()

// longestKeyword has room for every key of forms.
const longestKeyword = 16

func formOf(token string) Form {
	var lower [longestKeyword]byte
	if len(token) > len(lower) {
		return Other
	}
	for i := range len(token) {
		if lower[i] = token[i]; 'A' <= token[i] && token[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return forms[string(lower[:len(token)])]
}

// Glance returns the form of any number of statements. It reads past the first word only if there may be more to find.
func Glance(sql string) Form {
	whole, opening := Other, ""
	several := strings.Contains(strings.TrimRight(sql, "; \t\r\n"), ";")
	for _, token := range parse.Tokens(sql) {
		switch {
		case token == ";":
			opening = ""
		case opening == "":
			form := formOf(token)
			if opening = token; form == Other {
				return Other
			}
			if whole == Other {
				whole = form
			}
			if !several && !is(token, "create") && !is(token, "call") {
				return whole
			}
		case is(opening, "create") && is(token, "execute"): // CREATE TABLE ... AS EXECUTE
			return Other
		case is(opening, "call"):
			if token[0] == '"' || is(token, "u") || is(token, ownSchema) {
				return Other
			}
			opening = token
		}
	}
	return whole
}

// MayWrite judges text that the parser refused, which a newer primary may still understand.
func MayWrite(sql string) bool {
	previous := ";"
	for _, token := range parse.Tokens(sql) {
		// Within a statement, other words than those of DML are names, as in AS comment.
		nested := previous == "(" || previous == ")" || is(previous, "as") || is(previous, "explain") || is(previous, "analyze")
		if previous == ";" && formOf(token) == Write || nested && (is(token, "insert") || is(token, "update") || is(token, "delete") || is(token, "merge")) {
			return true
		}
		previous = token
	}
	return false
}

// Prepared returns the text of the statement that a PREPARE prepares.
func Prepared(prepare parse.Statement) string {
	text := prepare.Text[prepare.Start:prepare.End]
	for at, token := range parse.Tokens(text) {
		if is(token, "as") {
			return text[at+len(token):]
		}
	}
	return text
}

func is(token, keyword string) bool {
	return len(token) == len(keyword) && strings.EqualFold(token, keyword)
}
