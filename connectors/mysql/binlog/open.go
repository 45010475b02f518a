package binlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"pilaster/capture"
	"pilaster/connectors/mysql/wire"
)

const (
	heartbeat   = time.Second
	idleTimeout = 30 * heartbeat
	// firstOffset is where the first event of a file begins.
	firstOffset = 4
)

// Log is the part of a server's binary log that concerns one database.
type Log struct {
	Config *wire.Config
	// Ours reports whether a name is that of the database, or of one that it depends on.
	Ours func(database []byte) bool
	// SpoolDir takes the transactions that are too large for memory.
	SpoolDir string
}

func lost(format string, args ...any) error {
	return fmt.Errorf("%w: %s", capture.ErrLost, fmt.Sprintf(format, args...))
}

// Open returns a reader of the transactions after from, which ends with ctx. It fails with
// capture.ErrLost if the server cannot send them all.
func (l *Log) Open(ctx context.Context, from Position) (*Reader, error) {
	return l.open(ctx, from, nil)
}

// Synced returns how far the server would send its log just after a step, which is not before from. With
// sync_binlog = 1, MySQL neither sends nor shows a commit until it is on disk, while Head has it at once.
func (l *Log) Synced(ctx context.Context, from Position, step func() error) (Place, error) {
	r, err := (&Log{Config: l.Config, Ours: func([]byte) bool { return false }, SpoolDir: l.SpoolDir}).open(ctx, from, step)
	if err != nil {
		return Place{}, err
	}
	defer r.Close()
	for r.searching = true; err == nil; {
		_, err = r.Next()
	}
	if errors.Is(err, errEnded) && r.state == outside {
		err = nil
	}
	return r.at.Place, err
}

// open calls any step at the last moment, and the log then ends where it does now.
func (l *Log) open(ctx context.Context, from Position, step func() error) (*Reader, error) {
	conn, err := l.Config.Connect(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{log: l, ctx: ctx, conn: conn, from: from, prepared: map[string]*Transaction{}, unwatch: conn.Watch(ctx)}
	r.open = &Transaction{spoolDir: l.SpoolDir}
	if err = r.request(ctx, step); err == nil {
		conn.IdleTimeout = idleTimeout
		err = r.readOpening()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// request asks for the log by file if the position is this server's own, and otherwise by GTIDs.
func (r *Reader) request(ctx context.Context, step func() error) (err error) {
	conn, from := r.conn, r.from
	if r.at.Server = conn.ID; from.HasGTIDs {
		if r.history, err = parseHistory(conn.MariaDB, from.GTIDs); err != nil {
			return lost("the server is of another kind than before")
		}
	}
	// The UUID is new, since a server ends the connection of any other replica that has the same.
	err = conn.Exec(ctx, fmt.Sprintf(`SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4,
		@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d, @slave_uuid = '%s', @replica_uuid = '%[2]s'`, heartbeat, uuid.New()))
	if err != nil {
		return err
	}
	if r.files, err = listFiles(ctx, conn); err != nil {
		return err
	}
	head, err := Head(ctx, conn)
	name, own := r.files[from.File], from.Server == conn.ID
	switch {
	case err != nil:
		return err
	case own && head.Compare(Place{from.File, from.Offset, 0}) < 0:
		return lost("the source's binary log ends at %s, before the replica's position: it was reset, or lost its end in a crash", head)
	case own && name != "" && !from.Loose:
		return r.requestFile(name, step)
	case step != nil:
		return lost("binary log %06d is gone", from.File)
	case !from.HasGTIDs && own:
		return lost("the source has purged binary log %06d", from.File)
	case !from.HasGTIDs:
		return lost("another server answers, and without GTIDs there is no telling where its log matches the replica")
	case from.Done > 0:
		return lost("the source changed while the replica had part of a large transaction")
	case !Contains(head.GTIDs, from.GTIDs):
		return lost("the server lacks transactions that the replica has: it has %q", head.GTIDs)
	}
	r.at.Loose, r.firmAt = true, head.Place
	return r.requestGTIDs(ctx)
}

// serverID is drawn for each connection, from above the numbers that people choose. MariaDB goes by it, not by the UUID.
func serverID() uint32 {
	var random [4]byte
	_, _ = rand.Read(random[:]) // never fails
	return littleEndian.Uint32(random[:]) | 1<<31
}

func (r *Reader) requestFile(name string, step func() error) error {
	const neverWait = 1
	offset, flags := r.from.Offset, uint16(0)
	if offset > math.MaxUint32 { // the command has no room for it
		offset, r.skipping = firstOffset, true
	}
	if step != nil {
		if err := step(); err != nil {
			return err
		}
		flags = neverWait
	}
	request := littleEndian.AppendUint16(littleEndian.AppendUint32(nil, uint32(offset)), flags)
	return r.conn.Send(mysql.COM_BINLOG_DUMP, append(littleEndian.AppendUint32(request, serverID()), name...))
}

func (r *Reader) requestGTIDs(ctx context.Context) error {
	if r.conn.MariaDB {
		state := "SET @slave_gtid_strict_mode = 1, @slave_gtid_ignore_duplicates = 0, @slave_connect_state = " + wire.Literal(string(r.from.GTIDs))
		if err := r.conn.Exec(ctx, state); err != nil {
			return err
		}
		request := littleEndian.AppendUint16(littleEndian.AppendUint32(nil, firstOffset), 0)
		return r.conn.Send(mysql.COM_BINLOG_DUMP, littleEndian.AppendUint32(request, serverID()))
	}
	if row, err := r.conn.Row(ctx, "SELECT @@gtid_mode"); err != nil {
		return err
	} else if row[0] != "ON" {
		return lost("the server's gtid_mode is %s, so it cannot find the replica's position", row[0])
	}
	set := r.history.(*mysqlHistory).set.Encode()
	request := littleEndian.AppendUint32(littleEndian.AppendUint16(nil, 0), serverID())
	request = littleEndian.AppendUint64(littleEndian.AppendUint32(request, 0), firstOffset)
	return r.conn.Send(mysql.COM_BINLOG_DUMP_GTID, append(littleEndian.AppendUint32(request, uint32(len(set))), set...))
}

// readOpening reads up to the description of the first file, which must be the one that the position was in.
func (r *Reader) readOpening() error {
	for r.at.Born == 0 {
		if _, err := r.readEvent(); err != nil {
			return err
		}
	}
	if from := r.from; from.Server == r.at.Server && from.File == r.at.File && from.Born != 0 && from.Born != r.at.Born {
		return lost("binary log %06d is not the file that it was: the source was reset or restored", from.File)
	}
	return nil
}
