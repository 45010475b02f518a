package ddl

import "pilaster/capture"

// Key is a primary key or a unique index.
type Key struct {
	Name    string
	Columns []string
}

// Primary is the name of every primary key.
const Primary = "PRIMARY"

// ForeignKey is one that has an action.
type ForeignKey struct {
	Key
	Parent             Name
	Referenced         []string
	OnDelete, OnUpdate capture.Action
}

// ParseKeys reads what SHOW CREATE TABLE prints. That needs only SELECT, which on MariaDB the views of information_schema
// are not content with. It leaves out indexes of expressions.
func ParseKeys(create, database string) (unique []Key, foreign []ForeignKey) {
	p := &parser{tokens: split(create, 0), database: database}
	p.seek("(")
	for _, p.tokens = range p.list() {
		switch {
		case p.take("PRIMARY KEY"):
			unique = append(unique, Key{Primary, p.columnNames()})
		case p.take("UNIQUE KEY"):
			if key := (Key{p.next().text, p.columnNames()}); key.Columns != nil {
				unique = append(unique, key)
			}
		case p.take("CONSTRAINT"):
			if name := p.next().text; p.take("FOREIGN KEY") {
				if key := p.foreignKey(name); key.OnDelete != capture.NoAction || key.OnUpdate != capture.NoAction {
					foreign = append(foreign, key)
				}
			}
		}
	}
	return unique, foreign
}

func (p *parser) columnNames() (names []string) {
	p.seek("(")
	for _, item := range p.list() {
		if !item.peek().isName() {
			return nil
		}
		names = append(names, item.peek().text)
	}
	return names
}

func (p *parser) foreignKey(name string) ForeignKey {
	key := ForeignKey{Key: Key{name, p.columnNames()}}
	p.take("REFERENCES")
	key.Parent = p.name()
	key.Referenced = p.columnNames()
	action := func(event string) capture.Action {
		if new(p.tokens).seek(event + " CASCADE") {
			return capture.Cascade
		} else if new(p.tokens).seek(event + " SET NULL") {
			return capture.SetNull
		}
		return capture.NoAction
	}
	key.OnDelete, key.OnUpdate = action("ON DELETE"), action("ON UPDATE")
	return key
}
