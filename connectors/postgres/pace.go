package postgres

import "time"

// The source makes a system call for each message of a stream. One that sends a packet and wakes
// its reader costs more than the decoding did; one that only adds to a queue is cheap. So a backlog
// that must be streamed is read in gulps, between which the messages gather.
const (
	gulpPause = 20 * time.Millisecond
	// A read that brings less than this, and less than it could, has emptied the socket.
	gulpBytes = 16 << 10
)

// pauseIfDry follows a read. It belongs beneath TLS, above which most reads are short.
func pauseIfDry(read, wanted int) {
	if read < min(gulpBytes, wanted) {
		time.Sleep(gulpPause)
	}
}
