package main

import (
	"fmt"
	"log/slog"
	"strings"
)

// logLevel is the value of --log-level.
type logLevel slog.Level

// UnmarshalText reads a level in any case, and Postgres's name for warn.
func (l *logLevel) UnmarshalText(text []byte) error {
	name := strings.Replace(strings.ToLower(string(text)), "warning", "warn", 1)
	if (*slog.Level)(l).UnmarshalText([]byte(name)) != nil {
		return fmt.Errorf("%q is not a level: %s", text, suggest(name, []string{"debug", "info", "warn", "error"}))
	}
	return nil
}

// logFormat is the value of --log-format.
type logFormat string

// UnmarshalText reads a format in any case.
func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(strings.ToLower(string(text))); *f != "text" && *f != "json" {
		return fmt.Errorf("%q is not a format: %s", text, suggest(string(text), []string{"text", "json"}))
	}
	return nil
}
