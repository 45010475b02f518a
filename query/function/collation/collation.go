// Package collation orders text, and changes its case, as the source's collations do.
// Where it cannot be sure of the same answer, it fails.
package collation

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"iter"
	"regexp"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

// Keyer appends a key for text. Keys compare bytewise as their texts do in the collation.
type Keyer func(dst, text []byte) ([]byte, error)

// locale is a collation's name taken apart.
type locale struct {
	provider         string
	name             string // without the encoding
	unicode          bool   // whether letters beyond ASCII have case
	tailored         bool   // it has rules of its own
	nondeterministic bool   // it may find different strings equal
	verdict          Verdict
}

func parse(c types.Collation) (l locale) {
	l.verdict = Verdict(c.Verdict())
	l.provider, l.name, _ = strings.Cut(string(c.Unchecked()), ":")
	l.unicode = l.name != "" && l.name != "C" && l.name != "POSIX"
	l.name, _, _ = strings.Cut(l.name, ".")
	l.provider, l.nondeterministic = strings.CutSuffix(l.provider, "-nondeterministic")
	l.provider, l.tailored = strings.CutSuffix(l.provider, "-tailored")
	return l
}

func unsupported(c types.Collation, what string) *sqlerr.Error {
	return sqlerr.Unsupported("%s in collation %s", what, c.Unchecked()).WithHint(`Add COLLATE "C" to the expression.`)
}

// IsDeterministic reports whether only identical strings are equal in c.
func IsDeterministic(c types.Collation) bool { return !parse(c).nondeterministic }

// CheckDeterministic fails if c may count different strings as equal. MySQL's collations pass, since all its
// text has one: the searches that Postgres would refuse then work as they do in any other collation.
func CheckDeterministic(c types.Collation) error {
	if l := parse(c); l.nondeterministic && l.provider != learnedProvider {
		return sqlerr.New(sqlerr.FeatureNotSupported, "nondeterministic collations are not supported for this search").WithHint(`Add COLLATE "C" to the expression.`)
	}
	return nil
}

// Order returns a maker of c's Keyers, each for one goroutine, or nil if c orders by bytes.
func Order(c types.Collation) (func() Keyer, error) {
	l := parse(c)
	newKeyer, known := l.order()
	switch {
	case l.verdict == byBytes:
		return nil, nil
	case !known:
		return nil, unsupported(c, "comparing text")
	case l.verdict == Differs:
		return nil, unsupported(c, "comparing text").WithDetail("The source does not sort a probe list as this locale usually does.")
	case l.verdict == agrees:
		return newKeyer, nil
	}
	doubted := l.verdict.doubted()
	return func() Keyer { return doubting(c, doubted, newKeyer()) }, nil
}

// order returns the order that the locale's name promises.
func (l locale) order() (newKeyer func() Keyer, known bool) {
	listed := func(list, name string) bool { return strings.Contains(list, " "+name+" ") }
	switch {
	case l.tailored:
	case l.provider == learnedProvider && l.name == momentsName:
		return func() Keyer { return momentKey }, true
	case l.provider == learnedProvider:
		if order := l.learned(); order != nil {
			return func() Keyer { return order.key }, true
		}
	case l.provider == "icu":
		parts := icuLocale.FindStringSubmatch(l.name)
		if parts == nil || l.name != "" && !listed(icuLanguages, l.language()) || l.language() == "fr" && parts[1] == "CA" {
			break
		}
		levels := icuStrengths[strings.ToLower(parts[2]+parts[3])]
		return func() Keyer { return newICUKeyer(levels, !l.nondeterministic) }, true
	case !l.unicode || l.provider == "builtin" || l.name == "C":
		return nil, true
	case l.provider == "libc" && (listed(glibcLocales, l.name) || listed(glibcLocales, l.language())):
		return newGlibcKeyer, true
	}
	return nil, false
}

// icuLocale matches a language, perhaps a country, and no option but the strength.
var icuLocale = regexp.MustCompile(`^[a-z]*(?:[-_]([A-Z]{2}|\d{3}))?(?:-u-ks-(level[123])|(?i:@colStrength=(primary|secondary|tertiary)))?$`)

var icuStrengths = map[string]int{"level1": 1, "primary": 1, "level2": 2, "secondary": 2, "level3": 3, "tertiary": 3, "": icuLevels}

// unzippedLines reads an embedded table.
func unzippedLines(zipped []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		text, err := gzip.NewReader(bytes.NewReader(zipped))
		if err != nil {
			panic(err)
		}
		for lines := bufio.NewScanner(text); lines.Scan() && yield(lines.Text()); {
		}
	}
}
