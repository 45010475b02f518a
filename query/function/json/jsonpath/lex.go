package jsonpath

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
)

type tokenKind uint8

const (
	end tokenKind = iota
	symbol
	word
	quoted
	variableName
	integer
	decimal
)

// lexer holds one token. After an error it sees no more input.
type lexer struct {
	kind  tokenKind
	token string // without quotes and escapes
	rest  string
	count int
	err   error
}

const (
	blanks  = " \t\n\r\f"
	special = "?%$.[]{}()|&!=<>@#,*:-+/"
	// maxTokens bounds the recursion of evaluating a path.
	maxTokens = 100_000
)

var (
	integerSyntax = regexp.MustCompile(`^(0[xX][[:xdigit:]](_?[[:xdigit:]])*|0[oO][0-7](_?[0-7])*|0[bB][01](_?[01])*|0|[1-9](_?\d)*)`)
	decimalSyntax = regexp.MustCompile(`^((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)([eE][-+]?\d(_?\d)*)?`)
	codeSyntax    = regexp.MustCompile(`^\\(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]{1,6})\})`)
)

func (l *lexer) stop(err error) { *l = lexer{err: cmp.Or(l.err, err)} }

func (l *lexer) fail(problem string) {
	if l.kind == end {
		l.stop(sqlerr.New(sqlerr.SyntaxError, "%s at end of jsonpath input", problem))
	}
	l.stop(sqlerr.New(sqlerr.SyntaxError, `%s at or near "%s" of jsonpath input`, problem, l.token))
}

func startsWord(text string) bool {
	return text != "" && strings.IndexByte(special+blanks+`"\`, text[0]) < 0
}

func (l *lexer) advance() {
	for l.rest = strings.TrimLeft(l.rest, blanks); strings.HasPrefix(l.rest, "/*"); l.rest = strings.TrimLeft(l.rest, blanks) {
		var closed bool
		if _, l.rest, closed = strings.Cut(l.rest[2:], "*/"); !closed {
			l.fail("unexpected end of comment")
		}
	}
	switch l.count++; {
	case l.count > maxTokens:
		l.stop(sqlerr.New(sqlerr.StatementTooComplex, "jsonpath has more than %d tokens", maxTokens))
	case l.rest == "":
		l.kind, l.token = end, ""
	case l.rest[0]-'0' < 10 || l.rest[0] == '.' && decimalSyntax.MatchString(l.rest):
		l.number()
	case l.rest[0] == '"':
		l.text(quoted)
	case l.rest[0] == '$' && (startsWord(l.rest[1:]) || strings.HasPrefix(l.rest, `$"`)):
		l.rest = l.rest[1:]
		l.text(variableName)
	case startsWord(l.rest) || l.rest[0] == '\\':
		l.text(word)
	default:
		l.kind, l.token = symbol, l.rest[:1]
		for _, pair := range [...]string{"&&", "||", "**", "<=", ">=", "==", "<>", "!="} {
			if strings.HasPrefix(l.rest, pair) {
				l.token = pair
			}
		}
		l.rest = l.rest[len(l.token):]
	}
}

func (l *lexer) number() {
	l.kind, l.token = integer, integerSyntax.FindString(l.rest)
	if longer := decimalSyntax.FindString(l.rest); len(longer) > len(l.token) {
		l.kind, l.token = decimal, longer
	}
	if !startsWord(l.rest[len(l.token):]) {
		l.rest = l.rest[len(l.token):]
	} else if l.kind == integer && startsWord(l.rest[len(l.token)+1:]) {
		l.text(word) // as Postgres's lexer does, for the longer match
	} else {
		l.fail("trailing junk after numeric literal")
	}
}

// text reads a string or a word.
func (l *lexer) text(kind tokenKind) {
	var inQuotes bool
	var token []byte
	l.rest, inQuotes = strings.CutPrefix(l.rest, `"`)
	for l.rest != "" && (inQuotes && l.rest[0] != '"' || startsWord(l.rest) || kind == word && l.rest[0] == '\\') {
		if l.rest[0] == '\\' {
			token = utf8.AppendRune(token, l.escape())
		} else {
			token, l.rest = append(token, l.rest[0]), l.rest[1:]
		}
	}
	if inQuotes && l.rest == "" {
		l.fail("unterminated quoted string")
	}
	if l.err == nil {
		if l.kind, l.token = kind, string(token); inQuotes {
			l.rest = l.rest[1:]
		}
	}
}

// code reads a character that is given by its number, or returns -1.
func (l *lexer) code() rune {
	parts := codeSyntax.FindStringSubmatch(l.rest)
	if parts == nil {
		return -1
	}
	c, _ := strconv.ParseInt(strings.Join(parts[1:], ""), 16, 32)
	l.rest = l.rest[len(parts[0]):]
	return rune(c)
}

func (l *lexer) escape() rune {
	switch c := l.code(); {
	case c == 0:
		l.stop(sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`))
	case utf16.IsSurrogate(c):
		if c = utf16.DecodeRune(c, l.code()); c != utf8.RuneError {
			return c
		}
		l.stop(sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type jsonpath").
			WithDetail("Unicode low surrogate must follow a high surrogate."))
	case c > 0 && c <= utf8.MaxRune:
		return c
	case c > 0 || len(l.rest) < 2 || l.rest[1] == 'u' || l.rest[1] == 'x' || l.rest[1] == '\n':
		l.fail("invalid escape sequence")
	default:
		c, size := utf8.DecodeRuneInString(l.rest[1:])
		l.rest = l.rest[1+size:]
		if i := strings.IndexRune("bfnrtv", c); i >= 0 {
			return rune("\b\f\n\r\t\v"[i])
		}
		return c
	}
	return 0
}

// accept passes a symbol or a keyword, if that comes next.
func (l *lexer) accept(token string) bool {
	found := (l.kind == symbol || l.kind == word && startsWord(token)) && strings.EqualFold(l.token, token)
	if found {
		l.advance()
	}
	return found
}

// acceptAny returns the one of the tokens that it has passed, or "".
func (l *lexer) acceptAny(tokens ...string) string {
	for _, token := range tokens {
		if l.accept(token) {
			return token
		}
	}
	return ""
}

func (l *lexer) require(ok bool) {
	if !ok {
		l.fail("syntax error")
	}
}

func (l *lexer) expect(token string) { l.require(l.accept(token)) }

// take passes a token of the given kind, and returns it.
func (l *lexer) take(kind tokenKind) string {
	l.require(l.kind == kind)
	defer l.advance()
	return l.token
}
