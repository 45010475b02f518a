package pgcatalog

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/access"
	"pilaster/query/function"
	"pilaster/query/setting"
)

// Server is what the catalogs show of the running replica, to one statement. It is safe for
// concurrent use.
type Server interface {
	// Usage takes the name of a guest, or none for the session's database.
	Usage(database string, table catalog.TableID) Usage
	// Settings returns the session's settings, and what RESET ALL would make them.
	Settings() (current, initial *setting.Values)
	Started() time.Time
	// LastCommit returns when the source committed the last transaction that the statement sees, or zero.
	LastCommit() time.Time
	// Address returns the address at which the session's client reached the server.
	Address() netip.AddrPort
	// PID is the session's own among Sessions.
	PID() int32
	Sessions() []Activity
	// Signal cancels a session's statement or ends the session, and reports whether there is one.
	Signal(pid int32, terminate bool) bool
	// Statements and Cursors are those of the session, if the statement reads a Relation that is OfSession.
	Statements() []Statement
	Cursors() []Cursor
}

// Usage is what a table holds of its own.
type Usage struct{ Rows, DeadRows, Bytes int64 }

// Activity is what a session is doing. A time that does not apply is zero.
type Activity struct {
	PID                                        int32
	Database, User, Application                string
	Who                                        access.Identity `json:"-"` // as it logged in
	Client                                     netip.AddrPort
	TLS                                        bool
	State, Query                               string
	Start, Transaction, QueryStart, StateStart time.Time
}

// Statement is a prepared statement.
type Statement struct {
	Name, SQL       string
	Params, Results []types.OID
	Made            time.Time
	FromSQL         bool
}

// Cursor is an open portal.
type Cursor struct {
	Name, SQL            string
	Hold, Binary, Scroll bool
	Made                 time.Time
}

// live has the relations whose rows differ from statement to statement. Each is given an empty table to fill.
var live = map[string]func(*Scope, *table) []*vector.Vector{
	"pg_class": classes, "pg_stat_all_tables": tableStatistics, "pg_settings": settings, "pg_stat_activity": activity,
	"pg_stat_ssl": encryption, "pg_prepared_statements": statements, "pg_cursors": cursors,
	"pg_timezone_names": timeZones,
}

func init() {
	defineBool("pg_cancel_backend (int4) bool", func(s *Scope, r *function.Row) (bool, error) {
		return s.signal(int32(r.Word(0)), false)
	}, function.IsVolatile)
	defineBool("pg_terminate_backend (int4 int8) bool", func(s *Scope, r *function.Row) (bool, error) {
		return s.signal(int32(r.Word(0)), true)
	}, function.IsVolatile)
	defineInteger("pg_last_xact_replay_timestamp () timestamptz", func(s *Scope, _ *function.Row) (int64, error) {
		return orNull(types.TimestampOf(s.server.LastCommit()), !s.server.LastCommit().IsZero())
	})
	defineText("inet_server_addr () inet", func(s *Scope, _ *function.Row) (string, error) {
		return orNull(s.server.Address().Addr().Unmap().WithZone("").String(), s.server.Address().IsValid())
	})
	defineInteger("inet_server_port () int4", func(s *Scope, _ *function.Row) (int64, error) {
		return orNull(int64(s.server.Address().Port()), s.server.Address().IsValid())
	})
	defineInteger("pg_postmaster_start_time pg_conf_load_time () timestamptz", func(s *Scope, _ *function.Row) (int64, error) {
		return types.TimestampOf(s.server.Started()), nil
	})
}

// classes counts each table's rows. relpages stays 0, as some clients take pages to mean that they can read by ctid.
func classes(s *Scope, _ *table) []*vector.Vector {
	stored, counts := s.table("pg_class"), vector.New(types.FloatClass)
	for class := range stored.all() {
		rows := int64(-1)
		if t, in := s.stored(class.text("oid")); t != nil && t.State == catalog.Streaming {
			rows = s.rowsOf(t, in)
		}
		counts.AppendWord(vector.FloatWord(float64(float32(rows))))
	}
	vectors := slices.Clone(stored.vectors)
	vectors[stored.ordinal["reltuples"]] = counts
	return vectors
}

func (s *Scope) usage(oid string) Usage {
	if t, in := s.stored(oid); t != nil {
		return s.server.Usage(in.Name, t.ID)
	}
	return Usage{}
}

func (s *Scope) rowsOf(t *catalog.Table, in Guest) (rows int64) {
	if !t.Virtual {
		return s.server.Usage(in.Name, t.ID).Rows
	}
	for _, id := range t.Children {
		if child := in.Catalog.Table(id); child != nil {
			rows += s.rowsOf(child, in)
		}
	}
	return rows
}

