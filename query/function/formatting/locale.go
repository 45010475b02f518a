package formatting

import (
	"cmp"
	"slices"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/query/function"
)

// currencies has the locales whose numbers, months and days are written as the C locale's are.
var currencies = map[string]string{"C": " ", "POSIX": " ", "en_US": "$", "en_CA": "$", "en_AU": "$", "en_NZ": "$", "en_GB": "£", "en_IE": "€"}

// localeSettings names the setting on which each keyword depends.
var localeSettings = map[string]string{"L": "lc_monetary", "D": "lc_numeric", "G": "lc_numeric"}

// currencyOf returns the currency symbol of the locale that a setting names, and fails if that locale is not known.
func currencyOf(call *function.Call, setting string) (string, error) {
	var locale string
	if call.Session.Setting != nil {
		locale, _ = call.Session.Setting(setting)
	}
	name, _, _ := strings.Cut(cmp.Or(locale, "C"), ".")
	if symbol, ok := currencies[name]; ok {
		return symbol, nil
	}
	return "", sqlerr.Unsupported(`formatting by %s "%s"`, setting, locale).WithHint(`SET %s = 'C', or use a template that does not depend on it.`, setting)
}

func (p *picture) localize(call *function.Call) (err error) {
	for keyword, setting := range localeSettings {
		if !p.has[keyword] {
			continue
		}
		symbol, err := currencyOf(call, setting)
		if err != nil {
			return err
		}
		if keyword == "L" {
			p.currency = symbol
		}
	}
	return nil
}

func timeTemplate(r *function.Row) ([]token, error) {
	return function.StateOf[function.Memo[[]token]](r.Call).Get(r.Bytes(1), func(template string) (tokens []token, err error) {
		if tokens = timeTokens(template); slices.ContainsFunc(tokens, func(t token) bool { return t.translated }) {
			_, err = currencyOf(r.Call, "lc_time")
		}
		return tokens, err
	})
}
