// Package projections tests that projections give Postgres's answers, and that the designer finds useful ones.
package projections
