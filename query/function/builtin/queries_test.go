package builtin_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/twin"
)

// grammar gives each name its choices. A choice may hold other names, as in «name».
type grammar map[string][]string

var placeholder = regexp.MustCompile(`«(\w+)»`)

func readGrammar(t *testing.T, file string) grammar {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	g := grammar{}
	for _, section := range strings.Split("\n"+string(text), "\n# ")[1:] {
		name, body, _ := strings.Cut(strings.TrimRight(section, "\n"), "\n")
		g[name] = strings.Split(strings.ReplaceAll(body, "\n", " ¦ "), " ¦ ")
	}
	return g
}

func (g grammar) expand(r *rand.Rand, text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		choices := g[strings.Trim(name, "«»")]
		return g.expand(r, choices[r.IntN(len(choices))])
	})
}

// TestQueries draws select lists from each grammar in testdata/queries, and compares the answers with Postgres's.
func TestQueries(t *testing.T) {
	const draws = 60
	files, _ := filepath.Glob("testdata/queries/*.txt")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			g, r := readGrammar(t, file), rand.New(rand.NewPCG(1, 2))
			both := twin.New(t, strings.Join(g["setup"], "\n"))
			postgres, pilaster := pgtest.Connect(t, both.PostgresURL), pgtest.Connect(t, both.PilasterURL)
			for _, conn := range []*pgx.Conn{postgres, pilaster} {
				pgtest.Exec(t, conn, "set timezone = 'America/New_York'")
			}
			for _, list := range g["select"] {
				seen, differences := map[string]bool{}, 0
				for i := 0; i < draws && differences < 3; i++ {
					if sql := "select " + g.expand(r, list); !seen[sql] {
						if seen[sql] = true; !agrees(t, postgres, pilaster, sql) {
							differences++
						}
					}
				}
			}
		})
	}
}

func agrees(t *testing.T, postgres, pilaster *pgx.Conn, sql string) bool {
	want, err := answer.Fetch(t.Context(), postgres, sql)
	if err != nil {
		t.Fatal(sql, err)
	}
	got, err := answer.Fetch(t.Context(), pilaster, sql)
	if err == nil {
		err = answer.Compare(sql, want, got)
	}
	if err != nil {
		t.Errorf("%s\n%v", sql, err)
	}
	return err == nil
}
