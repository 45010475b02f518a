// Package collation orders text, and changes its case, as the source's collations do.
// Where it cannot be sure of the same answer, it fails.
package collation

import (
	"fmt"
	"regexp"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

// Keyer appends a key for text. Keys compare bytewise as their texts do in the collation.
type Keyer func(dst, text []byte) ([]byte, error)

// locale is a collation's name taken apart.
type locale struct {
	provider string
	name     string // without the encoding
	unicode  bool   // whether letters beyond ASCII have case
	tailored bool   // it has rules of its own, or is nondeterministic
}

func parse(c types.Collation) locale {
	provider, name, _ := strings.Cut(string(c), ":")
	unicode := name != "" && name != "C" && name != "POSIX"
	name, _, _ = strings.Cut(name, ".")
	provider, tailored := strings.CutSuffix(provider, "-tailored")
	return locale{provider, name, unicode, tailored}
}

func unsupported(c types.Collation, what string) error {
	return sqlerr.Unsupported("%s in collation %s", what, c).WithHint(`Add COLLATE "C" to the expression.`)
}

// CheckDeterministic fails if c may count different strings as equal.
func CheckDeterministic(c types.Collation) error {
	if l := parse(c); l.tailored || l.provider == "icu" && (strings.Contains(l.name, "-ks-") || strings.Contains(strings.ToLower(l.name), "colstrength")) {
		return unsupported(c, "comparing text")
	}
	return nil
}

// Order returns a maker of c's Keyers, each for one goroutine, or nil if c orders by bytes.
func Order(c types.Collation) (func() Keyer, error) {
	l := parse(c)
	listed := func(list, name string) bool { return strings.Contains(list, " "+name+" ") }
	unknown := func(char rune) error { return unsupported(c, fmt.Sprintf("ordering text that holds %U", char)) }
	switch {
	case !l.unicode || l.provider == "builtin" || l.name == "C":
		return nil, nil
	case l.provider == "libc" && (listed(glibcLocales, l.name) || listed(glibcLocales, l.language())):
		return newGlibcKeyer, nil
	case l.provider == "icu" && !l.tailored && listed(icuLanguages, l.language()) && plainLocale.MatchString(l.name) && l.name != "fr-CA" && l.name != "fr_CA":
		return func() Keyer { return newICUKeyer(unknown) }, nil
	}
	return nil, unsupported(c, "ordering text")
}

// plainLocale matches a language and perhaps a country, with no options.
var plainLocale = regexp.MustCompile(`^[a-z]+([-_][A-Z]{2})?$`)
