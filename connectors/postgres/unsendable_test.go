package postgres

import (
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
)

func TestValueThatCannotBeSentStopsOnlyItsTable(t *testing.T) {
	server := pgtest.Start(t)
	r := rigOn(t, server, "CREATE DATABASE windows ENCODING WIN1252 TEMPLATE template0")
	r.url = server.URL("windows")
	r.conn = pgtest.Connect(t, r.url)
	r.exec(oneTable + "CREATE TABLE bad (id int PRIMARY KEY, body text, n int)")
	r.start()
	r.await()

	r.exec("INSERT INTO bad VALUES (1, chr(129), 0); INSERT INTO t VALUES (2, 2)") // WIN1252 leaves 129 undefined
	stop := r.keepWriting("UPDATE bad SET n = n + 1; UPDATE t SET n = n + 1")
	r.awaitLog("taken out of the publication")
	stop()
	r.eventually("the stream is past the value", func() bool { return r.follower.Await(patience(t)) == nil })
	r.idle("bad", catalog.Stopped, "no equivalent")
	r.equal("t")

	r.exec("UPDATE bad SET body = 'mended'")
	must(t, r.recopy("bad"))
	r.exec("UPDATE bad SET n = 0")
	r.equal("t", "bad")
}

func TestTypeWhoseLibraryIsGoneStopsOnlyItsTable(t *testing.T) {
	r := follow(t, oneTable+`CREATE TYPE odd;
		CREATE FUNCTION odd_in(cstring) RETURNS odd LANGUAGE internal STRICT AS 'int4in';
		CREATE FUNCTION odd_out(odd) RETURNS cstring LANGUAGE internal STRICT AS 'int4out';
		CREATE TYPE odd (INPUT = odd_in, OUTPUT = odd_out, LIKE = int4);
		CREATE TABLE bad (id int PRIMARY KEY, value odd); INSERT INTO bad VALUES (1, '1')`)
	r.exec("UPDATE pg_proc SET prolang = 13, probin = '$libdir/gone' WHERE proname = 'odd_out'", "UPDATE bad SET id = 2", "UPDATE t SET n = 2")
	r.awaitLog("taken out of the publication")
	r.idle("bad", catalog.Stopped, "gone")
	r.equal("t")
}
