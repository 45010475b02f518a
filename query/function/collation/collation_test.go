package collation

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode"

	"pilaster/internal/pgtest"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func checkAscending(t *testing.T, c types.Collation, texts []string) {
	newKeyer, err := Order(c)
	if err != nil {
		t.Fatal(err)
	}
	appendKey, last := newKeyer(), []byte(nil)
	for i, text := range texts {
		key, err := appendKey(nil, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Compare(last, key) >= 0 {
			t.Errorf("%s sorts %+q before %+q", c, text, texts[i-1])
		}
		last = key
	}
}

// The order is on file because few test machines have the locale.
func TestGlibcOrder(t *testing.T) {
	text, err := os.ReadFile("testdata/en_US.txt")
	if err != nil {
		t.Fatal(err)
	}
	checkAscending(t, "libc:en_US.UTF-8", strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")[1:])
}

func TestICUOrder(t *testing.T) {
	var texts, alphabet []string
	for c := range rune(unicode.MaxRune) {
		if unicode.Is(settled, c) {
			texts, alphabet = append(texts, string(c), string(c)+"a", string(c)+"z"), append(alphabet, string(c))
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		letters, text := [][]string{alphabet, strings.Split("aAáÁe -1ßsl·", "")}[r.IntN(2)], ""
		for range 2 + r.IntN(4) {
			text += letters[r.IntN(len(letters))]
		}
		texts = append(texts, text)
	}
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	checkAscending(t, "icu:en-US", pgtest.Value[[]string](t, conn, `select array(select distinct s collate "en-US-x-icu" from unnest($1::text[]) s order by 1)`, texts))
}

func TestOtherOrdersAreRefused(t *testing.T) {
	for _, c := range []types.Collation{"libc:sv_SE.UTF-8", "libc:fr_CA.UTF-8", "icu:fr-CA", "icu:de-u-co-phonebk", "icu:en-u-kn", "icu-tailored:en"} {
		if _, err := Order(c); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
			t.Errorf("Order(%s) gave %v", c, err)
		}
	}
	for _, c := range []types.Collation{"", "libc:C", "libc:C.UTF-8", "libc:POSIX", "builtin:PG_UNICODE_FAST"} {
		if newKeyer, err := Order(c); newKeyer != nil || err != nil {
			t.Errorf("%s does not order by bytes: %v", c, err)
		}
	}
}
