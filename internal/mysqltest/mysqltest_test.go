package mysqltest

import (
	"testing"

	"pilaster/internal/localmysql"
)

func TestServersKeepCommitsThroughACrash(t *testing.T) {
	for _, flavor := range []localmysql.Flavor{MySQL, MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			server := Start(t, flavor)
			url := server.NewDatabase(t)
			Exec(t, Connect(t, url), "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7)")
			server.Restart(t)
			if got := Value(t, Connect(t, url), "SELECT id FROM t"); got != "7" {
				t.Errorf("got %s", got)
			}
			if _, err := Dial("mysql://root@" + server.Address()); err == nil {
				t.Error("root got in without a password")
			}
		})
	}
}
