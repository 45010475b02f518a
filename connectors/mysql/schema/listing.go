package schema

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/ddl"
	"pilaster/connectors/mysql/wire"
)

// Listing is the tables that the source shows, by their folded names. It does not change.
type Listing map[string]*Listed

// Listed is a table as the source has it.
type Listed struct {
	Definition
	keys           []ddl.Key // that could be its identity
	view           bool
	reason, remedy string // why it cannot be replicated, in itself
}

func (l *Listed) exclude(remedy, format string, args ...any) {
	if l.reason == "" {
		l.reason, l.remedy = fmt.Sprintf(format, args...), remedy
	}
}

// Quoted returns a table's name as SQL.
func (o *Options) Quoted(table string) string {
	return wire.Quote(o.Database) + "." + wire.Quote(table)
}

// Read returns a listing in which the named tables, and those that refer to them, are as they are now. Given
// no names, it reads all.
func (o *Options) Read(ctx context.Context, conn *wire.Conn, last Listing, names []string) (Listing, error) {
	const mostNamed = 200
	where, listing := "table_schema = "+wire.Literal(o.Database), Listing{}
	if names != nil && last != nil && len(names) <= mostNamed {
		names = slices.Clone(names)
		for _, l := range last {
			if slices.ContainsFunc(l.Cascades, func(c Cascade) bool { return Ordinal(names, c.Parent.Table) >= 0 }) {
				names = append(names, l.Name)
			}
		}
		listing = maps.Clone(last)
		for i, name := range names {
			delete(listing, o.Fold(name))
			names[i] = wire.Literal(name)
		}
		where += " AND table_name IN (" + strings.Join(names, ", ") + ")"
	}
	read, err := o.readTables(ctx, conn, where)
	if err != nil {
		return nil, err
	}
	maps.Copy(listing, read)
	for _, l := range read {
		for i, c := range l.Cascades {
			if parent := listing[o.Fold(c.Parent.Table)]; parent != nil && o.Owns(c.Parent.Database) {
				l.Cascades[i].ParentColumns = parent.Names()
			}
		}
	}
	return listing, nil
}

func (o *Options) readTables(ctx context.Context, conn *wire.Conn, where string) (Listing, error) {
	tables, err := conn.Rows(ctx, "SELECT table_schema, table_name, table_type, engine, table_collation FROM information_schema.tables WHERE "+where)
	if err != nil {
		return nil, err
	}
	listing := Listing{}
	for _, row := range tables {
		if !o.Owns(row[0]) { // MariaDB compares without case here
			continue
		}
		l := &Listed{Definition: Definition{Name: row[1], Collation: row[4]}, view: row[2] == "VIEW"}
		switch listing[o.Fold(l.Name)] = l; {
		case l.view:
			l.exclude("", "it is a view, in the source's own SQL")
		case row[2] != "BASE TABLE":
			l.exclude("", "it is of the kind %s", strings.ToLower(row[2]))
		case row[3] != "InnoDB":
			l.exclude("ALTER TABLE "+o.Quoted(l.Name)+" ENGINE = InnoDB;", "its engine, %s, gives no snapshot to copy it from", row[3])
		}
	}
	columns, err := conn.Rows(ctx, `SELECT table_schema, table_name, ordinal_position, column_name, column_type, is_nullable, character_set_name, collation_name, extra
		FROM information_schema.columns WHERE `+where+` ORDER BY ordinal_position`)
	if err != nil {
		return nil, err
	}
	for _, row := range columns {
		if l := listing[o.Fold(row[1])]; l != nil && o.Owns(row[0]) && !l.view {
			o.addColumn(l, row[2:])
		}
	}
	for name, l := range listing {
		if l.view {
			continue
		}
		switch err := o.readKeys(ctx, conn, l); wire.Code(err) {
		case mysql.ER_NO_SUCH_TABLE:
			delete(listing, name)
		case mysql.ER_TABLEACCESS_DENIED_ERROR:
			l.exclude(o.Grant(conn), "the account may not read all its columns")
		default:
			if err != nil {
				return nil, fmt.Errorf("read the definition of %s: %w", l.Name, err)
			}
		}
	}
	return listing, nil
}

