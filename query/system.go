package query

import (
	"net/netip"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/query/pgcatalog"
	"pilaster/query/setting"
	"pilaster/safets"
)

// keptSystems is how many versions of the system catalogs are kept, for older snapshots and for other databases.
const keptSystems = 16

func (s *Session) system(c *catalog.Catalog) *pgcatalog.System {
	system, _ := s.engine.systems.load(c, 1, func() (*pgcatalog.System, error) { return pgcatalog.NewSystem(c, s.user), nil })
	return system
}

// listing returns the system catalogs of the session's database, which list the others as they are now.
func (s *Session) listing(c *catalog.Catalog) *pgcatalog.System {
	var guests []pgcatalog.Guest
	for _, d := range s.engine.options.Databases {
		if d != s.database {
			guests = append(guests, pgcatalog.Guest{Name: d.Name, Catalog: d.Clock.Current().Catalog})
		}
	}
	return s.system(c).With(guests, func(c *catalog.Catalog) (*pgcatalog.System, []string) { return s.system(c), s.firstPath(c) })
}

// formatFor returns the session's format, in which objects are named as a catalog has them.
func (s *Session) formatFor(c *catalog.Catalog, server pgcatalog.Server) *types.Format {
	settings := s.Settings()
	format := settings.Format
	format.Now, format.Names = types.TimestampOf(s.tx.start), s.listing(c).Scope(settings.SearchPath, server)
	return &format
}

func (s *Session) format() *types.Format {
	if snapshot := s.usableSnapshot(); snapshot != nil {
		return s.formatFor(snapshot.Catalog(), nil)
	}
	return s.formatFor(s.database.Clock.Current().Catalog, nil)
}

// serverView is a pgcatalog.Server.
type serverView struct {
	*roster
	session  *Session
	snapshot *safets.Snapshot

	// These are listed beforehand, since the session goes on while a portal's query runs.
	statements []pgcatalog.Statement
	cursors    []pgcatalog.Cursor
}

func (s *Session) serverView(snapshot *safets.Snapshot, readsSession bool) *serverView {
	v := &serverView{roster: &s.engine.roster, session: s, snapshot: snapshot}
	if !readsSession {
		return v
	}
	for name, p := range s.prepared {
		if name == "" {
			continue
		}
		statement := pgcatalog.Statement{Name: name, SQL: p.stmt.Text, Params: oidsOf(p.params), Made: p.made, FromSQL: p.fromSQL}
		for _, column := range p.columns {
			statement.Results = append(statement.Results, column.Type.OID)
		}
		v.statements = append(v.statements, statement)
	}
	for name, p := range s.portals {
		if name != "" {
			v.cursors = append(v.cursors, pgcatalog.Cursor{Name: name, SQL: p.sql, Hold: p.hold, Binary: p.formats.Binary(0), Scroll: p.scroll, Made: p.made})
		}
	}
	return v
}

func (v *serverView) Usage(database string, table catalog.TableID) pgcatalog.Usage {
	snapshot := v.snapshot
	for _, d := range v.session.engine.options.Databases {
		if d.Name == database {
			snapshot = d.Clock.Pin()
			defer snapshot.Release()
		}
	}
	usage := snapshot.Table(table).Usage()
	return pgcatalog.Usage{Rows: usage.Rows, DeadRows: usage.DeadRows, Bytes: usage.StoredBytes + usage.DeltaBytes}
}

func (v *serverView) Settings() (current, initial *setting.Values) {
	return v.session.Settings(), v.session.settings.Initial()
}

func (v *serverView) LastCommit() time.Time             { return v.snapshot.Time() }
func (v *serverView) Address() netip.AddrPort           { return v.session.address }
func (v *serverView) Started() time.Time                { return v.session.engine.started }
func (v *serverView) Statements() []pgcatalog.Statement { return v.statements }
func (v *serverView) Cursors() []pgcatalog.Cursor       { return v.cursors }
