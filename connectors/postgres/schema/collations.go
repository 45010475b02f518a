package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	ordering "pilaster/query/function/collation"
)

// defaultCollation is the OID that stands for the database's collation.
const defaultCollation = 100

type collation struct {
	Name, SQL        string
	Provider, Locale string
	Version          string // of the library's data
	Tailored         bool   // it has rules of its own
	Nondeterministic bool
	Custom           bool // a user made it
	Standard         bool // it stands for its provider's locales
}

var providers = map[string]string{"c": "libc", "i": "icu", "b": "builtin"}

// name marks the provider of a collation that is more than its locale, so that it is not taken for that.
func (c collation) name() types.Collation {
	provider := providers[c.Provider]
	if c.Provider != "i" && (c.Locale == "" || c.Locale == "C" || c.Locale == "POSIX") {
		return ""
	}
	if c.Tailored {
		provider += "-tailored"
	}
	if c.Nondeterministic {
		provider += "-nondeterministic"
	}
	return types.Collation(provider + ":" + c.Locale)
}

// Prober checks how the source sorts, once for each collation. A locale's name does not tell: musl
// sorts en_US by bytes, and macOS and old versions of glibc have orders of their own.
type Prober struct {
	// Source must not be in a transaction, which a collation that it cannot load would abort.
	Source   Querier
	verdicts sync.Map
}

func (p *Prober) checkAll(ctx context.Context, all map[uint32]collation) (catalog.Collations, error) {
	result := catalog.Collations{Named: map[string]types.Collation{}, Verdicts: map[types.Collation]string{}}
	for _, c := range all {
		if c.Custom {
			result.Named[c.Name] = c.name()
		}
		if p == nil || c.name() == "" {
			continue
		}
		verdict, err := p.check(ctx, c)
		if err != nil {
			return result, fmt.Errorf("check the order of collation %s: %w", c.SQL, err)
		}
		if result.Verdicts[c.name()] = string(verdict); c.Standard {
			result.Verdicts[types.Collation(providers[c.Provider]+":")] = string(verdict)
		}
	}
	return result, nil
}

func (p *Prober) check(ctx context.Context, c collation) (ordering.Verdict, error) {
	key := [2]string{string(c.name()), c.Version}
	if known, ok := p.verdicts.Load(key); ok {
		return known.(ordering.Verdict), nil
	}
	verdict, err := ordering.Check(c.name(), c.Version, func(texts []string) (ranks []int32, err error) {
		err = p.Source.QueryRow(ctx, `SELECT array_agg(rank ORDER BY n) FROM (
			SELECT n, dense_rank() OVER (ORDER BY t COLLATE `+c.SQL+`)::int4 AS rank FROM unnest($1::text[]) WITH ORDINALITY AS probe (t, n)) AS ranked`,
			texts).Scan(&ranks)
		return ranks, err
	})
	// The source cannot load the locale, has dropped it, or cannot hold the probe in its encoding.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"0A", "22", "3F", "42", "XX"}, refusal.Code[:2]) {
		return ordering.Differs, nil
	}
	if err == nil {
		p.verdicts.Store(key, verdict)
	}
	return verdict, err
}
