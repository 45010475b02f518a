package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"pilaster/capture"
	"pilaster/connectors/postgres/schema"
	"pilaster/internal/catalog"
)

// publication returns the name of the publication that the replica reads.
func (a Attachment) publication() string { return cmp.Or(a.Publication, a.Name) }

// publicationOption returns the value of pgoutput's publication_names, which is a list in a string.
func (s *Source) publicationOption() string {
	return literal(pgx.Identifier{s.reading.Publication}.Sanitize())
}

// useBorrowed stands in for publish. It drops the publication that an earlier run may have made,
// since nothing would take a table that loses its key out of that.
func (s *Source) useBorrowed(ctx context.Context, current *schema.Schema) error {
	if current.Publication == nil {
		return fmt.Errorf("publication %q does not exist, and pilaster check prints the SQL that makes it", s.reading.Publication)
	}
	if s.name == s.reading.Publication {
		return nil
	}
	_, err := s.control.Exec(ctx, "DROP PUBLICATION IF EXISTS "+s.name)
	return err
}

// checkBorrowed says what a borrowed publication lacks as a whole, and what it leaves out of tables.
func (s *Source) checkBorrowed(report *capture.Report, current *schema.Schema) {
	name := s.reading.Publication
	switch p := current.Publication; {
	case !s.reading.Borrowed:
		return
	case p == nil:
		sql := "CREATE PUBLICATION " + pgx.Identifier{name}.Sanitize()
		if tables := current.Publishable(); len(tables) > 0 {
			sql += " FOR TABLE ONLY " + strings.Join(tables, ", ONLY ")
		}
		if s.reading.SendsGenerated {
			sql += " WITH (publish_generated_columns = stored)"
		}
		report.Block(sql+";", "publication %q does not exist", name)
	case !p.AllChanges:
		report.Block(current.AlterPublication("SET (%s)", schema.PublishEverything), "publication %q does not send every kind of change", name)
	}
	for _, table := range current.Catalog().Tables() {
		if narrowing := current.Relation(table.ID).Narrowing(); narrowing != "" && table.State != catalog.Excluded {
			report.Advise("", "publication %q gives table %s %s", name, table.QualifiedName(), narrowing)
		}
	}
}

// rowFilter returns the condition that the stream's rows of a table meet. Printing it locks the
// table, so conn should hold that lock already.
func (sn *snapshot) rowFilter(ctx context.Context, conn *pgxpool.Conn, table *catalog.Table) (filter string, err error) {
	r := sn.schema.Relation(table.ID)
	if !r.FiltersRows {
		return "true", nil
	}
	err = conn.QueryRow(ctx, "SELECT pg_get_expr(prqual, prrelid) FROM pg_publication_rel WHERE oid = $1", r.Membership).Scan(&filter)
	return filter, err
}
