//go:build runtimes

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/internal/sqlerr"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

// TestCollations follows a source that has glibc's en_US, and two locales that are not what their names say.
func TestCollations(t *testing.T) {
	locales, err := os.MkdirTemp("", "locales") // the server's account cannot enter t.TempDir
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(locales)) })
	harness.Check(t, os.Chmod(locales, 0o755))
	for name, definition := range map[string]string{"en_US": "en_US", "en_GB": "sv_SE", "en_AU": "C", "C": "C"} {
		if output, err := exec.Command("localedef", "-f", "UTF-8", "-i", definition, filepath.Join(locales, name+".UTF-8")).CombinedOutput(); err != nil {
			t.Fatalf("localedef, of Debian's package locales: %v\n%s", err, output)
		}
	}
	t.Setenv("LOCPATH", locales)
	server := pgtest.Start(t)
	for _, locale := range []string{"locale 'en_US.UTF-8'", "locale 'C.UTF-8'", "locale_provider icu icu_locale 'en-US'"} {
		t.Run(locale, func(t *testing.T) { compareDefaultCollation(t, server.NewDatabase(t), locale) })
	}
	source := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), `
		create collation glibc (locale = 'en_US.UTF-8');
		create collation swedish (locale = 'en_GB.UTF-8');
		create collation musl (locale = 'en_AU.UTF-8');
		create collation points (locale = 'C.UTF-8');
		create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		create collation plain (provider = icu, locale = 'en-u-ks-level1', deterministic = false);
		create table words (id serial primary key, c text collate "C", points text collate points, glibc text collate glibc,
			root text collate "und-x-icu", english varchar collate "en-US-x-icu", musl text collate musl,
			caseless text collate caseless, plain char(9) collate plain, swedish text collate swedish);
		insert into words (c) select a || b from
			unnest('{a,A,b,Z,á,ä,ö,_,-," ",1,10,’,“,😀,👍🏽,中,文,か,한,я,ß,ss}'::text[]) a, unnest('{"",a,B,é," z",-z,😀,国}'::text[]) b;
		update words set points = c, glibc = c, root = c, english = c, musl = c, caseless = c, plain = c, swedish = c`)
	pair := harness.Replicate(t, source, t.TempDir())
	for _, column := range []string{"c", "points", "glibc", "root", "english", "musl", "caseless", "plain", "c collate glibc", "c collate caseless"} {
		from := " from (select id, " + column + " as s from words) w "
		pair.Compare(t, "select id, rank() over (order by s), s < 'b', s = 'ab', s in ('ÁB', 'ss'), upper(s)"+from+"order by s desc, id")
		pair.Compare(t, "select count(*), min(id)"+from+"where s between '1' and 'z' or s = 'AA' group by s order by 2")
		pair.Compare(t, "select count(*), count(distinct s)"+from+"join (select "+column+" as s from words) v using (s) where s <> 'A'")
		pair.Compare(t, "select id"+from+"where s = 'aA' and s::text collate \"C\" <> 'aA' order by id")
		pair.Compare(t, "select id, (select length(s) + ascii(s) from words v where v.id < 3 order by v.id limit 1)"+from+"order by id")
	}
	pair.Compare(t, "select id from words where swedish = 'ä'")
	pair.Compare(t, "select id, strpos(caseless, 'a') from words")
	replica := pgtest.Connect(t, pair.Process.URL)
	for _, sql := range []string{"select id from words order by swedish", "select max(c collate swedish) from words"} {
		got, err := answer.Fetch(t.Context(), replica, sql)
		if err != nil || got.Error == nil || got.Error.Code != string(sqlerr.FeatureNotSupported) || got.Error.Hint == "" {
			t.Errorf("%s gave %v, %v", sql, got.Error, err)
		}
	}
}

func compareDefaultCollation(t *testing.T, neighbour, locale string) {
	admin := pgtest.Connect(t, neighbour)
	name := admin.Config().Database
	pgtest.Exec(t, admin, "create database "+name+"_sorted template template0 "+locale)
	source := strings.Replace(neighbour, "/"+name, "/"+name+"_sorted", 1)
	pgtest.Exec(t, pgtest.Connect(t, source), `create table words (word text primary key, doc jsonb);
		insert into words select w, jsonb_build_array(w) from unnest('{a,B,á,_c,"a b",ab,Z,’,😀,中}'::text[]) w`)
	pair := harness.Replicate(t, source, t.TempDir())
	for _, key := range []string{"word", "doc", "doc ->> 0", "doc -> 0", "array[word]", "to_jsonb(words)", "word < 'b', word"} {
		pair.Compare(t, "select string_agg(word, ' ' order by "+key+") from words")
	}
}
