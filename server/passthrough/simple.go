package passthrough

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/query"
	"pilaster/query/parse"
	"pilaster/query/route"
)

// script is a simple query that has been parsed, and how far it has run.
type script struct {
	statements []parse.Statement
	next       int
	text       []byte // the body of its message, until it waits for COPY
	sql        string
}

func (s *Session) query(body []byte) error {
	if bytes.IndexByte(body, 0) != len(body)-1 || len(body) == 0 {
		return errMalformed
	}
	if s.trip.series {
		if skipped, err := s.settle(); skipped || err != nil {
			return err
		}
	}
	sql := string(body[:len(body)-1])
	form := route.Glance(sql)
	if form != route.Write || !s.stays() {
		if _, err := s.leave(); err != nil {
			return err
		}
	}
	s.local.BeginQuery(sql)
	if s.place == route.Primary && form != route.Other || form == route.Write && !s.local.Failed() {
		return s.forwardWhole(sql, body)
	}
	statements, err := s.local.Statements(sql)
	switch {
	case s.place == route.Primary && (err != nil || len(statements) == 0), err != nil && route.MayWrite(sql) && !s.local.Failed():
		return s.forwardWhole(sql, body)
	case err != nil:
		return err
	case len(statements) == 0:
		return s.client.Answer('Q', body)
	}
	s.script = &script{statements: statements, text: body, sql: sql}
	return s.runScript()
}

// forwardWhole sends a query of which nothing need be known.
func (s *Session) forwardWhole(sql string, body []byte) error {
	first, err := s.goTo(route.Primary, sql, false)
	if err != nil {
		return err
	}
	r := request{kind: 'Q'}
	if len(first) > 0 {
		body = prefixed(&r, first, sql)
	}
	s.forward(r, body)
	return nil
}

// prefixed returns the body of a query that begins with the session's own statements.
func prefixed(r *request, first []string, sql string) []byte {
	prefix := ""
	if r.hidden = len(first); r.hidden > 0 {
		prefix = strings.Join(first, ";") + ";"
	}
	r.shift -= len(prefix)
	return []byte(prefix + sql + "\x00")
}

// runScript runs each statement where it belongs. It returns when the last has been run or sent, or one wants the data of COPY.
func (s *Session) runScript() error {
	for sc := s.script; sc.next < len(sc.statements); {
		s.forwarded = false
		if _, err := s.leave(); err != nil {
			return err
		}
		place, err := s.runHere(sc)
		if err != nil {
			return err
		}
		if place == route.Replica {
			sc.next++
			continue
		}
		if last, err := s.forwardPart(sc, place); last || err != nil {
			return err
		}
		if goesOn, err := s.awaitPart(); !goesOn {
			return err
		}
	}
	return nil
}

// runHere runs the next statement on the replica, or returns its place.
func (s *Session) runHere(sc *script) (route.Place, error) {
	if s.place == route.Primary && !s.runsHereStill(sc.statements[sc.next]) {
		return route.Primary, nil
	}
	place, err := s.onReplica(func() error {
		return s.client.Watch(false, func() error { return s.local.Run(sc.statements, sc.next) })
	})
	if place == route.Replica {
		s.statistics.OnReplica.Add(1)
	}
	return place, err
}

// runsHereStill applies within a block only, as the primary commits an implicit transaction at the end of each part.
func (s *Session) runsHereStill(stmt parse.Statement) bool {
	return s.isForLocalCursor(stmt.Node) && !s.link.idle()
}

// forwardPart sends the next statements, up to one after which the rest may belong elsewhere.
func (s *Session) forwardPart(sc *script, place route.Place) (last bool, err error) {
	from, count := sc.next, len(sc.statements)
	first, err := s.goTo(place, sc.sql, place == route.Visit && from+1 < count)
	if err != nil {
		return false, err
	}
	r := request{kind: 'Q'}
	for ends := false; !ends; sc.next++ {
		stmt := sc.statements[sc.next]
		if err := s.prepareFor(stmt.Node); err != nil {
			return false, err
		}
		r.steps = append(r.steps, s.stepOf(stmt))
		ends = r.steps[len(r.steps)-1].ends || place == route.Visit || sc.next+1 == count || s.runsHereStill(sc.statements[sc.next+1])
	}
	if skipped, err := s.settle(); err != nil {
		return false, err
	} else if skipped { // what it needed has failed
		s.forward(request{kind: 'S'}, nil)
		return true, nil
	}
	body := sc.text
	if r.continues = sc.next < count; from > 0 || r.continues || len(first) > 0 {
		if count > 1 && len(first)+len(r.steps) == 1 && s.link.idle() {
			first = []string{filler}
		}
		text, start := sc.statements[from].Text, sc.statements[from].Start
		r.shift = utf8.RuneCountInString(text[:start])
		body = prefixed(&r, first, s.local.Settings().Encoding.Label(text[start:sc.statements[sc.next-1].End]))
	}
	last = !r.continues
	s.forward(r, body)
	return last, nil
}

// awaitPart reports whether the script goes on. If the part has failed, the client has been told that all is over.
func (s *Session) awaitPart() (goesOn bool, err error) {
	o, err := s.link.drain(true)
	return err == nil && !o.copying && !o.failed, err
}

// copyIn passes on what the client sends while the primary runs COPY FROM.
func (s *Session) copyIn(kind byte, body []byte) error {
	switch {
	case kind == 'H', kind == 'S', kind == 'X': // Postgres ignores the first two here
		return nil
	case !isCopy(kind):
		return sqlerr.New(sqlerr.ProtocolViolation, "unexpected message type 0x%02X during COPY from stdin", kind)
	}
	s.link.sendCopy(kind, body)
	if s.forwarded = true; kind == 'd' || s.script == nil || s.script.next == len(s.script.statements) {
		return s.link.pushIfDue(kind != 'd')
	}
	goesOn, err := s.awaitPart()
	if goesOn {
		err = s.runScript()
	}
	return s.conclude('Q', err)
}

// callFunction serves the fast path, by which clients use large objects.
func (s *Session) callFunction(body []byte) error {
	if skipped, err := s.leave(); skipped || err != nil {
		return err
	}
	if skipped, err := s.settle(); skipped || err != nil {
		return err
	}
	if s.place == route.Replica && s.local.Failed() {
		return query.ErrFailedTransaction
	}
	if err := s.goInSeries(route.Primary, ""); err != nil {
		return err
	}
	if skipped, err := s.settle(); err != nil {
		return err
	} else if skipped {
		s.forward(request{kind: 'S'}, nil)
		return nil
	}
	s.forward(request{kind: 'F'}, body)
	return nil
}