// tableStatistics counts no scans or changes, like a server without track_counts.
func tableStatistics(s *Scope, out *table) []*vector.Vector {
	r := record{}
	for _, column := range out.columns {
		if column.Type.Category() == 'N' {
			r[column.Name] = 0
		}
	}
	for class := range s.table("pg_class").all() {
		if strings.ContainsAny(class.text("relkind"), "rpm") {
			usage := s.usage(class.text("oid"))
			r["relid"], r["schemaname"], r["relname"] = class.text("oid"), s.schemaName(class.text("relnamespace")), class.text("relname")
			r["n_live_tup"], r["n_dead_tup"] = usage.Rows, usage.DeadRows
			out.add(r)
		}
	}
	return out.vectors
}

func settings(s *Scope, out *table) []*vector.Vector {
	current, initial := s.server.Settings()
	boot := setting.Defaults("")
	for _, entry := range current.All() {
		known := s.table("pg_settings").find("name", entry.Name)
		r := record{"name": entry.Name, "category": "Customized Options", "context": "user", "vartype": "string", "pending_restart": false, "source": "default"}
		for _, column := range []string{"unit", "category", "context", "vartype", "min_val", "max_val", "enumvals"} {
			if !known.isNull(column) {
				r[column] = known.text(column)
			}
		}
		for column, values := range map[string]*setting.Values{"setting": current, "reset_val": initial, "boot_val": boot} {
			e, _ := values.Get(entry.Name)
			r[column] = inUnit(e.Value, known.text("unit"))
		}
		if r["setting"] != r["reset_val"] {
			r["source"] = "session"
		}
		out.add(r)
	}
	return out.vectors
}

var unitSizes = map[string]int64{"B": 1, "kB": 1 << 10, "8kB": 8 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40, "ms": 1, "s": 1e3, "min": 6e4, "h": 36e5, "d": 864e5}

// inUnit turns a value such as 5s into a number of the given unit.
func inUnit(value, unit string) string {
	suffix := strings.TrimLeft(value, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(value, suffix), 10, 64)
	if err != nil || unitSizes[unit] == 0 || unitSizes[suffix] == 0 {
		return value
	}
	return strconv.FormatInt(n*unitSizes[suffix]/unitSizes[unit], 10)
}

func activity(s *Scope, out *table) []*vector.Vector {
	for _, a := range s.sessions() {
		r := record{
			"pid": a.PID, "datname": a.Database, "usename": a.User, "application_name": a.Application, "query": "<insufficient privilege>",
			"usesysid": s.lookupOne(roleKind, "", a.User).text("oid"),
		}
		if database := s.lookupOne(databaseKind, "", a.Database); database.found() {
			r["datid"] = database.text("oid")
		}
		if !s.sees(a) {
			out.add(r)
			continue
		}
		maps.Copy(r, record{
			"backend_type": "client backend", "state": a.State, "query": a.Query,
			"backend_start": a.Start, "xact_start": a.Transaction, "query_start": a.QueryStart, "state_change": a.StateStart,
		})
		if a.Client.IsValid() {
			r["client_addr"], r["client_port"] = a.Client.Addr().Unmap().WithZone(""), a.Client.Port()
		}
		if a.State != "active" {
			r["wait_event_type"], r["wait_event"] = "Client", "ClientRead"
		}
		out.add(r)
	}
	return out.vectors
}

func encryption(s *Scope, out *table) []*vector.Vector {
	for _, a := range s.sessions() {
		if s.sees(a) {
			out.add(record{"pid": a.PID, "ssl": a.TLS})
		}
	}
	return out.vectors
}

func statements(s *Scope, out *table) []*vector.Vector {
	list := func(oids []types.OID) string {
		return "{" + strings.ReplaceAll(strings.Trim(fmt.Sprint(oids), "[]"), " ", ",") + "}"
	}
	for _, p := range s.server.Statements() {
		out.add(record{
			"name": p.Name, "statement": p.SQL, "prepare_time": p.Made, "parameter_types": list(p.Params), "result_types": list(p.Results), "from_sql": p.FromSQL,
		})
	}
	return out.vectors
}

func cursors(s *Scope, out *table) []*vector.Vector {
	for _, c := range s.server.Cursors() {
		out.add(record{"name": c.Name, "statement": c.SQL, "is_holdable": c.Hold, "is_binary": c.Binary, "is_scrollable": c.Scroll, "creation_time": c.Made})
	}
	return out.vectors
}

func timeZones(_ *Scope, out *table) []*vector.Vector {
	for _, zone := range types.Zones() {
		now := time.Now().In(zone)
		abbreviation, offset := now.Zone()
		out.add(record{"name": zone.String(), "abbrev": abbreviation, "utc_offset": fmt.Sprint(offset, " seconds"), "is_dst": now.IsDST()})
	}
	return out.vectors
}
