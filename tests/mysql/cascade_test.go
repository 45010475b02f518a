package mysql

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/launch"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the drawn migrations and cascades")
	rounds = flag.Int("rounds", 4, "how many times those are compared")
)

// family has cascades three deep, through text keys that differ in case, within a table, and to one without a key.
const family = `
	CREATE TABLE shops (code varchar(9) PRIMARY KEY, n int);
	CREATE TABLE orders (shop varchar(9), id int, n int, PRIMARY KEY (shop, id), FOREIGN KEY (shop) REFERENCES shops (code) ON DELETE CASCADE ON UPDATE CASCADE);
	CREATE TABLE items (id int PRIMARY KEY, shop varchar(9), orderid int, parent int, n int,
		FOREIGN KEY (shop, orderid) REFERENCES orders (shop, id) ON DELETE CASCADE ON UPDATE CASCADE,
		FOREIGN KEY (parent) REFERENCES items (id) ON DELETE CASCADE);
	CREATE TABLE notes (item int, other int, FOREIGN KEY (item) REFERENCES items (id) ON DELETE SET NULL ON UPDATE SET NULL,
		FOREIGN KEY (other) REFERENCES items (id) ON DELETE CASCADE ON UPDATE CASCADE);`

func drawFamilyWrite(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	shop := func() string { return "'" + pick("a", "A", "b", "B", "é", "E", "d", "f") + "'" }
	number := func(n int) string { return fmt.Sprint(random.IntN(n)) }
	item := func() string {
		return "(SELECT id FROM (SELECT max(id) AS id FROM items WHERE id <= " + number(200) + ") AS last)"
	}
	if random.IntN(5) > 0 {
		return pick("INSERT INTO shops VALUES ("+shop()+", 0)", "INSERT INTO orders VALUES ("+shop()+", "+number(4)+", 0)",
			"INSERT INTO items VALUES ("+number(200)+", "+shop()+", "+number(4)+", "+pick("NULL", item())+", 0)",
			"INSERT INTO items VALUES ("+number(200)+", "+shop()+", "+number(4)+", NULL, 0)",
			"INSERT INTO notes VALUES ("+item()+", "+item()+")", "UPDATE items SET n = n + 1, orderid = "+number(4)+" WHERE id = "+item())
	}
	return pick("DELETE FROM shops WHERE code = "+shop(), "UPDATE shops SET code = "+shop()+" WHERE code = "+shop(), "UPDATE shops SET n = n + 1",
		"DELETE FROM orders WHERE shop = "+shop()+" LIMIT 1", "UPDATE orders SET id = "+number(4)+" WHERE shop = "+shop()+" LIMIT 1",
		"DELETE FROM items WHERE id % 20 = "+number(20), "UPDATE items SET id = "+number(200)+" WHERE id = "+item(), "DELETE FROM notes LIMIT 1",
		"REPLACE INTO orders VALUES ("+shop()+", "+number(4)+", 1)",
		"SET foreign_key_checks = 0; DELETE FROM orders WHERE shop = "+shop()+" LIMIT 1; SET foreign_key_checks = 1")
}

func TestDrawnCascades(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		random := rand.New(rand.NewPCG(*seed, 4))
		r := newRig(t, server, family+"INSERT INTO shops VALUES ('a', 0); INSERT INTO orders VALUES ('A', 1, 0); INSERT INTO items VALUES (1, 'á', 1, NULL, 0)").start()
		r.follows(false, "UPDATE orders SET id = 2") // the item keeps its own spelling of the shop
		for round := range *rounds {
			if round%2 == 1 { // the backlog then comes in one batch
				pgtest.Exec(t, r.replica, "CALL pilaster.moveout()")
				r.stop()
			}
			for range 150 {
				r.write("BEGIN")
				for range 1 + random.IntN(10) {
					_ = mysqltest.Try(r.source, drawFamilyWrite(random)) // many break a constraint
				}
				r.write("COMMIT")
			}
			if round%2 == 1 {
				r.start()
			}
			if r.equal() == 0 || strings.Contains(r.process.Output(), "again") {
				t.Fatal("there are no rows, or a table was copied again")
			}
		}
	})
}

// TestCopyWhileCascadesGoOn needs the tables between the one that is copied and the root.
func TestCopyWhileCascadesGoOn(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		random := rand.New(rand.NewPCG(*seed, 5))
		r := newRig(t, server, family)
		stop := r.keepWriting(1, func(int) string {
			time.Sleep(200 * time.Microsecond)
			return drawFamilyWrite(random)
		})
		r.start()
		for _, table := range []string{"notes", "items", "orders", "shops", "notes"} {
			pgtest.Exec(t, r.replica, "CALL pilaster.recopy('"+table+"')")
		}
		r.verify(0)
		stop()
		r.equal()
	})
}

func TestCascadesAndDDL(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		const fill = "INSERT INTO p (id) VALUES (1), (2); INSERT INTO c VALUES (1, 1), (2, 2);"
		r := newRig(t, server, `CREATE TABLE p (id int PRIMARY KEY);
			CREATE TABLE c (id int PRIMARY KEY, p int, CONSTRAINT k FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);`+fill).start()
		r.follows(false, "ALTER TABLE p ADD x int DEFAULT 2 FIRST; DELETE FROM p WHERE id = 1")
		r.follows(false, "RENAME TABLE p TO q; DELETE FROM q; RENAME TABLE q TO p", fill)
		r.follows(false, "ALTER TABLE c DROP FOREIGN KEY k; DELETE FROM p WHERE id = 1; DELETE FROM c WHERE id = 1")
		r.follows(true, "ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL")
		r.follows(false, "DELETE FROM p")
	})
}

func TestCascadesFromTablesLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, mysqltest.Shared(t, mysqltest.MySQL), family+"INSERT INTO shops VALUES ('a', 0), ('b', 0); INSERT INTO orders VALUES ('A', 1, 0), ('b', 1, 0)")
	r.flags = []string{"--tables", "orders,notes"}
	r.start().write("DELETE FROM shops WHERE code = 'a'")
	r.equal("orders")
	r.refuses("TABLE notes", "through table items", "--tables")
}

func TestCascadesFromAnotherDatabase(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		other := launch.DatabaseOf(server.NewDatabase(t))
		in := func(sql string) string { return strings.ReplaceAll(sql, "other.", other+".") }
		r := newRig(t, server, in(`CREATE TABLE other.teams (id int PRIMARY KEY); INSERT INTO other.teams VALUES (1), (2);
			CREATE TABLE other.users (id int PRIMARY KEY, team int); INSERT INTO other.users VALUES (1, 1), (2, 1), (3, 1), (4, 2), (5, 2), (6, 2);
			CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1), (2), (3);
			CREATE TABLE posts (id int PRIMARY KEY, author int, FOREIGN KEY (author) REFERENCES other.users (id) ON DELETE CASCADE ON UPDATE CASCADE);
			INSERT INTO posts SELECT id, id FROM other.users`)).start()
		r.refuses("TABLE posts", in("GRANT SELECT ON `"+other+"`.`users`"))
		r.stop()
		r.write(in("GRANT SELECT ON other.* TO " + r.database()))
		r.start().equal()
		r.refuses(in("TABLE other.users"), "not among the tables")
		r.follows(false, in("DELETE FROM users WHERE id = 2; DELETE FROM other.users WHERE id = 1; UPDATE other.users SET id = 20 WHERE id = 2"))
		r.stop()
		r.write(in("ALTER TABLE other.users ADD n int FIRST; RENAME TABLE other.users TO other.people; DELETE FROM other.people WHERE id = 3"))
		if r.start().equal() != 6 || strings.Contains(r.process.Output(), "again") {
			t.Error("rows are missing, or a table was copied again")
		}
		r.follows(true, in("SET binlog_format = STATEMENT; DELETE FROM other.people WHERE id = 20; SET binlog_format = ROW"))

		r.write(in("ALTER TABLE other.people ADD FOREIGN KEY (team) REFERENCES other.teams (id) ON DELETE CASCADE"))
		r.refuses("TABLE posts", in("through table other.people"), "--tables")
		r.stop()
		r.flags = []string{"--tables", in("*,other.people")}
		r.start().equal()
		r.follows(false, in("DELETE FROM other.teams WHERE id = 2"))
		r.same(in("SELECT * FROM other.people"))
		r.verify(0)
	})
}

// TestCascadesBetweenLengths has InnoDB compare and pass on values as it stores them, which for a fixed length is padded.
func TestCascadesBetweenLengths(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, "DO 1")
		unpadded := map[bool]string{false: " COLLATE utf8mb4_0900_ai_ci", true: " COLLATE utf8mb4_general_nopad_ci"}[r.mariadb()]
		const padded = " COLLATE utf8mb4_general_ci"
		for i, pair := range [][2]string{{"binary(3)", "varbinary(5)"}, {"char(5)" + padded, "varchar(5)" + padded}, {"varchar(5)" + unpadded, "char(5)" + unpadded}} {
			r.write(fmt.Sprintf(`CREATE TABLE p%d (k %s PRIMARY KEY); CREATE TABLE c%[1]d (k %[3]s, FOREIGN KEY (k) REFERENCES p%[1]d (k) ON DELETE CASCADE ON UPDATE CASCADE);
				INSERT INTO p%[1]d VALUES ('a'), ('b'); INSERT INTO c%[1]d SELECT * FROM p%[1]d`, i, pair[0], pair[1]))
		}
		r.start().write("DELETE FROM p0 LIMIT 1; UPDATE p0 SET k = 'c'; DELETE FROM p1 LIMIT 1")
		if got := r.rows("TABLE c0"); r.equal("c1") != 1 || fmt.Sprint(got) != `[[\x630000]]` || strings.Contains(r.process.Output(), "again") {
			t.Errorf("got %q, or a table was copied again", got)
		}
		r.write("UPDATE p1 SET k = 'c'; DELETE FROM p2")
		r.equal("c1", "c2")
	})
}

// TestCascadesToVirtualColumns costs a copy only if one of those is computed from the foreign key.
func TestCascadesToVirtualColumns(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE q LIKE p; INSERT INTO p VALUES (1); INSERT INTO q VALUES (1);
			CREATE TABLE c (id int PRIMARY KEY, inert int, source int, v int AS (source * 2) VIRTUAL,
				FOREIGN KEY (inert) REFERENCES p (id) ON UPDATE CASCADE, FOREIGN KEY (source) REFERENCES q (id) ON UPDATE CASCADE);
			INSERT INTO c (id, inert, source) VALUES (1, 1, 1)`).start()
		r.follows(false, "UPDATE p SET id = 2")
		r.follows(true, "UPDATE q SET id = 3")
	})
}
