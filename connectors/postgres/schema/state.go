package schema

import (
	"encoding/json"
	"slices"

	"pilaster/connectors/postgres/decode"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

const stateVersion = 1

// state is the fingerprint that is stored with a table, as its SourceState.
type state struct {
	Version     int
	File        uint32
	Toast       uint32
	Attributes  catalog.ColumnID
	Membership  uint32
	Publication string
	Columns     []columnState // parallel to the table's Columns
	Unique      []uint32      // the indexes behind the table's Unique
	KeyIndex    uint32
	// Base is set while the table is Ahead with other columns than the stream may yet send.
	Base *base `json:",omitempty"`
}

// base is a table's columns when it was last level with the stream.
type base struct {
	Attributes catalog.ColumnID
	Columns    map[catalog.ColumnID]columnState
	KeyIndex   uint32
}

func (s state) base(table *catalog.Table) *base {
	b := &base{s.Attributes, map[catalog.ColumnID]columnState{}, s.KeyIndex}
	for i, c := range s.Columns {
		b.Columns[table.Columns[i].ID] = columnState{Type: c.Type, Writer: c.Writer}
	}
	return b
}

type columnState struct {
	Type     types.OID // as declared, which may be a domain
	Mod      int32
	Writer   uint32
	Default  uint32   `json:",omitempty"`
	Spelling []string `json:",omitempty"`
	Unsure   unsure   `json:",omitzero"`
}

// unsure is what was first seen of a column's type while the table was Ahead, and may have been otherwise before.
type unsure struct {
	Labels []string `json:",omitempty"`
	Fields bool     `json:",omitempty"`
}

// texts returns what a value that is sent meanwhile must not hold. It takes two changes to give one
// label another's text, and the stream refuses a text that is no label's.
func (u unsure) texts() []string {
	switch {
	case u.Fields:
		return []string{""}
	case len(u.Labels) > 1:
		return u.Labels
	}
	return nil
}

func (s state) encode() []byte {
	encoded, _ := json.Marshal(s) // numbers and strings cannot fail
	return encoded
}

func stateOf(table *catalog.Table) (s state, ok bool) {
	err := json.Unmarshal(table.SourceState, &s)
	return s, err == nil && s.Version == stateVersion && len(s.Columns) == len(table.Columns) && len(s.Unique) == len(table.Unique)
}

// Target returns a table as the decoder needs it, unless another version of Pilaster copied it.
func Target(table *catalog.Table) (target decode.Target, ok bool) {
	s, ok := stateOf(table)
	target.Table = table
	for i, c := range s.Columns {
		target.Declared = append(target.Declared, types.Type{OID: c.Type, Mod: c.Mod})
		target.Spelled = target.Spelled || len(c.Spelling) > 0
		if texts := c.Unsure.texts(); texts != nil && table.Ahead != nil {
			target.Unsure = append(target.Unsure, decode.Unsure{Column: i, Texts: texts})
		}
	}
	if !ok || s.Base == nil || table.Ahead == nil {
		return target, ok
	}
	target.Rekeyed = len(table.Key) > 0 && s.Base.KeyIndex != s.KeyIndex
	for id := catalog.ColumnID(1); id <= s.Attributes; id++ {
		c := decode.Candidate{Ordinal: ordinalOf(table, id), Added: id > s.Base.Attributes}
		was, based := s.Base.Columns[id]
		if based {
			c.Types = append(c.Types, was.Type)
		}
		if c.Ordinal >= 0 {
			is := s.Columns[c.Ordinal]
			if c.Types = append(c.Types, is.Type); based && was.Writer == is.Writer {
				c.Name = table.Columns[c.Ordinal].Name
			}
		}
		if based || c.Added {
			target.Candidates = append(target.Candidates, c)
		}
	}
	return target, true
}

// ordinalOf returns -1 for a column that the table does not have. Columns ascend by ID.
func ordinalOf(table *catalog.Table, id catalog.ColumnID) int {
	i, found := slices.BinarySearchFunc(table.Columns, id, func(c catalog.Column, id catalog.ColumnID) int { return int(c.ID) - int(id) })
	if !found {
		return -1
	}
	return i
}