// Grant returns the statement that lets the session's account read the database.
func (o *Options) Grant(conn *wire.Conn) string {
	return "GRANT SELECT ON " + wire.Quote(o.Database) + ".* TO " + conn.Account + ";"
}

func (o *Options) addColumn(l *Listed, row []string) {
	c := Column{Name: row[1], Type: ddl.ParseType(row[2]), NotNull: row[3] == "NO", Virtual: strings.Contains(row[6], "VIRTUAL")}
	if c.Type.HasCharset() {
		c.Type.Charset, c.Type.Collation = row[4], row[5]
	}
	c.Type.AsText = o.keepsAsText(l.Name, c)
	switch l.Columns = append(l.Columns, c); {
	case row[0] != strconv.Itoa(len(l.Columns)):
		l.exclude("", "the account may not read all its columns")
	case c.Type.Family() == column.Unknown || c.Type.Charset == "binary":
		l.exclude("", "column %s has the type %s", c.Name, row[2])
	case strings.Contains(row[2], "/* mariadb-5.3 */"):
		l.exclude("ALTER TABLE "+o.Quoted(l.Name)+" FORCE;", "column %s is stored in an old format", c.Name)
	}
}

func (o *Options) readKeys(ctx context.Context, conn *wire.Conn, l *Listed) error {
	row, err := conn.Row(ctx, "SHOW CREATE TABLE "+o.Quoted(l.Name))
	if err != nil {
		return err
	}
	unique, foreign := ddl.ParseKeys(row[1], o.Database)
	names := l.Names()
	for _, key := range unique {
		if !slices.ContainsFunc(Ordinals(names, key.Columns), func(i int) bool { return i < 0 || !l.Columns[i].NotNull || l.Columns[i].Virtual }) {
			l.keys = append(l.keys, key)
		}
	}
	if len(l.keys) > 0 { // the primary key is printed first
		l.Identity = l.keys[0]
	}
	for i := 0; i < len(foreign) && !conn.LogsCascades; i++ {
		l.Cascades = append(l.Cascades, Cascade{ForeignKey: foreign[i]})
	}
	return nil
}

// Carriers returns the folded names of the tables through which cascades reach one.
func (o *Options) Carriers(listing Listing, name string) []string {
	all := []string{o.Fold(name)}
	for i := 0; i < len(all) && listing[all[i]] != nil; i++ {
		for _, c := range listing[all[i]].Cascades {
			name := o.Fold(c.Parent.Table)
			if parent := listing[name]; parent != nil && !slices.Contains(all, name) &&
				slices.ContainsFunc(parent.Cascades, func(in Cascade) bool { return in.Feeds(c) }) {
				all = append(all, name)
			}
		}
	}
	return all[1:]
}

// obstacle says why a table that is wanted cannot be replicated.
func (o *Options) obstacle(listing Listing, l *Listed) (reason, remedy string) {
	own := func(l *Listed) (reason, remedy string) {
		for _, c := range l.Cascades {
			if l.reason == "" && (c.ParentColumns == nil || slices.Contains(Ordinals(c.ParentColumns, c.Referenced), -1)) {
				return fmt.Sprintf("foreign key %s cascades from %s.%s, which is in another database, missing or not readable", c.Name, c.Parent.Database, c.Parent.Table),
					fmt.Sprintf("ALTER TABLE %s DROP FOREIGN KEY %s;", o.Quoted(l.Name), wire.Quote(c.Name))
			}
		}
		return l.reason, l.remedy
	}
	reason, remedy = own(l)
	for _, name := range o.Carriers(listing, l.Name) {
		if carrier := listing[name]; reason != "" {
			break
		} else if !o.Selects(carrier.Name) {
			reason = fmt.Sprintf("cascades reach it through table %s, which --tables must then choose too", carrier.Name)
		} else if reason, remedy = own(carrier); reason != "" {
			reason = fmt.Sprintf("cascades reach it through table %s, and %s", carrier.Name, reason)
		}
	}
	return reason, remedy
}
