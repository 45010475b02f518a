package main

import (
	"context"
	"fmt"
)

// scatteredSuite drains updates that fall anywhere in a large table whose key has no order.
type scatteredSuite struct {
	Millions int `default:"50" name:"scattered-millions" help:"Millions of rows in the table."`
	Updates  int `default:"1000000" name:"scattered-updates" help:"Updates of one row each that are made while both followers are stopped."`
}

func (s *scatteredSuite) run(ctx context.Context, l *lab) error {
	rows := s.Millions * 1e6
	b, err := l.openBank(ctx, "SELECT count(*), sum(visits), count(seen) FROM people", func(b *bank) error {
		return execute(ctx, b.conn, fmt.Sprintf(`CREATE TABLE people AS SELECT md5(n::text)::uuid AS id, 'user ' || n AS name, 0 AS visits,
			NULL::timestamptz AS seen FROM (SELECT generate_series(1, %d) AS n) g`, rows), "ALTER TABLE people ADD PRIMARY KEY (id)")
	})
	if err != nil {
		return err
	}
	return b.drainBacklog(ctx, fmt.Sprintf("random updates of %d million rows with uuid keys", s.Millions), s.Updates, func() error {
		return execute(ctx, b.conn, fmt.Sprintf(`DO $$ DECLARE chosen uuid; BEGIN FOR i IN 1..%d LOOP
			chosen := md5(random(1, %d)::text);
			UPDATE people SET visits = visits + 1, seen = now() WHERE id = chosen;
			COMMIT;
		END LOOP; END $$`, s.Updates, rows))
	})
}
