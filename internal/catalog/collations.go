package catalog

import (
	"bytes"
	"maps"
	"regexp"
	"strings"

	"pilaster/internal/types"
)

// Collations is what is known of a source's collations.
type Collations struct {
	// Named holds those that the source's users have made.
	Named map[string]types.Collation `json:",omitempty"`
	// Verdicts holds what was found when the source sorted a probe list. That under a provider's
	// bare name stands for its locales that were not tried.
	Verdicts map[types.Collation]string `json:",omitempty"`
	// Weights holds the orders that the source has described, which are empty if they cannot be followed.
	Weights map[types.Collation][]byte `json:",omitempty"`
}

// Equal reports whether both say the same.
func (s Collations) Equal(other Collations) bool {
	return maps.Equal(s.Named, other.Named) && maps.Equal(s.Verdicts, other.Verdicts) && maps.EqualFunc(s.Weights, other.Weights, bytes.Equal)
}

// Checked returns c as queries must use it. Tables name their collations without a verdict,
// since that changes with the source's libraries and their rows do not.
func (s Collations) Checked(c types.Collation) types.Collation {
	verdict, tried := s.Verdicts[c.Unchecked()]
	if provider, locale, _ := strings.Cut(string(c), ":"); !tried && !strings.HasPrefix(locale, "C.") {
		verdict = s.Verdicts[types.Collation(provider+":")]
	}
	return c.Checked(verdict)
}

var (
	fixedCollations = map[string]types.Collation{
		"C": "", "POSIX": "", "ucs_basic": "", "unicode": "icu:und",
		"pg_c_utf8": "builtin:C.UTF-8", "pg_unicode_fast": "builtin:PG_UNICODE_FAST", "C.utf8": "libc:C.UTF-8",
	}
	libcCollation = regexp.MustCompile(`^([a-z]{2,3}_[A-Z]{2})(\.utf8|\.UTF-8)?$`)
	icuCollation  = regexp.MustCompile(`^([a-z]{2,3}(-[A-Za-z0-9]+)*)-x-icu$`)
)

// CollationNamed returns the collation that SQL calls by a name. One that is not known can order nothing.
func (d Database) CollationNamed(name string) (c types.Collation, known bool) {
	if fixed, ok := fixedCollations[name]; ok {
		c = fixed
	} else if custom, ok := d.Collations.Named[name]; ok {
		c = custom
	} else if name == "default" {
		c = d.Collation
	} else if match := libcCollation.FindStringSubmatch(name); match != nil {
		c = types.Collation("libc:" + match[1] + ".UTF-8")
	} else if match := icuCollation.FindStringSubmatch(name); match != nil {
		c = types.Collation("icu:" + match[1])
	} else {
		return types.Collation("unknown:" + name), false
	}
	return d.Collations.Checked(c), true
}
