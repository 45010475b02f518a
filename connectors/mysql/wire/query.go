package wire

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const nullCell = 0xfb

// Query runs a statement, and calls each with every row's values, which are nil for NULL and valid during the call.
// If each fails, the connection is broken.
func (c *Conn) Query(ctx context.Context, sql string, each func(row [][]byte) error) error {
	defer c.Watch(ctx)()
	err := c.query(sql, each)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Conn) query(sql string, each func(row [][]byte) error) error {
	if err := c.Send(mysql.COM_QUERY, []byte(sql)); err != nil {
		return err
	}
	packet, err := c.Packet()
	if err != nil || packet[0] == mysql.OK_HEADER {
		return err
	}
	columns := (&Cursor{Rest: packet}).Packed()
	for range columns + 1 { // their descriptions, and the end of those
		if _, err := c.Packet(); err != nil {
			return err
		}
	}
	for {
		packet, err := c.Packet()
		if err != nil || IsEnd(packet) {
			return err
		}
		row := Cursor{Rest: packet}
		for c.cells = c.cells[:0]; len(row.Rest) > 0; {
			if row.Rest[0] == nullCell {
				c.cells, row.Rest = append(c.cells, nil), row.Rest[1:]
			} else {
				c.cells = append(c.cells, row.Bytes(row.Packed()))
			}
		}
		if row.Short || len(c.cells) != columns {
			return c.lost(ErrMalformed)
		}
		if err := each(c.cells); err != nil {
			c.broken = true
			return err
		}
	}
}

// IsEnd reports whether a packet ends a list.
func IsEnd(packet []byte) bool { return packet[0] == mysql.EOF_HEADER && len(packet) < 9 }

// Exec runs statements up to the first that fails.
func (c *Conn) Exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := c.Query(ctx, sql, func([][]byte) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// Rows returns a query's rows, in which NULL is empty.
func (c *Conn) Rows(ctx context.Context, sql string) (rows [][]string, err error) {
	err = c.Query(ctx, sql, func(row [][]byte) error {
		texts := make([]string, len(row))
		for i, cell := range row {
			texts[i] = string(cell)
		}
		rows = append(rows, texts)
		return nil
	})
	return rows, err
}

// Row returns a query's first row.
func (c *Conn) Row(ctx context.Context, sql string) ([]string, error) {
	rows, err := c.Rows(ctx, sql)
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, fmt.Errorf("%s gave no row", sql)
	}
	return rows[0], nil
}

// Pairs returns the rows of a query such as SHOW VARIABLES by their first value.
func (c *Conn) Pairs(ctx context.Context, sql string) (map[string]string, error) {
	rows, err := c.Rows(ctx, sql)
	pairs := map[string]string{}
	for _, row := range rows {
		pairs[row[0]] = row[len(row)-1]
	}
	return pairs, err
}
