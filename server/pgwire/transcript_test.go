package pgwire_test

import (
	"os"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/conversation"
	"pilaster/tests/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(text)
}

func TestConversationsMatchPostgres(t *testing.T) {
	both := twin.New(t, readFile(t, "schema.sql"))
	conversation.Compare(t, "testdata/conversations.txt", func(t *testing.T) (postgres, pilaster *conversation.Conn) {
		return conversation.Open(t, both.PostgresURL+"?default_transaction_read_only=on&default_transaction_isolation=repeatable%20read"),
			conversation.Open(t, both.PilasterURL)
	})
}
