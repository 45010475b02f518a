package ddl

import "slices"

// Name is a table's.
type Name struct{ Database, Table string }

// Action is what a statement does to a table.
type Action uint8

// The actions.
const (
	Create Action = iota // also of a view or a sequence, and the end of one: it changes no rows, only what is listed
	Drop
	Truncate
	Rename  // to Step.To
	Alter   // by Step.Clauses
	Disturb // changes it in ways that are not known
	// Write changes rows that the log does not have, and by triggers and cascades perhaps those of any table of the database.
	Write
	DropDatabase
)

// Step is one of a statement's effects. They happen in order, and become visible together.
type Step struct {
	Action Action
	Name
	To      Name
	Clauses []Clause
}

type parser struct {
	tokens
	database string
	mode     uint64
	steps    []Step
}

// Parse returns what a statement does to tables, given its session's default database and sql_mode.
func Parse(sql, database string, mode uint64) []Step {
	p := &parser{tokens: split(sql, mode), database: database, mode: mode}
	if p.take("SET STATEMENT") {
		p.seek("FOR")
	}
	switch {
	case p.take("CREATE OR REPLACE TABLE"):
		name := p.name()
		p.steps = []Step{{Action: Drop, Name: name}, {Action: Create, Name: name}}
	case p.take("CREATE TABLE", "CREATE SEQUENCE"), p.takeCreateView():
		p.take("IF NOT EXISTS")
		p.add(Create)
	case p.take("DROP TABLE", "DROP TABLES"):
		p.addEach(Drop)
	case p.take("DROP VIEW", "DROP SEQUENCE"):
		p.addEach(Create)
	case p.take("TRUNCATE TABLE", "TRUNCATE"):
		p.add(Truncate)
	case p.take("RENAME TABLE", "RENAME TABLES"):
		p.renames()
	case p.take("ALTER TABLE", "ALTER ONLINE TABLE"):
		p.alter()
	case p.take("ALTER IGNORE TABLE", "ALTER ONLINE IGNORE TABLE", "ALTER IGNORE ONLINE TABLE"): // deletes the rows that do not fit
		p.alter()
		p.steps[0].Action = Disturb
	case p.take("DROP INDEX"):
		p.take("IF EXISTS")
		index := p.next().text
		p.seek("ON")
		p.add(Alter).Clauses = []Clause{{Kind: DropConstraint, Name: index}}
	case p.take("CREATE OR REPLACE UNIQUE INDEX"):
		p.seek("ON")
		p.add(Disturb)
	case p.take("DROP DATABASE", "DROP SCHEMA", "CREATE OR REPLACE DATABASE", "CREATE OR REPLACE SCHEMA"):
		p.take("IF EXISTS")
		p.steps = []Step{{Action: DropDatabase, Name: Name{Database: p.next().text}}}
	case p.take("INSERT", "REPLACE"):
		for p.take("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO") {
		}
		p.add(Write)
	case p.take("LOAD"):
		p.seek("INTO TABLE")
		p.add(Write)
	case p.take("UPDATE", "DELETE", "WITH", "SELECT", "DO", "CALL"):
		p.writes()
	}
	return p.steps
}

func (p *parser) name() Name {
	name := Name{p.database, p.next().text}
	if p.take(".") {
		name = Name{name.Table, p.next().text}
	}
	return name
}

func (p *parser) add(action Action) *Step {
	p.steps = append(p.steps, Step{Action: action, Name: p.name()})
	return &p.steps[len(p.steps)-1]
}

func (p *parser) addEach(action Action) {
	p.take("IF EXISTS")
	for p.add(action); p.take(","); {
		p.add(action)
	}
}

// takeCreateView goes by the server's own spelling of the statement, which has every clause.
func (p *parser) takeCreateView() bool {
	return p.at("CREATE ALGORITHM", "CREATE OR REPLACE ALGORITHM") && p.seek("DEFINER VIEW", "INVOKER VIEW")
}

func (p *parser) renames() {
	for p.take("IF EXISTS"); len(p.tokens) > 0; p.take(",") {
		step := p.add(Rename)
		p.seek("TO")
		step.To = p.name()
	}
}

// writes counts the default database, and every name that could be another's.
func (p *parser) writes() {
	databases := []string{p.database}
	for len(p.tokens) > 0 {
		if t := p.next(); t.isName() && p.take(".") && !slices.Contains(databases, t.text) {
			databases = append(databases, t.text)
		}
	}
	for _, database := range databases {
		p.steps = append(p.steps, Step{Action: Write, Name: Name{Database: database}})
	}
}
