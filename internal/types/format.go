package types

import (
	"strings"
	"time"
)

// Format holds the settings that shape the text form of values.
type Format struct {
	Zone             *time.Location
	ExtraFloatDigits int
	Styles
	Now      int64  // the transaction's start as a timestamptz, for 'now' and 'today'
	Monetary string // lc_monetary
	// Names is nil outside a session.
	Names ObjectNames
}

// ObjectNames turns the values of regclass and its kin, which are held as an oid is, into
// names and back.
type ObjectNames interface {
	NameOf(t Type, oid string) (name string, ok bool)
	OIDOf(t Type, name string) (oid string, err error)
}

// DefaultFormat is the form in which sources are asked to print.
var DefaultFormat = &Format{Zone: time.UTC, ExtraFloatDigits: 1}

// IsObjectName reports whether t is regclass or one of its kin.
func (t Type) IsObjectName() bool {
	return t.Opaque != nil && !t.IsArray() && strings.HasPrefix(t.TypeName(), "reg")
}
