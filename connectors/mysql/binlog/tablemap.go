package binlog

import (
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/wire"
)

const tableIDBytes = 6

// TableMap says how a table's rows are laid out in the events that follow it.
type TableMap struct {
	Database, Name string
	Layouts        []column.Layout
	// Names are those of the columns, if binlog_row_metadata is FULL.
	Names []string
}

// Map returns the ID that the event gives a table, and its description, which is the same bytes until the table changes.
func (e Event) Map() (id uint64, description []byte, ok bool) {
	if e.Kind != replication.TABLE_MAP_EVENT || len(e.Body) < tableIDBytes+2 {
		return 0, nil, false
	}
	return wire.Uint(e.Body[:tableIDBytes]), e.Body[tableIDBytes+2:], true
}

// ParseTableMap reads a description. The result shares none of its memory.
func ParseTableMap(description []byte) (*TableMap, error) {
	c, m := wire.Cursor{Rest: description}, new(TableMap)
	m.Database = string(c.Bytes(int(c.Uint(1))))
	c.Bytes(1)
	m.Name = string(c.Bytes(int(c.Uint(1))))
	c.Bytes(1)
	codes := c.Bytes(c.Packed())
	metadata := wire.Cursor{Rest: c.Bytes(c.Packed())}
	for _, code := range codes {
		m.Layouts = append(m.Layouts, column.ReadLayout(code, &metadata))
	}
	c.Bytes((len(codes) + 7) / 8)
	for len(c.Rest) > 0 {
		m.readOptional(byte(c.Uint(1)), wire.Cursor{Rest: c.Bytes(c.Packed())})
	}
	if c.Short || metadata.Short || len(codes) == 0 {
		return nil, wire.ErrMalformed
	}
	return m, nil
}

func (m *TableMap) readOptional(field byte, c wire.Cursor) {
	strings := func(n int) (texts []string) {
		for ; n > 0 && len(c.Rest) > 0; n-- {
			texts = append(texts, string(c.Bytes(c.Packed())))
		}
		return texts
	}
	if field == replication.TABLE_MAP_OPT_META_COLUMN_NAME {
		m.Names = strings(len(m.Layouts))
	}
	for i, l := range m.Layouts {
		if field == replication.TABLE_MAP_OPT_META_ENUM_STR_VALUE && l.Code == mysql.MYSQL_TYPE_ENUM ||
			field == replication.TABLE_MAP_OPT_META_SET_STR_VALUE && l.Code == mysql.MYSQL_TYPE_SET {
			m.Layouts[i].Labels = strings(c.Packed())
		}
	}
}

// Split sets cells to the values of the first of the images, nil for NULL, and returns the other images.
func (m *TableMap) Split(images []byte, cells [][]byte) ([]byte, error) {
	c := wire.Cursor{Rest: images}
	nulls := c.Bytes((len(m.Layouts) + 7) / 8)
	for i := 0; i < len(m.Layouts) && !c.Short; i++ {
		switch l := &m.Layouts[i]; {
		case nulls[i/8]>>(i%8)&1 != 0:
			cells[i] = nil
		case l.Prefix > 0:
			cells[i] = c.Bytes(int(c.Uint(l.Prefix)))
		default:
			cells[i] = c.Bytes(l.Size)
		}
	}
	if c.Short {
		return nil, wire.ErrMalformed
	}
	return c.Rest, nil
}
