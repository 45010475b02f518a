// Package scaleout tests a writer and its readers on object storage, through the real binary.
package scaleout
