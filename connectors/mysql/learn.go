package mysql

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/wire"
	"pilaster/query/function/collation"
)

// Character sets and collations are asked of the source, a character at a time. They are then its own by construction.

// union returns a derived table of the values, as column v.
func union[T any](values []T, literal func(T) string) string {
	selects := make([]string, len(values))
	for i, value := range values {
		selects[i] = "SELECT " + literal(value) + " AS v"
	}
	return "(" + strings.Join(selects, " UNION ALL ") + ")"
}

func span(from, to int) (numbers []int) {
	for n := from; n <= to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// blocks returns a derived table of the 256 numbers in each of the blocks, as column n.
func blocks(highs []int) string {
	return "(SELECT high.v * 256 + low.v AS n FROM " + union(highs, strconv.Itoa) + " AS high, " + union(span(0, 255), strconv.Itoa) + " AS low)"
}

// charsets keeps the character sets that have been met.
type charsets struct{ byName, byCollation sync.Map }

func (s *Source) charset(ctx context.Context, name string) (*column.Charset, error) {
	if c, ok := column.Unicode(name); ok {
		return c, nil
	} else if c, ok := s.charsets.byName.Load(name); ok {
		return c.(*column.Charset), nil
	}
	highs := append(span(0x80, 0xff), 0)
	if name == "ujis" || name == "eucjpms" {
		highs = append(highs, span(0x8fa1, 0x8ffe)...)
	}
	// CHAR gives NULL for what is no character, and CONVERT a question mark for one that Unicode lacks.
	sql := fmt.Sprintf("SELECT CAST(CHAR(n) AS BINARY), CONVERT(CHAR(n USING %s) USING utf8mb4) FROM %s AS codes", wire.Quote(name), blocks(highs))
	codes := map[string]rune{}
	err := s.pool.Use(ctx, func(conn *wire.Conn) error {
		return conn.Query(ctx, sql, func(row [][]byte) error {
			if char, size := utf8.DecodeRune(row[1]); size > 0 && size == len(row[1]) && (char != '?' || string(row[0]) == "?") {
				codes[string(row[0])] = char
			}
			return nil
		})
	})
	if err != nil {
		return nil, fmt.Errorf("read character set %s: %w", name, err)
	}
	c := column.Tabled(name, codes)
	s.charsets.byName.Store(name, c)
	return c, nil
}

// charsetOf returns the character set of the collation with an id.
func (s *Source) charsetOf(ctx context.Context, id int) (*column.Charset, error) {
	name, ok := s.charsets.byCollation.Load(id)
	if !ok {
		err := s.pool.Use(ctx, func(conn *wire.Conn) error {
			rows, err := conn.Rows(ctx, fmt.Sprintf("SELECT character_set_name FROM information_schema.collations WHERE id = %d", id))
			if name = ""; len(rows) > 0 && rows[0][0] != "binary" {
				name = rows[0][0]
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		s.charsets.byCollation.Store(id, name)
	}
	return s.charset(ctx, name.(string))
}

// pairings are the characters among which collations weigh pairs as one: digraphs, letters with combining
// marks, and the Thai and Lao vowels that are written before their consonant.
var pairings = [][2][]int{
	{slices.Concat(span('A', 'Z'), span('a', 'z')), slices.Concat(span('A', 'Z'), span('a', 'z'), []int{'\'', '·', 0x387, 'ž', 'Ž'}, span(0x300, 0x331))},
	{span(0x400, 0x4ff), []int{0x306, 0x308, 0x30b, 0x30f}},
	{[]int{0x627, 0x648, 0x64a}, span(0x653, 0x655)},
	{slices.Concat(span(0xe40, 0xe44), span(0xec0, 0xec4)), slices.Concat(span(0xe01, 0xe2e), span(0xe81, 0xeae))},
}

// learnCollation returns a collation's encoded weights and makes it usable, or returns none if weights do not explain its order.
func learnCollation(ctx context.Context, conn *wire.Conn, charset, name string) ([]byte, error) {
	collated := func(text string) string { return collated(text, charset, name) }
	padding, err := conn.Row(ctx, "SELECT "+collated("'a'")+" = "+collated("'a '"))
	if err != nil {
		return nil, fmt.Errorf("read collation %s: %w", name, err)
	}
	w := &collation.Weights{Of: map[string][]byte{}, Levels: 1, Padded: padding[0] == "1"}
	weight, err := weightFormat(ctx, conn, collated("'a'"))
	if err != nil {
		return nil, fmt.Errorf("read collation %s: %w", name, err)
	}
	weigh := func(text, from string, note func(text string, weight []byte)) error {
		sql := fmt.Sprintf("SELECT CONVERT(%[1]s USING utf8mb4), "+weight+" FROM %[2]s", collated(text), from)
		return conn.Query(ctx, sql, func(row [][]byte) error {
			note(string(row[0]), slices.Clone(row[1]))
			return nil
		})
	}
	highs := slices.Concat(span(0, 0xd7), span(0xe0, 0xff))
	if slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}, charset) {
		highs = slices.Concat(highs, span(0x100, 0x2ff), span(0xe00, 0xe01))
	}
	// A character that the character set lacks comes back as a question mark, with that one's weight.
	if err := weigh("CHAR(n USING utf32)", blocks(highs)+" AS codes", func(char string, weight []byte) { w.Of[char] = weight }); err != nil {
		return nil, fmt.Errorf("read collation %s: %w", name, err)
	}
	if w.PaddedAbove = weight != wholeWeight; w.PaddedAbove || strings.Contains(name, "_0900_") {
		w.Levels = len(levelsOf(w.Of["a"]))
	}
	for _, pairing := range pairings {
		from := union(pairing[0], strconv.Itoa) + " AS a, " + union(pairing[1], strconv.Itoa) + " AS b"
		err := weigh("CONCAT(CHAR(a.v USING utf32), CHAR(b.v USING utf32))", from, func(pair string, weight []byte) {
			_, size := utf8.DecodeRuneInString(pair)
			if !bytes.Equal(weight, joinWeights(w.Of[pair[:size]], w.Of[pair[size:]], w.Levels)) {
				w.Of[pair] = weight
			}
		})
		if err != nil {
			return nil, fmt.Errorf("read collation %s: %w", name, err)
		}
	}
	encoded := w.Encode()
	faithful, err := collation.CheckWeights(encoded, func(texts []string) ([]int32, error) { return rank(ctx, conn, texts, collated) })
	if err != nil || !faithful {
		return []byte{}, err
	}
	collation.Learn(column.Collation(name), encoded)
	return encoded, nil
}

const wholeWeight = "WEIGHT_STRING(%[1]s)"

// weightFormat returns the format of SQL for a text's weight. MySQL puts zeros between its levels, and MariaDB must be asked for each.
func weightFormat(ctx context.Context, conn *wire.Conn, letter string) (string, error) {
	if !conn.MariaDB {
		return wholeWeight, nil
	}
	formats := []string{wholeWeight, "WEIGHT_STRING(%[1]s LEVEL 1)", "WEIGHT_STRING(%[1]s LEVEL 2)", "WEIGHT_STRING(%[1]s LEVEL 3)"}
	row, err := conn.Row(ctx, fmt.Sprintf("SELECT "+strings.Join(formats, ", "), letter))
	if err != nil {
		return "", err
	}
	var used []string
	for level := 1; level < len(row); level++ {
		if rest, ok := strings.CutPrefix(row[0], row[level]); ok && row[level] != "" {
			used, row[0] = append(used, formats[level]), rest
		}
	}
	if len(used) < 2 || row[0] != "" {
		return wholeWeight, nil
	}
	return "CONCAT_WS(X'0000', " + strings.Join(used, ", ") + ")", nil
}

// levelsOf parts a weight at each 16-bit zero.
func levelsOf(weight []byte) (levels [][]byte) {
	start := 0
	for i := 0; i+1 < len(weight); i += 2 {
		if weight[i]|weight[i+1] == 0 {
			levels, start = append(levels, weight[start:i]), i+2
		}
	}
	return append(levels, weight[start:])
}

// joinWeights returns the weight of two characters that do not affect each other.
func joinWeights(a, b []byte, levels int) []byte {
	if levels == 1 {
		return slices.Concat(a, b)
	}
	joined := make([][]byte, levels)
	for _, weight := range [][]byte{a, b} {
		for i, level := range levelsOf(weight) {
			joined[min(i, levels-1)] = append(joined[min(i, levels-1)], level...)
		}
	}
	return bytes.Join(joined, []byte{0, 0})
}

// rank counts, for each text, those that the source finds smaller. A sort would do, but it goes by keys, and not always as < does.
func rank(ctx context.Context, conn *wire.Conn, texts []string, collated func(string) string) (ranks []int32, err error) {
	list := union(span(0, len(texts)-1), func(i int) string {
		return fmt.Sprintf("%d AS i, %s", i, collated(fmt.Sprintf("_utf8mb4 X'%x'", texts[i])))
	})
	err = conn.Query(ctx, "WITH probe AS "+list+" SELECT sum(b.v < a.v) FROM probe AS a, probe AS b GROUP BY a.i ORDER BY a.i", func(row [][]byte) error {
		n, err := strconv.Atoi(string(row[0]))
		ranks = append(ranks, int32(n))
		return err
	})
	return ranks, err
}
