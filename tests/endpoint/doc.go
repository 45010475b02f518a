// Package endpoint tests --passthrough against a twin of the primary.
package endpoint
