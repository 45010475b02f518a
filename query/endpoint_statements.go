package query

import (
	"context"
	"slices"

	"pilaster/internal/types"
	"pilaster/query/parse"
	"pilaster/query/route"
)

// A session's prepared statements are all listed here. One that the primary prepared is unread until the replica needs it.

// Declare lists a statement that the primary prepares.
func (e *Endpoint) Declare(name string, definition *Definition) error {
	if name == "" {
		e.CloseStatement("")
	}
	if err := e.claimStatementName(name); err != nil {
		return err
	}
	p := &prepared{stmt: parse.Statement{Text: definition.SQL}, made: e.statementStart, definition: definition, unread: true}
	if p.fromSQL = definition.Prepare.Node != nil; p.fromSQL {
		p.stmt = definition.Prepare
	}
	e.prepared[name] = p
	return nil
}

// DeallocateAll forgets the statements that have names.
func (e *Endpoint) DeallocateAll() { e.deallocateAll() }

// Prepared returns how many statements there are.
func (e *Endpoint) Prepared() int { return len(e.prepared) }

// Definition returns the same pointer for as long as a name stands for one statement, and nil if it stands for none.
func (e *Endpoint) Definition(name string) *Definition {
	p := e.prepared[name]
	if p == nil {
		return nil
	}
	if p.definition == nil {
		sql := p.stmt.Text
		if p.fromSQL {
			sql = route.Prepared(p.stmt)
		}
		p.definition = &Definition{SQL: e.Settings().Encoding.Label(sql), Form: route.Glance(sql), Results: resultTypes(p.columns)}
		for _, param := range p.params {
			p.definition.Params = append(p.definition.Params, uint32(param.OID))
		}
	}
	return p.definition
}

func resultTypes(columns []Column) (oids []uint32) {
	for _, column := range columns {
		oids = append(oids, uint32(column.Type.OID))
	}
	return oids
}

// Read makes a statement, if there is one of that name, ready for Bind and DescribeStatement.
func (e *Endpoint) Read(name string) error {
	if p := e.prepared[name]; p == nil || !p.unread {
		return nil
	}
	return e.request(func(ctx context.Context) error { return e.read(ctx, e.prepared[name]) })
}

func (e *Endpoint) read(ctx context.Context, p *prepared) error {
	if p == nil || !p.unread {
		return nil
	}
	if p.definition.Form == route.Write && !e.Failed() {
		return Move
	}
	stmt, declared, err := e.understand(ctx, p.definition)
	if err != nil {
		return err
	}
	read, err := e.newPrepared(ctx, stmt, declared)
	if err != nil {
		return err
	}
	if told := p.definition.Results; told != nil && stmt.Node.GetFetchStmt() == nil && !slices.Equal(told, resultTypes(read.columns)) {
		return ErrStalePlan
	}
	p.stmt, p.declared, p.params, p.columns, p.unread = stmt, declared, read.params, read.columns, false
	return nil
}

func (e *Endpoint) understand(ctx context.Context, d *Definition) (stmt parse.Statement, declared []types.OID, err error) {
	if prepare := d.Prepare.Node.GetPrepareStmt(); prepare != nil {
		stmt = within(d.Prepare, prepare.Query)
		if err = e.route(ctx, stmt, analysis{}); err == nil { // before types that the replica may lack
			declared, err = e.declaredTypes(ctx, d.Prepare)
		}
		return stmt, declared, err
	}
	statements, err := e.parse(d.SQL)
	if err != nil && route.MayWrite(d.SQL) {
		return stmt, nil, Move
	}
	if len(statements) > 0 {
		stmt = statements[0]
	}
	for _, oid := range d.Params {
		declared = append(declared, types.OID(oid))
	}
	return stmt, declared, err
}
