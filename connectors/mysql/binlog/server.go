package binlog

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pilaster/connectors/mysql/wire"
)

// Status returns the log's last file, its length, and the lists of binlog-do-db and binlog-ignore-db.
func Status(ctx context.Context, conn *wire.Conn) ([]string, error) {
	if conn.MariaDB || strings.HasPrefix(conn.Version, "8.0.") || strings.HasPrefix(conn.Version, "8.1.") {
		return conn.Row(ctx, "SHOW MASTER STATUS")
	}
	return conn.Row(ctx, "SHOW BINARY LOG STATUS")
}

// Logs reports whether a Status lets the rows of a database into the log.
func Logs(status []string, isDatabase func(string) bool) bool {
	if status[2] != "" {
		return slices.ContainsFunc(strings.Split(status[2], ","), isDatabase)
	}
	return !slices.ContainsFunc(strings.Split(status[3], ","), isDatabase)
}

// Head returns where the server's log ends. That covers every commit that any session can see, and may cover
// some that none can yet. Its GTIDs may lack those.
func Head(ctx context.Context, conn *wire.Conn) (Position, error) {
	row, err := Status(ctx, conn)
	if err != nil {
		return Position{}, err
	}
	head, err := At(conn, row[0], row[1])
	if err == nil && conn.MariaDB {
		row, err = conn.Row(ctx, "SELECT @@gtid_binlog_pos")
	}
	if err != nil {
		return Position{}, err
	}
	head.GTIDs = []byte(row[len(row)-1])
	head.HasGTIDs = len(head.GTIDs) > 0
	return head, nil
}

// At returns the position that the server names by a file and an offset.
func At(conn *wire.Conn, file, offset string) (p Position, err error) {
	p = Position{Server: conn.ID, Place: Place{File: fileNumber(file)}}
	if p.Offset, err = strconv.ParseUint(offset, 10, 64); err != nil || p.File == 0 {
		return Position{}, fmt.Errorf("%q and %q are no position in a binary log", file, offset)
	}
	return p, nil
}

// fileNumber returns 0 if the name is not a binlog's.
func fileNumber(name string) uint32 {
	number, _ := strconv.ParseUint(name[strings.LastIndexByte(name, '.')+1:], 10, 32)
	return uint32(number)
}

// Committed returns a MariaDB session's snapshot's position or, outside a snapshot, that of the last commit that is visible.
func Committed(ctx context.Context, conn *wire.Conn) (p Position, file string, err error) {
	status, err := conn.Pairs(ctx, "SHOW STATUS LIKE 'Binlog_snapshot_%'")
	if err != nil {
		return Position{}, "", err
	}
	file = status["Binlog_snapshot_file"]
	p, err = At(conn, file, status["Binlog_snapshot_position"])
	return p, file, err
}

// Recent returns a position of about now from which a Reader knows the GTIDs exactly, if the server has any.
func Recent(ctx context.Context, conn *wire.Conn) (Position, error) {
	if conn.MariaDB {
		p, file, err := Committed(ctx, conn)
		if err != nil {
			return p, err
		}
		err = conn.Query(ctx, fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", wire.Literal(file), p.Offset), func(row [][]byte) error {
			p.HasGTIDs, p.GTIDs = row[0] != nil, append([]byte{}, row[0]...)
			return nil
		})
		return p, err
	}
	row, err := conn.Row(ctx, "SELECT @@gtid_mode, @@global.gtid_executed")
	if err != nil {
		return Position{}, err
	} else if row[0] == "ON" {
		return Position{Server: conn.ID, Loose: true, HasGTIDs: true, GTIDs: []byte(row[1])}, nil
	}
	p, err := Head(ctx, conn)
	p.HasGTIDs, p.GTIDs = false, nil
	return p, err
}

// listFiles returns the names of the server's binlogs by their numbers.
func listFiles(ctx context.Context, conn *wire.Conn) (map[uint32]string, error) {
	rows, err := conn.Rows(ctx, "SHOW BINARY LOGS")
	files := map[uint32]string{}
	for _, row := range rows {
		files[fileNumber(row[0])] = row[0]
	}
	return files, err
}
