// Package history tests pilaster.as_of, clones, undrop and the expiry of history, through the real binary.
package history
