package collation

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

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
	comparer, _ := NewComparer(c)
	for i, text := range texts {
		for _, earlier := range []string{texts[max(i-1, 0)], texts[i/2]} {
			if order, _ := comparer.Compare([]byte(earlier), []byte(text)); order >= 0 && i > 0 {
				t.Errorf("%s does not find %+q less than %+q", c, earlier, text)
			}
		}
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
	var texts, alphabet, groups []string
	for _, c := range append(loadICU().repertoire(), 0x378, 0xe000, 0xe080, 0x10ffff) {
		texts, alphabet = append(texts, string(c)+"a", string(c)+"z"), append(alphabet, string(c))
	}
	for _, group := range slices.Sorted(maps.Keys(loadICU().groups)) {
		texts, groups = append(texts, group, group+"a"), append(groups, group, "\u0323", string([]rune(group)[1]))
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 40_000 {
		letters := [][]string{alphabet, groups, strings.Split("aAáÁe -1ßsl·’'“😀👍🏽\u200d\ufe0f中ｶかガー한", ""), strings.Split("иИй\u0306\u0323\u0301\u0334кا\u0653\u064eเก", "")}[r.IntN(4)]
		text := ""
		for range 2 + r.IntN(4) {
			text += letters[r.IntN(len(letters))]
		}
		texts = append(texts, text)
	}
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	checkAscending(t, "icu:en-US", pgtest.Value[[]string](t, conn, `select array(select distinct s collate "en-US-x-icu" from unnest($1::text[]) s order by 1)`, texts))
}

// This source stands for another version of ICU: it has the snowman among the letters.
func TestOnlyMovedCharactersAreRefused(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	pgtest.Exec(t, conn, `create collation other (provider = icu, locale = 'und', rules = '&m < ☃')`)
	verdict, err := Check("icu:und", "153.14", func(texts []string) ([]int32, error) {
		return pgtest.Value[[]int32](t, conn, `select array(select dense_rank() over (order by t collate other) from unnest($1::text[]) with ordinality p(t, n) order by n)`, texts), nil
	})
	if err != nil || verdict != "2603 1 " {
		t.Fatalf("the verdict is %.80q, %v", verdict, err)
	}
	c := types.Collation("icu:und").Checked(string(verdict))
	checkAscending(t, c, []string{"“a”", "☂", "😀", "a", "中"})
	newKeyer, _ := Order(c)
	if _, err := newKeyer()(nil, []byte("a☃")); err == nil {
		t.Error("the snowman has a place")
	}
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
