package mysql

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/jackc/pgx/v5"

	"pilaster/internal/localmysql"
	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

// rig is a database and a replica of it, whose account has only the grants that the manual asks for.
type rig struct {
	*testing.T
	server     *mysqltest.Server
	admin, url string
	source     *client.Conn
	dir        string
	flags      []string

	process *launch.Replica
	replica *pgx.Conn // its reads are strong
}

func eachFlavor(t *testing.T, test func(*testing.T, *mysqltest.Server)) {
	t.Parallel()
	for _, flavor := range []localmysql.Flavor{mysqltest.MySQL, mysqltest.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) { test(t, mysqltest.Shared(t, flavor)) })
	}
}

// newRig makes the database, and does not start the replica.
func newRig(t *testing.T, server *mysqltest.Server, setup string) *rig {
	r := &rig{T: t, server: server, admin: server.NewDatabase(t), dir: t.TempDir()}
	r.source = mysqltest.Connect(t, r.admin)
	r.url = r.account(r.database(), "REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT ON "+r.database()+".*")
	r.write(setup)
	return r
}

func (r *rig) database() string { return launch.DatabaseOf(r.admin) }
func (r *rig) mariadb() bool    { return r.server.Flavor == mysqltest.MariaDB }

// account makes one, and returns the database's URL for it.
func (r *rig) account(name string, grants ...string) string {
	r.write("CREATE USER " + name + " IDENTIFIED BY 'top/secret'")
	for _, grant := range grants {
		r.write("GRANT " + grant + " TO " + name)
	}
	address, err := url.Parse(r.admin)
	harness.Check(r, err)
	address.User = url.UserPassword(name, "top/secret")
	return address.String()
}

func (r *rig) start() *rig {
	r.Helper()
	r.process = harness.Launch(r, r.url, r.dir, r.flags...)
	harness.Check(r, r.process.AwaitReady(harness.Patience(r)))
	r.replica = pgtest.Connect(r, r.process.URL)
	pgtest.Exec(r, r.replica, "SET pilaster.read = 'strong'")
	return r
}

func (r *rig) stop() { harness.Check(r, r.process.Shutdown()) }

func (r *rig) write(statements ...string) {
	r.Helper()
	for _, sql := range statements {
		mysqltest.Exec(r, r.source, sql)
	}
}

func (r *rig) ask(sql string) *answer.Answer {
	r.Helper()
	got, err := answer.Fetch(harness.Patience(r), r.replica, sql)
	harness.Check(r, err)
	return got
}

func (r *rig) rows(sql string) [][]string {
	r.Helper()
	got := r.ask(sql)
	if got.Error != nil {
		r.Fatalf("%v\nin: %s", got.Error, sql)
	}
	return got.Rows
}

// same checks that both sides give the same rows, in the same order if one is asked for. Backquotes become the replica's quotes.
func (r *rig) same(sql string) (rows int) {
	r.Helper()
	want, got := mysqltest.Texts(r, r.source, sql, answer.Null), r.rows(strings.ReplaceAll(sql, "`", `"`))
	if !strings.Contains(sql, "ORDER BY") {
		slices.SortFunc(want, slices.Compare)
		slices.SortFunc(got, slices.Compare)
	}
	i := 0
	for i < min(len(want), len(got)) && slices.Equal(want[i], got[i]) {
		i++
	}
	if i < max(len(want), len(got)) {
		r.Errorf("%s\ngives %d rows, want %d. They part at\n got %.200q\nwant %.200q", sql, len(got), len(want), got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
	}
	return len(want)
}

// equal compares all rows of the tables or, given none, of every table.
func (r *rig) equal(tables ...string) (rows int) {
	r.Helper()
	if tables == nil {
		for _, row := range mysqltest.Texts(r, r.source, "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND engine = 'InnoDB'", "") {
			tables = append(tables, row[0])
		}
	}
	for _, table := range tables {
		rows += r.same("SELECT * FROM `" + table + "`")
	}
	return rows
}

// follows runs statements and compares every table. It checks whether any table was copied again.
func (r *rig) follows(recopies bool, statements ...string) {
	r.Helper()
	before := len(r.process.Output())
	r.write(statements...)
	r.equal()
	said := func() bool { return strings.Contains(r.process.Output()[before:], "again") }
	if recopies {
		harness.Check(r, r.process.Await(harness.Patience(r), "a copy after "+statements[0], said))
	} else if said() {
		r.Errorf("a table was copied again after %.300q:\n%s", statements, r.process.Output()[before:])
	}
}

// refuses checks that a query fails with all the texts.
func (r *rig) refuses(sql string, texts ...string) {
	r.Helper()
	failure := r.ask(sql).Error
	if failure == nil {
		r.Fatalf("%s did not fail", sql)
	}
	harness.Says(r, failure.Code+" "+failure.Message+" "+failure.Detail+" "+failure.Hint, texts...)
}

func (r *rig) verify(status int, flags ...string) string {
	r.Helper()
	return (&harness.Pair{Dir: r.dir}).Verify(r, status, flags...)
}

// numbers is a derived table of n from 0 to 99,999.
const numbers = `(WITH d (n) AS (SELECT 0 UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)
	SELECT a.n + 10 * b.n + 100 * c.n + 1000 * e.n + 10000 * f.n AS n FROM d a, d b, d c, d e, d f) AS numbers`
