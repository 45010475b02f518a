package pgwire_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pilaster/internal/pgtest"
	"pilaster/tests/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// patience only keeps a broken test from hanging.
const patience = time.Minute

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

// hijack logs in, and returns the connection for raw messages.
func hijack(t testing.TB, url string) *pgconn.HijackedConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	check(t, err)
	raw, err := conn.Hijack()
	check(t, err)
	t.Cleanup(func() { _ = raw.Conn.Close() })
	check(t, raw.Conn.SetDeadline(time.Now().Add(patience)))
	return raw
}

// message reads one step of a conversation. The file's header gives the forms.
func message(t testing.TB, step string) pgproto3.FrontendMessage {
	words := strings.Split(step, " ")
	word := func(i int) string { return strings.TrimPrefix(words[i], "-") }
	numbers := func(i int) (list []int16) {
		for text := range strings.FieldsFuncSeq(word(i), func(r rune) bool { return r == ',' }) {
			n, err := strconv.Atoi(text)
			check(t, err)
			list = append(list, int16(n))
		}
		return list
	}
	switch words[0] {
	case "P":
		parse := &pgproto3.Parse{Name: word(1), Query: strings.Join(words[3:], " ")}
		for _, oid := range numbers(2) {
			parse.ParameterOIDs = append(parse.ParameterOIDs, uint32(oid))
		}
		return parse
	case "B":
		bind := &pgproto3.Bind{DestinationPortal: word(1), PreparedStatement: word(2), ParameterFormatCodes: numbers(3), ResultFormatCodes: numbers(4)}
		for _, arg := range words[5:] {
			value := []byte(arg)
			if digits, isHex := strings.CutPrefix(arg, "0x"); isHex {
				value, _ = hex.AppendDecode([]byte{}, []byte(digits))
			} else if arg == "NULL" {
				value = nil
			}
			bind.Parameters = append(bind.Parameters, value)
		}
		return bind
	case "D":
		return &pgproto3.Describe{ObjectType: words[1][0], Name: word(2)}
	case "C":
		return &pgproto3.Close{ObjectType: words[1][0], Name: word(2)}
	case "E":
		return &pgproto3.Execute{Portal: word(1), MaxRows: uint32(numbers(2)[0])}
	case "H":
		return &pgproto3.Flush{}
	case "S":
		return &pgproto3.Sync{}
	default:
		return &pgproto3.Query{String: step}
	}
}

// exchange sends a line's messages, and returns the answers up to the last ReadyForQuery.
func exchange(t testing.TB, conn *pgconn.HijackedConn, line string) (answers []string) {
	t.Helper()
	var messages []pgproto3.FrontendMessage
	for step := range strings.SplitSeq(line, " | ") {
		messages = append(messages, message(t, step))
		conn.Frontend.Send(messages[len(messages)-1])
	}
	check(t, conn.Frontend.Flush())
	for _, m := range messages {
		switch m.(type) {
		case *pgproto3.Query, *pgproto3.Sync:
			answers = append(answers, receive(t, conn.Frontend)...)
		}
	}
	return answers
}

// receive returns messages up to ReadyForQuery, or the end of the connection.
func receive(t testing.TB, frontend *pgproto3.Frontend) (answers []string) {
	var settings []string // their order is not defined
	for {
		m, err := frontend.Receive()
		if os.IsTimeout(err) {
			t.Fatalf("no answer after %q", answers)
		}
		switch m := m.(type) {
		case nil:
			return append(answers, "closed")
		case *pgproto3.ReadyForQuery:
			slices.Sort(settings)
			return append(append(answers, settings...), "ready "+string(m.TxStatus))
		case *pgproto3.ParameterStatus:
			settings = append(settings, m.Name+"="+m.Value)
		case *pgproto3.ErrorResponse:
			// Whether the rows were announced depends on when the statement failed.
			if last := len(answers) - 1; last >= 0 && answers[last][0] == 'T' {
				answers = answers[:last]
			}
			answers = append(answers, m.Severity+" "+m.Code)
		case *pgproto3.NoticeResponse:
			answers = append(answers, m.Severity+" "+m.Code)
		default:
			encoded, err := m.Encode(nil)
			check(t, err)
			answers = append(answers, fmt.Sprintf("%c%q", encoded[0], encoded[5:]))
		}
	}
}

func TestConversationsMatchPostgres(t *testing.T) {
	both := twin.New(t, readFile(t, "schema.sql"))
	for conversation := range strings.SplitSeq(strings.TrimSpace(readFile(t, "conversations.txt")), "\n\n") {
		title, _, _ := strings.Cut(conversation, "\n")
		t.Run(strings.TrimPrefix(title, "# "), func(t *testing.T) {
			postgres := hijack(t, both.PostgresURL+"?default_transaction_read_only=on&default_transaction_isolation=repeatable%20read")
			pilaster := hijack(t, both.PilasterURL)
			for line := range strings.SplitSeq(conversation, "\n") {
				if strings.HasPrefix(line, "#") {
					continue
				}
				if want, got := exchange(t, postgres, line), exchange(t, pilaster, line); !slices.Equal(want, got) {
					t.Errorf("%s\n got %s\nwant %s", line, got, want)
				}
			}
		})
	}
}
