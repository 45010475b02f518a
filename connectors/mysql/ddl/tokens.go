// Package ddl reads the statements of a binlog, as far as a replica needs them. It has no grammar to
// keep up to date: a statement that it does not wholly understand still gives the tables that it
// touches, and those are copied again.
package ddl

import (
	"slices"
	"strings"
)

// The flags of sql_mode that matter here. MySQL and MariaDB agree on them.
const (
	realAsFloat        = 1 << 0
	ansiQuotes         = 1 << 2
	oracle             = 1 << 9
	noBackslashEscapes = 1 << 20
	strict             = 1<<21 | 1<<22
)

type tokenKind uint8

const (
	end  tokenKind = iota
	word           // a keyword, a number or a bare name
	quotedName
	text
	symbol
)

type token struct {
	kind tokenKind
	text string
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

func (t token) is(keyword string) bool {
	return (t.kind == word || t.kind == symbol) && strings.EqualFold(t.text, keyword)
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// split takes the contents of /*! comments as code. The server blanks the mark of those that it did not run.
func split(sql string, mode uint64) (all tokens) {
	for inCode := false; sql != ""; {
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"):
			_, sql, inCode = strings.Cut(sql, "!")
			sql = strings.TrimLeft(sql, "0123456789")
		case inCode && strings.HasPrefix(sql, "*/"):
			sql, inCode = sql[2:], false
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case c == '#', strings.HasPrefix(sql, "--") && (len(sql) == 2 || sql[2] <= ' '):
			_, sql, _ = strings.Cut(sql, "\n")
		case c == '`' || c == '"' && mode&ansiQuotes != 0:
			all = append(all, token{quotedName, unquote(&sql, false)})
		case c == '\'' || c == '"':
			all = append(all, token{text, unquote(&sql, mode&noBackslashEscapes == 0)})
		case isWordByte(c):
			n := 1
			for n < len(sql) && isWordByte(sql[n]) {
				n++
			}
			all, sql = append(all, token{word, sql[:n]}), sql[n:]
		case c == ';' && strings.TrimSpace(sql[1:]) == "":
			sql = ""
		default:
			all, sql = append(all, token{symbol, sql[:1]}), sql[1:]
		}
	}
	return all
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

func unquote(sql *string, backslashes bool) string {
	var content strings.Builder
	quote, rest := (*sql)[0], (*sql)[1:]
	for ; rest != ""; rest = rest[1:] {
		switch {
		case rest[0] == quote && (len(rest) == 1 || rest[1] != quote):
			*sql = rest[1:]
			return content.String()
		case rest[0] == quote:
			rest = rest[1:]
		case rest[0] == '\\' && backslashes && len(rest) > 1:
			if rest = rest[1:]; escapes[rest[0]] != "" {
				content.WriteString(escapes[rest[0]])
				continue
			}
		}
		content.WriteByte(rest[0])
	}
	*sql = ""
	return content.String()
}

// tokens is what is left of a statement.
type tokens []token

func (ts *tokens) peek() token {
	if len(*ts) == 0 {
		return token{}
	}
	return (*ts)[0]
}

func (ts *tokens) next() token {
	t := ts.peek()
	*ts = (*ts)[min(len(*ts), 1):]
	return t
}

// take consumes the first of the phrases that comes next, if any does.
func (ts *tokens) take(phrases ...string) bool {
	for _, phrase := range phrases {
		words := strings.Fields(phrase)
		if len(*ts) >= len(words) && slices.EqualFunc((*ts)[:len(words)], words, token.is) {
			*ts = (*ts)[len(words):]
			return true
		}
	}
	return false
}

// at is take without the consuming.
func (ts *tokens) at(phrases ...string) bool { return new(*ts).take(phrases...) }

// seek consumes all up to and including a phrase, or else nothing.
func (ts *tokens) seek(phrases ...string) bool {
	for rest := *ts; len(rest) > 0; rest.next() {
		if rest.take(phrases...) {
			*ts = rest
			return true
		}
	}
	return false
}

// list consumes items that commas part, up to the end or past a closing bracket.
func (ts *tokens) list() (items []tokens) {
	var item tokens
	for depth := 0; len(*ts) > 0; {
		t := ts.next()
		if t.is("(") {
			depth++
		} else if t.is(")") {
			depth--
		}
		if depth < 0 {
			break
		} else if depth == 0 && t.is(",") {
			items, item = append(items, item), nil
		} else {
			item = append(item, t)
		}
	}
	return append(items, item)
}
