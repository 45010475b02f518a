// Package parse turns SQL text into syntax trees with Postgres's own grammar, which runs
// as WebAssembly. That parser has a fixed stack and never gives memory back, so length and
// depth are checked before it is called, and few parses run at once.
package parse

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	pgquery "github.com/wasilibs/go-pgquery"
	"github.com/wasilibs/go-pgquery/parser"

	"pilaster/internal/sqlerr"
)

const (
	// MaxLength is the most bytes of SQL in one message.
	MaxLength = 16 << 20
	// MaxTokens bounds the size of the syntax tree, and so the parser's memory.
	MaxTokens = 1_000_000
	// MaxDepth is the deepest nesting of brackets, operators, joins and set operations.
	MaxDepth = 1000

	// Texts above this length parse one at a time, so that their memory does not add up
	// and they cannot take every turn from short ones.
	longText = 64 << 10
)

var (
	turns    = make(chan struct{}, min(max(runtime.GOMAXPROCS(0), 2), 8))
	longTurn sync.Mutex
)

// Statement is one parsed statement.
type Statement struct {
	Node *pg.Node
	Text string // the whole string that the locations in Node refer to
	// Start and End bound the statement within Text.
	Start, End int
}

// Position turns a node's location into the position that an error reports.
func (s Statement) Position(location int32) int {
	if location < 0 || int(location) > len(s.Text) {
		return 0
	}
	return utf8.RuneCountInString(s.Text[:location]) + 1
}

// Warm compiles the parser, which takes about a second that the first query would wait.
func Warm() { _, _ = Statements("select") }

// Statements parses any number of statements. Empty ones are left out.
func Statements(sql string) ([]Statement, error) {
	if err := checkText(sql); err != nil {
		return nil, err
	}
	tree, err := runParser(sql)
	if err != nil {
		return nil, err
	}
	statements := make([]Statement, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		statements[i] = Statement{Node: raw.Stmt, Text: sql, Start: int(raw.StmtLocation), End: len(sql)}
		if raw.StmtLen > 0 {
			statements[i].End = int(raw.StmtLocation + raw.StmtLen)
		}
	}
	return statements, nil
}

func checkText(sql string) error {
	if len(sql) > MaxLength {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is too long: %d bytes, where the limit is %d", len(sql), MaxLength)
	}
	for i, r := range sql {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(sql[i:], string(utf8.RuneError)) {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, sql[i])
		}
	}
	depth, tokens := measure(sql)
	if depth > MaxDepth {
		return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested too deeply").
			WithDetail("Brackets, chained operators, joins and set operations may nest %d deep. Lists and chains of AND or OR do not count.", MaxDepth)
	}
	if tokens > MaxTokens {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is too long: %d tokens, where the limit is %d", tokens, MaxTokens)
	}
	return nil
}

func runParser(sql string) (tree *pg.ParseResult, err error) {
	if len(sql) > longText {
		longTurn.Lock()
		defer longTurn.Unlock()
	}
	turns <- struct{}{}
	defer func() {
		<-turns
		if trap := recover(); trap != nil {
			err = sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex to parse").WithDetail("%v", trap)
		}
	}()
	tree, err = pgquery.Parse(sql)
	if refusal, ok := errors.AsType[*parser.Error](err); ok {
		return nil, &sqlerr.Error{Code: codeOf(refusal.Message), Message: refusal.Message, Position: refusal.Cursorpos}
	}
	return tree, err
}

// The library drops the SQLSTATE, so the few that are not 42601 are told by their text.
var codes = []struct {
	phrase string
	code   sqlerr.Code
}{
	{" at or near ", sqlerr.SyntaxError},
	{"invalid byte sequence", sqlerr.CharacterNotInRepertoire},
	{"precision for type float", sqlerr.InvalidParameterValue},
	{"frame start", sqlerr.WindowingError},
	{"frame end", sqlerr.WindowingError},
	{"not yet implemented", sqlerr.FeatureNotSupported},
	{"not implemented", sqlerr.FeatureNotSupported},
}

func codeOf(message string) sqlerr.Code {
	for _, entry := range codes {
		if strings.Contains(message, entry.phrase) {
			return entry.code
		}
	}
	return sqlerr.SyntaxError
}
