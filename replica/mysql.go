package replica

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"pilaster/connectors/mysql"
	"pilaster/connectors/mysql/wire"
)

var mysqlKind = &kind{
	name: "mysql", schemes: []string{"mysql", "mariadb"}, form: "mysql://user:password@host:3306/database",
	attach: attachMySQL, detach: detachMySQL, detached: "Removed %s. It kept nothing on the source.",
}

// mysqlRecord is a source in the roster. It is known by its database's name, since a failover changes
// both the address and the server. Its position says whether the log there is still the same.
type mysqlRecord struct {
	Name     string   `json:"name"`
	Address  string   `json:"address"`
	Database string   `json:"database"`
	Tables   []string `json:"tables,omitempty"`
	Caseless bool     `json:"caseless,omitempty"`
}

func findMySQL(r request) (address *mysql.Address, record mysqlRecord, err error) {
	if address, err = mysql.ParseURL(r.url); err != nil {
		return nil, record, err
	}
	known, err := records[mysqlRecord](r)
	if i := slices.IndexFunc(known, func(k mysqlRecord) bool { return k.Database == address.Database }); i >= 0 {
		record = known[i]
	}
	return address, record, err
}

func attachMySQL(ctx context.Context, r request) (*attachment, error) {
	address, record, err := findMySQL(r)
	if err != nil {
		return nil, err
	}
	caseless, err := address.Probe(ctx)
	// Other patterns would go unchecked, and a mistyped one discard the tables that it leaves out.
	away := r.patient && wire.IsAway(err) && record.Address == address.Address && slices.Equal(record.Tables, r.Tables)
	if err != nil && !away {
		return nil, err
	} else if !away {
		record.Caseless = caseless
	}
	if record.Name == "" {
		record.Name = "pilaster_" + strings.ToLower(rand.Text()[:12])
	}
	record.Address, record.Database, record.Tables = address.Address, address.Database, r.Tables
	source, err := address.Open(record.Caseless, mysql.Options{Tables: r.Tables, Sessions: r.copyWorkers(), SpoolDir: r.spoolDir(record.Name)})
	return &attachment{record: record, away: away, source: source}, err
}

func detachMySQL(_ context.Context, r request, name string) (string, error) {
	address, record, err := findMySQL(r)
	if err == nil && (record.Name == "" || name != "" && name != record.Name) {
		err = fmt.Errorf("data directory %s has no such replica of %s, and the source keeps nothing for one", r.Dir, address)
	}
	return record.Name, err
}
