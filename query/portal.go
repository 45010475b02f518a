package query

import (
	"context"
	"time"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// maxPortals bounds one session's open portals and cursors, each of which may hold workers.
const maxPortals = 1000

// portal is a command with its arguments, and how far it has run. A cursor is one too.
type portal struct {
	command *command
	args    []types.Value
	sql     string
	made    time.Time
	formats Formats
	rows    rowSource // if the command gives any
	spent   bool      // it has run to its end without rows, or failed, or been closed

	// depth is the number of savepoints under which it was made, or held once it has
	// outlived its transaction.
	depth        int
	hold, scroll bool

	// position is the row last read, from 1. With atEnd, the portal stands after that row.
	position int64
	atEnd    bool
}

const held = -1

func errSpent(name string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, name)
}

func (s *Session) newPortal(ctx context.Context, cmd *command, args []types.Value) (p *portal, err error) {
	p = &portal{command: cmd, args: args, sql: s.activity.Query, made: s.statementStart, depth: len(s.tx.savepoints)}
	if cmd.open != nil {
		p.rows, err = cmd.open(ctx, args)
	}
	return p, err
}

// lookupPortal finds a portal. kind is what the error calls it.
func (s *Session) lookupPortal(kind, name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, `%s "%s" does not exist`, kind, name)
}

// claimPortalName makes sure that a new portal can take the name.
func (s *Session) claimPortalName(name string) error {
	switch {
	case name == "":
		s.ClosePortal("")
	case s.portals[name] != nil:
		return sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, name)
	case len(s.portals) >= maxPortals:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d open portals and cursors", maxPortals)
	}
	return nil
}

func (s *Session) closePortals(match func(*portal) bool) {
	for name, p := range s.portals {
		if match(p) {
			s.ClosePortal(name)
		}
	}
}

func (p *portal) close() {
	if p.rows != nil {
		p.rows.close()
	}
	p.spent = true
}

// read is rowSource's, and keeps the position.
func (p *portal) read(ctx context.Context, limit int64, emit emitFunc) (int64, error) {
	p.spent = true // stays so after an error or a panic
	n, err := p.rows.read(ctx, limit, emit)
	p.spent = err != nil
	p.position += n
	p.atEnd = p.atEnd || n < limit
	return n, err
}

// runPortal sends the client up to limit rows. If it reaches the limit, it is suspended.
func (s *Session) runPortal(ctx context.Context, p *portal, limit int64) (tag string, suspended bool, err error) {
	cmd := p.command
	if cmd.run != nil {
		p.spent = true
		tag, err = cmd.run(ctx, p.args)
		return tag, false, err
	}
	encoders, err := s.encoders(cmd.columns, p.formats, s.Settings().Encoding)
	if err != nil {
		return "", false, err
	}
	if p.scroll {
		if _, err := s.materialize(ctx, p); err != nil {
			return "", false, err
		}
	}
	n, err := p.read(ctx, limit, func(batch *vector.Batch, from, to int) error { return s.client.Rows(batch, from, to, encoders) })
	if tag = cmd.tag; cmd.counted {
		tag = countedTag(tag, n)
	}
	return tag, n == limit, err
}
