// Package clients drives real clients against Postgres and against a replica of it, and expects
// each to see the same. The tests install the clients from their registries into the cache
// directory, and need Python, Node and a Java development kit.
package clients
