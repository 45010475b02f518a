package ddl

// ClauseKind is what a clause of ALTER TABLE does. Those that change nothing for a replica have none.
type ClauseKind uint8

// The kinds of clause.
const (
	AddColumn ClauseKind = iota
	DropColumn
	ChangeColumn // also MODIFY
	RenameColumn
	AlterColumn    // its default or its visibility
	DropConstraint // or index
	DropForeignKey
	AddCascade
	RenameIndex
	// Rewrite changes the table's rows or their identity, and leaves its columns in their places.
	Rewrite
)

// Clause is a part of ALTER TABLE.
type Clause struct {
	Kind          ClauseKind
	Name, NewName string
	Definition    *Definition // of an added or changed column, if it is wholly understood
	// First and After place the column.
	First bool
	After string
	// Optional says that the clause is void if the column is missing or, when it is added, present.
	Optional bool
}

func (p *parser) alter() {
	p.take("IF EXISTS")
	table := p.add(Alter).Name
	if !p.take("NOWAIT") && p.take("WAIT") {
		p.next()
	}
	renamed := table
	for _, item := range p.list() {
		p.tokens = item
		switch {
		case p.at("RENAME COLUMN", "RENAME INDEX", "RENAME KEY"):
			p.clause()
		case p.take("RENAME TO", "RENAME AS", "RENAME =", "RENAME"):
			renamed = p.name()
		case p.take("EXCHANGE PARTITION", "CONVERT PARTITION", "CONVERT TABLE"):
			p.seek("TABLE")
			p.add(Disturb)
			p.note(Clause{Kind: Rewrite})
		case p.at("DROP PARTITION", "TRUNCATE PARTITION", "DISCARD", "IMPORT"): // the items that follow are partitions
			p.note(Clause{Kind: Rewrite})
			return
		case p.at("ADD PARTITION", "REORGANIZE PARTITION", "REBUILD PARTITION", "OPTIMIZE PARTITION", "ANALYZE PARTITION", "COALESCE PARTITION"):
			return
		default:
			p.clause()
		}
	}
	if renamed != table {
		p.steps = append(p.steps, Step{Action: Rename, Name: table, To: renamed})
	}
}

func (p *parser) note(c Clause) { p.steps[0].Clauses = append(p.steps[0].Clauses, c) }

func (p *parser) clause() {
	switch {
	case p.at("ADD CONSTRAINT", "ADD FOREIGN KEY", "ADD PRIMARY KEY"):
		if p.seek("CASCADE", "SET NULL") {
			p.note(Clause{Kind: AddCascade})
		} else if p.seek("PRIMARY KEY") {
			p.note(Clause{Kind: Rewrite})
		}
	case p.at("ADD INDEX", "ADD KEY", "ADD UNIQUE", "ADD FULLTEXT", "ADD SPATIAL", "ADD CHECK", "DROP CHECK", "ORDER BY", "PARTITION BY"):
	case p.take("ALTER COLUMN", "ALTER"):
		p.take("IF EXISTS")
		p.note(Clause{Kind: AlterColumn, Name: p.next().text})
	case p.at("DROP PRIMARY KEY", "CONVERT TO"):
		p.note(Clause{Kind: Rewrite})
	case p.at("ADD SYSTEM VERSIONING", "DROP SYSTEM VERSIONING", "ADD PERIOD", "DROP PERIOD"):
		p.steps[0].Action = Disturb
	case p.take("ADD COLUMN", "ADD"):
		p.addColumns()
	case p.take("DROP INDEX", "DROP KEY", "DROP CONSTRAINT"):
		p.take("IF EXISTS")
		p.note(Clause{Kind: DropConstraint, Name: p.next().text})
	case p.take("DROP FOREIGN KEY"):
		p.take("IF EXISTS")
		p.note(Clause{Kind: DropForeignKey, Name: p.next().text})
	case p.take("DROP COLUMN", "DROP"):
		p.note(Clause{Kind: DropColumn, Optional: p.take("IF EXISTS"), Name: p.next().text})
	case p.take("MODIFY COLUMN", "MODIFY"):
		p.column(Clause{Kind: ChangeColumn, Optional: p.take("IF EXISTS"), Name: p.peek().text})
	case p.take("CHANGE COLUMN", "CHANGE"):
		p.column(Clause{Kind: ChangeColumn, Optional: p.take("IF EXISTS"), Name: p.next().text})
	case p.take("RENAME COLUMN"):
		c := Clause{Kind: RenameColumn, Optional: p.take("IF EXISTS"), Name: p.next().text}
		p.take("TO")
		c.NewName = p.next().text
		p.note(c)
	case p.take("RENAME INDEX", "RENAME KEY"):
		c := Clause{Kind: RenameIndex, Name: p.next().text}
		p.take("TO")
		c.NewName = p.next().text
		p.note(c)
	default:
		p.options()
	}
}

func (p *parser) addColumns() {
	added, items := Clause{Kind: AddColumn, Optional: p.take("IF NOT EXISTS")}, []tokens{p.tokens}
	if p.take("(") {
		items = p.list()
	}
	for _, p.tokens = range items {
		if len(items) > 1 && p.at("INDEX", "KEY", "UNIQUE", "PRIMARY", "CONSTRAINT", "FOREIGN", "FULLTEXT", "SPATIAL", "CHECK") {
			p.steps[0].Action = Disturb
		}
		p.column(added)
	}
}

// column reads a name, a definition and a place.
func (p *parser) column(c Clause) {
	c.NewName = p.next().text
	if n := len(p.tokens); n > 2 && p.tokens[n-2].is("AFTER") {
		c.After, p.tokens = p.tokens[n-1].text, p.tokens[:n-2]
	} else if n > 1 && p.tokens[n-1].is("FIRST") {
		c.First, p.tokens = true, p.tokens[:n-1]
	}
	if new(p.tokens).seek("REFERENCES") { // MariaDB makes a foreign key of that
		p.note(Clause{Kind: AddCascade})
	}
	c.Definition = p.definition()
	p.note(c)
}

func (p *parser) options() {
	for len(p.tokens) > 0 {
		switch {
		case p.take("FORCE", "ENABLE KEYS", "DISABLE KEYS", "WITH VALIDATION", "WITHOUT VALIDATION", "REMOVE PARTITIONING", "ENGINE = InnoDB", "ENGINE InnoDB"):
		case p.take("ALGORITHM", "LOCK", "COMMENT", "AUTO_INCREMENT", "ROW_FORMAT", "KEY_BLOCK_SIZE", "COMPRESSION", "ENCRYPTION",
			"STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "AVG_ROW_LENGTH", "MAX_ROWS", "MIN_ROWS", "TABLESPACE"):
			p.take("=")
			p.next()
		case p.at("DEFAULT", "CHARACTER SET", "CHARSET", "COLLATE", "ENGINE"):
			p.note(Clause{Kind: Rewrite})
			return
		default:
			p.steps[0].Action = Disturb
			return
		}
	}
}
