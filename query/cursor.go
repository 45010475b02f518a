package query

import (
	"cmp"
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/parse"
)

// The bits of DeclareCursorStmt.Options.
const (
	binaryCursor   = 0x01
	scrollCursor   = 0x02
	noScrollCursor = 0x04
	holdCursor     = 0x20
)

var errForwardOnly = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
	WithHint("Declare it with SCROLL option to enable backward scan.")

func (s *Session) analyzeDeclare(ctx context.Context, stmt parse.Statement, a analysis) (*command, error) {
	declare := stmt.Node.GetDeclareCursorStmt()
	has := func(option int32) bool { return declare.Options&option != 0 }
	if has(scrollCursor) && has(noScrollCursor) {
		return nil, sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	query, err := s.analyzeSelect(ctx, within(stmt, declare.Query), a)
	if err != nil {
		return nil, err
	}
	return &command{params: query.params, run: func(ctx context.Context, args []types.Value) (string, error) {
		if !has(holdCursor) && !s.tx.inBlock() {
			return "", errOutsideBlock("DECLARE CURSOR")
		}
		if err := s.claimPortalName(declare.Portalname); err != nil {
			return "", err
		}
		p, err := s.newPortal(ctx, query, args)
		if err != nil {
			return "", err
		}
		p.hold, p.scroll = has(holdCursor), has(scrollCursor)
		if has(binaryCursor) {
			p.formats = Formats{1}
		}
		s.portals[declare.Portalname] = p
		return "DECLARE CURSOR", nil
	}}, nil
}

// materialize computes a cursor's remaining rows, so that it no longer needs its snapshot.
func (s *Session) materialize(ctx context.Context, p *portal) (*table, error) {
	if t, ok := p.rows.(*table); ok {
		return t, nil
	}
	p.spent = true
	t, err := s.store(ctx, p.command.columns, p.rows)
	if err != nil {
		return nil, err
	}
	p.rows, p.spent = t, false
	return t, nil
}

func (s *Session) analyzeClose(name string) *command {
	if name == "" {
		return utility("CLOSE CURSOR ALL", func(context.Context) error {
			s.closePortals(func(*portal) bool { return true })
			return nil
		})
	}
	return utility("CLOSE CURSOR", func(context.Context) error {
		_, err := s.lookupPortal("cursor", name)
		s.ClosePortal(name)
		return err
	})
}

func (s *Session) analyzeFetch(fetch *pg.FetchStmt) (*command, error) {
	if fetch.Ismove {
		return &command{run: func(ctx context.Context, _ []types.Value) (string, error) {
			rows, err := s.fetch(ctx, fetch)
			if err != nil {
				return "", err
			}
			defer rows.close()
			n, err := rows.read(ctx, allRows, discardRows)
			return countedTag("MOVE", n), err
		}}, nil
	}
	p, err := s.lookupPortal("cursor", fetch.Portalname)
	if err != nil {
		return nil, err
	}
	if p.rows == nil {
		return nil, errSpent(fetch.Portalname)
	}
	return &command{
		columns: p.command.columns, binary: p.formats.Binary(0), tag: "FETCH", counted: true,
		open: onFirstRead(func(ctx context.Context, _ []types.Value) (rowSource, error) {
			if s.portals[fetch.Portalname] != p {
				return nil, sqlerr.New(sqlerr.InvalidCursorName, `cursor "%s" does not exist`, fetch.Portalname)
			}
			return s.fetch(ctx, fetch)
		}),
	}, nil
}

// fetch returns the rows that a FETCH gives. The cursor has moved once they are all read.
func (s *Session) fetch(ctx context.Context, fetch *pg.FetchStmt) (rowSource, error) {
	p, err := s.lookupPortal("cursor", fetch.Portalname)
	if err != nil {
		return nil, err
	}
	if p.spent || p.rows == nil {
		return nil, errSpent(fetch.Portalname)
	}
	if p.scroll {
		return s.fetchAnywhere(ctx, p, fetch)
	}
	skip, count := int64(0), fetch.HowMany
	switch fetch.Direction {
	case pg.FetchDirection_FETCH_BACKWARD:
		count = -count
	case pg.FetchDirection_FETCH_RELATIVE:
		skip, count = max(count-1, 0), min(count, 1)
	case pg.FetchDirection_FETCH_ABSOLUTE:
		if count > p.position {
			skip, count = count-p.position-1, 1
		} else if p.position > 0 || p.atEnd {
			count = -1
		}
	default:
	}
	if onRow := p.position > 0 && !p.atEnd; count == 0 && onRow && fetch.Ismove {
		return &table{Batch: vector.Batch{Rows: 1}}, nil
	} else if count < 0 || count == 0 && onRow {
		return nil, errForwardOnly
	}
	if _, err := p.read(ctx, skip, discardRows); err != nil {
		return nil, err
	}
	return &nextRows{name: fetch.Portalname, cursor: p, left: count}, nil
}

// nextRows is some number of a cursor's next rows.
type nextRows struct {
	name   string
	cursor *portal
	left   int64
}

func (r *nextRows) read(ctx context.Context, limit int64, emit emitFunc) (int64, error) {
	if r.cursor.spent {
		return 0, errSpent(r.name)
	}
	n, err := r.cursor.read(ctx, min(limit, r.left), emit)
	r.left -= n
	return n, err
}

func (*nextRows) close() {}

// fetchAnywhere serves a SCROLL cursor, which keeps all its rows.
func (s *Session) fetchAnywhere(ctx context.Context, p *portal, fetch *pg.FetchStmt) (rowSource, error) {
	all, err := s.materialize(ctx, p)
	if err != nil {
		return nil, err
	}
	// Rows count from 1. The cursor may also stand at 0, before them, or at end, after them.
	end, at := int64(all.Rows)+1, p.position
	if p.atEnd {
		at = end
	}
	count := min(max(fetch.HowMany, -end), end)
	target := at + count
	switch fetch.Direction {
	case pg.FetchDirection_FETCH_BACKWARD:
		target = at - count
	case pg.FetchDirection_FETCH_ABSOLUTE:
		if target = count; count < 0 {
			target += end
		}
	default:
	}
	target = min(max(target, 0), end)
	step := int64(cmp.Compare(target, at))
	row := at + step
	if fetch.Direction == pg.FetchDirection_FETCH_ABSOLUTE || fetch.Direction == pg.FetchDirection_FETCH_RELATIVE {
		row = target
	}
	p.position, p.atEnd = min(target, end-1), target == end
	all.next = int(p.position)

	rows := newTable(p.command.columns)
	rows.account = s.engine.options.Budget.Open()
	for ; ; row += step {
		if 0 < row && row < end {
			if err := rows.add(&all.Batch, int(row-1), int(row)); err != nil {
				rows.close()
				return nil, err
			}
		}
		if row == target {
			return rows, nil
		}
	}
}
