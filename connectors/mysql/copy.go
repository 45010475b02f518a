package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"pilaster/capture"
	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// maxCopyBatchBytes ends a batch of wide rows early.
const maxCopyBatchBytes = 4 << 20

// read writes the rows that meet a condition. The columns are named, since * leaves out the invisible ones.
func (sn *snapshot) read(ctx context.Context, by *team, table *catalog.Table, where string, write func(*vector.Batch) error) error {
	d := schema.Of(table)
	decoders, err := sn.decoders(ctx, d)
	if err != nil {
		return err
	}
	var selections []string
	for _, c := range d.Columns {
		selections = append(selections, c.Type.Selection(wire.Quote(c.Name)))
	}
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(selections, ", "), sn.names.Quoted(d.Name), where)
	batch, size := &vector.Batch{Columns: capture.NewVectors(table.Columns)}, 0
	var refusal error // after which the rest is only checked, so that the session keeps its snapshot for other tables
	flush := func() (err error) {
		if batch.Rows > 0 && refusal == nil {
			err = write(batch)
		}
		for _, v := range batch.Columns {
			v.Reset(v.Class)
		}
		batch.Rows, size = 0, 0
		return err
	}
	refused := make([]bool, len(decoders))
	err = sn.use(ctx, by, table, func(ctx context.Context, conn *wire.Conn) error {
		return conn.Query(ctx, sql, func(row [][]byte) error {
			for i, cell := range row {
				if size += len(cell); refused[i] {
					continue
				}
				if err := decoders[i].AppendSelected(batch.Columns[i], cell); err != nil {
					refused[i], refusal = true, cmp.Or(refusal, sn.refuseValue(table.ID, d.Columns[i].Name, err))
				}
			}
			if batch.Rows++; batch.Rows < vector.BatchRows && size < maxCopyBatchBytes {
				return nil
			}
			return flush()
		})
	})
	if err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	return flush()
}

func (sn *snapshot) refuseValue(table catalog.TableID, name string, cause error) error {
	if errors.Is(cause, column.ErrNeedsText) {
		sn.lacking.note(sn.replica.Catalog(), table, name)
		return again("column %s becomes text: %v", name, cause)
	}
	return &capture.Refusal{Reason: fmt.Sprintf("column %s: %v", name, cause), Remedy: "change the value."}
}

// postponement is a capture.ErrMoved that gives its own reason.
type postponement string

func (p postponement) Error() string { return string(p) }
func (p postponement) Unwrap() error { return capture.ErrMoved }

func again(format string, args ...any) error { return postponement(fmt.Sprintf(format, args...)) }

// use lends a session for reading a table, and fails with ErrMoved if DDL may have come between the snapshot and that.
func (sn *snapshot) use(ctx context.Context, by *team, table *catalog.Table, work func(context.Context, *wire.Conn) error) error {
	var conn *wire.Conn
	select {
	case conn = <-by.idle:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if conn == nil {
		return again("its snapshot was given up")
	}
	working, stop := sn.yielding(ctx, conn, schema.Of(table).Name)
	err := conn.Exec(working, "SAVEPOINT part")
	if err == nil {
		err = work(working, conn)
	}
	// On MySQL that lets go of the table's lock, and keeps the snapshot.
	stop()
	by.giveBack(conn, !conn.Broken() && conn.Exec(ctx, "ROLLBACK TO SAVEPOINT part") == nil)
	if err != nil && sn.holding.Err() != nil {
		return errYielded
	}
	switch wire.Code(err) {
	case mysql.ER_TABLE_DEF_CHANGED, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_BAD_FIELD_ERROR, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK:
		return fmt.Errorf("%w: %w", capture.ErrMoved, err)
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
		return &capture.Refusal{Reason: "the account may not read it", Remedy: sn.names.Grant(conn)}
	}
	if err != nil {
		return err
	}
	return sn.checkUnaltered(ctx, table)
}

// checkUnaltered reads the log up to now. A snapshot does not notice an instant ALTER TABLE, or another table taking the name.
func (sn *snapshot) checkUnaltered(ctx context.Context, table *catalog.Table) error {
	head, err := sn.head(ctx)
	if err != nil {
		return err
	}
	sn.watching.Lock()
	defer sn.watching.Unlock()
	if err := sn.watch.readTo(head, sn.watch.skim); err != nil {
		return fmt.Errorf("look for DDL during a copy: %w", apart(err))
	}
	if sn.watch.allAltered || slices.ContainsFunc(sn.dependencies(table), func(name string) bool { return sn.watch.altered[sn.names.Fold(name)] }) {
		return capture.ErrMoved
	}
	return nil
}
