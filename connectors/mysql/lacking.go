package mysql

import (
	"slices"
	"sync"

	"pilaster/connectors/mysql/schema"
	"pilaster/internal/catalog"
)

// lacking remembers the columns in which a copy met a value that Postgres's type lacks, so that the next keeps them as text.
// A later copy tries the proper type again.
type lacking struct {
	mu     sync.Mutex
	tables map[catalog.TableID]lack
}

type lack struct {
	table   *catalog.Table // as the replica had it then
	columns []string
}

func (l *lacking) note(known *catalog.Catalog, id catalog.TableID, column string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tables == nil {
		l.tables = map[catalog.TableID]lack{}
	}
	columns := append(slices.Clone(l.tables[id].columns), column)
	slices.Sort(columns)
	l.tables[id] = lack{known.Table(id), slices.Compact(columns)}
}

// columns forgets the tables that have been put in place since.
func (l *lacking) columns(known *catalog.Catalog) schema.Columns {
	l.mu.Lock()
	defer l.mu.Unlock()
	columns := schema.Columns{}
	for id, noted := range l.tables {
		if now := known.Table(id); now == nil || now.State == catalog.Streaming && now != noted.table {
			delete(l.tables, id)
		} else {
			columns[id] = noted.columns
		}
	}
	return columns
}
