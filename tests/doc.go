// Package tests holds the end-to-end tests: the real binary against real servers.
//
// The crash test kills the replica a few times by default. The soak is
//
//	go test ./tests -run TestSumsAgreeAcrossKills -kills 50 -v
//
// and the sample databases, which are not part of this repository, are replicated by
//
//	PILASTER_SAMPLES=DIR go test ./tests -tags samples -run TestSample
//
// where DIR holds chinook/postgres.sql, sakila/schema.sql and sakila/data.sql.
package tests
