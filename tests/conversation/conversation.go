// Package conversation speaks the protocol message by message, so that two servers' answers can be compared.
//
// A line's steps stand between bars, and are sent together. A dash is an empty word.
//
//	P statement types sql        B portal statement formats result-formats args...
//	D kind name, C kind name     E portal rows
//	H for Flush, S for Sync, and s for a Sync that COPY ignores
//	d text, c and f for the data, the end and the failure of COPY FROM
//
// Any other step is a simple query.
package conversation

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
)

// Patience only keeps a broken test from hanging.
const Patience = time.Minute

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Conn is a connection for raw messages.
type Conn struct {
	*pgconn.HijackedConn
	// Twin is for servers that have the same objects under other OIDs, and should place their errors alike.
	Twin bool
}

// Open logs in.
func Open(t testing.TB, url string) *Conn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	check(t, err)
	raw, err := conn.Hijack()
	check(t, err)
	t.Cleanup(func() { _ = raw.Conn.Close() })
	check(t, raw.Conn.SetDeadline(time.Now().Add(Patience)))
	return &Conn{HijackedConn: raw}
}

// Message reads one step.
func Message(t testing.TB, step string) pgproto3.FrontendMessage {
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
	case "S", "s":
		return &pgproto3.Sync{}
	case "d":
		return &pgproto3.CopyData{Data: []byte(strings.Join(words[1:], "\t") + "\n")}
	case "c":
		return &pgproto3.CopyDone{}
	case "f":
		return &pgproto3.CopyFail{Message: "the client gave up"}
	default:
		return &pgproto3.Query{String: step}
	}
}

// Exchange sends a line's messages, and returns the answers up to the last ReadyForQuery.
func (c *Conn) Exchange(t testing.TB, line string) (answers []string) {
	t.Helper()
	series := 0
	for step := range strings.SplitSeq(line, " | ") {
		message := Message(t, step)
		if _, isQuery := message.(*pgproto3.Query); isQuery || step == "S" {
			series++
		}
		c.Frontend.Send(message)
	}
	check(t, c.Frontend.Flush())
	for range series {
		answers = append(answers, c.Receive(t)...)
	}
	return answers
}

// Receive returns messages up to ReadyForQuery, or the end of the connection.
func (c *Conn) Receive(t testing.TB) (answers []string) {
	var settings []string // their order is not defined
	for {
		m, err := c.Frontend.Receive()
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
			if answers = append(answers, m.Severity+" "+m.Code); c.Twin && m.Position > 0 {
				answers = append(answers, fmt.Sprint("at ", m.Position))
			}
		case *pgproto3.NoticeResponse:
			answers = append(answers, m.Severity+" "+m.Code)
		case *pgproto3.NotificationResponse:
			answers = append(answers, fmt.Sprintf("notified %s %q own=%t", m.Channel, m.Payload, m.PID == c.PID))
		default:
			encoded, err := c.masked(m).Encode(nil)
			check(t, err)
			answers = append(answers, fmt.Sprintf("%c%q", encoded[0], encoded[5:]))
		}
	}
}

func (c *Conn) masked(m pgproto3.BackendMessage) pgproto3.BackendMessage {
	if description, is := m.(*pgproto3.RowDescription); is && c.Twin {
		for i := range description.Fields {
			description.Fields[i].TableOID = min(description.Fields[i].TableOID, 1)
		}
	}
	return m
}

// Compare plays a file's conversations, which stand between blank lines under a title after #, on a new pair of connections each.
func Compare(t *testing.T, file string, open func(t *testing.T) (postgres, pilaster *Conn)) {
	text, err := os.ReadFile(file)
	check(t, err)
	for conversation := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		title, _, _ := strings.Cut(conversation, "\n")
		t.Run(strings.TrimPrefix(title, "# "), func(t *testing.T) {
			postgres, pilaster := open(t)
			for line := range strings.SplitSeq(conversation, "\n") {
				if strings.HasPrefix(line, "#") {
					continue
				}
				if want, got := postgres.Exchange(t, line), pilaster.Exchange(t, line); !slices.Equal(want, got) {
					t.Errorf("%s\n got %s\nwant %s", line, got, want)
				}
			}
		})
	}
}
