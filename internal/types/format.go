package types

import "time"

// Format holds the settings that shape the text form of values.
type Format struct {
	Zone             *time.Location
	ExtraFloatDigits int
	Now              int64 // the transaction's start as a timestamptz, for 'now' and 'today'
}

// DefaultFormat is the form in which sources are asked to print.
var DefaultFormat = &Format{Zone: time.UTC, ExtraFloatDigits: 1}
