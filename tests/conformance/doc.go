// Package conformance holds the promises that every kind of source keeps, as one suite. Each kind
// has a file that says how to write to it, and runs the suite.
package conformance
