// Package sqlerr is the error that reaches a SQL client: a SQLSTATE and its texts.
package sqlerr

import (
	"errors"
	"fmt"
)

// Error mirrors the fields of Postgres's ErrorResponse.
type Error struct {
	Code     Code
	Message  string
	Detail   string
	Hint     string
	Position int // 1-based character position in the statement, or 0
	// Routine is set only where drivers tell an error by the routine of Postgres that raises it.
	Routine string
}

func (e *Error) Error() string { return e.Message }

// New formats an error with the given SQLSTATE.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported reports a feature that Postgres has and Pilaster lacks.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "Pilaster does not support %s", fmt.Sprintf(format, args...))
}

// WithHint returns a copy of e that says how to mend the problem.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// WithDetail returns a copy of e with a secondary message.
func (e *Error) WithDetail(format string, args ...any) *Error {
	detailed := *e
	detailed.Detail = fmt.Sprintf(format, args...)
	return &detailed
}

// From returns the Error in err's chain, or wraps err as an internal error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New(InternalError, "%v", err)
}
