package mysql

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pilaster/connectors/mysql/wire"
)

// team is sessions whose snapshots serve alike.
type team struct {
	all   []*wire.Conn
	idle  chan *wire.Conn // closed when the last is lost
	alive atomic.Int32
}

// newTeam connects so many sessions, which end with the snapshot.
func (sn *snapshot) newTeam(ctx context.Context, size int) (*team, error) {
	t := &team{all: make([]*wire.Conn, size), idle: make(chan *wire.Conn, size)}
	var connecting errgroup.Group
	for i := range t.all {
		connecting.Go(func() (err error) {
			t.all[i], err = sn.address.Connect(ctx)
			return err
		})
	}
	err := connecting.Wait()
	for _, conn := range t.all {
		if conn == nil {
			continue
		}
		t.idle <- conn
		if sn.sessions = append(sn.sessions, conn); conn.ID != sn.sessions[0].ID {
			err = errSeveralServers
		}
	}
	t.alive.Store(int32(size))
	return t, err
}

var errSeveralServers = errors.New("connections to the source reach different servers")

// giveBack ends a loan. A session that has lost its snapshot leaves the team.
func (t *team) giveBack(conn *wire.Conn, intact bool) {
	if intact {
		t.idle <- conn
	} else if conn.Close(); t.alive.Add(-1) == 0 {
		close(t.idle)
	}
}
