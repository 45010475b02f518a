// Package kafka tests the binary against a real broker: with Debezium's own events, and with written ones
// for the orders and losses that no connector produces on demand.
package kafka
