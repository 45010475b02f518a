package catalog

import (
	"maps"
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
}

// Equal reports whether both say the same.
func (s Collations) Equal(other Collations) bool {
	return maps.Equal(s.Named, other.Named) && maps.Equal(s.Verdicts, other.Verdicts)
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
