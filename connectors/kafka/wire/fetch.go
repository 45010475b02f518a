package wire

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"golang.org/x/sync/errgroup"
)

const (
	fetchVersion  = 5
	maxFetchBytes = 16 << 20
	// sharedWait is how long a broker may wait for records while others are asked too, since all are waited for.
	sharedWait = 10 * time.Millisecond
)

// Log reads one partition's committed records in order.
type Log struct {
	Topic  string
	Index  int32
	Leader string
	Limit  int32 // about how many bytes to fetch at once

	// Records have been fetched, and the caller takes them from the front. Once it has taken all, the next fetch overwrites them.
	Records []Record
	// Next is the offset to fetch from.
	Next int64

	// Of the last fetch:
	First, End int64 // the log's edges
	Gap        bool  // offsets were missing, as after compaction
	Err        error // an Error, or what is wrong with the batch at Next

	buffer  []byte
	records []Record
}

// Drained reports whether the last fetch came to the end of the log.
func (l *Log) Drained() bool { return l.Err == nil && l.Next >= l.End }

// Fetch adds to the logs' records. It waits for some, but no longer than wait. Logs of one topic must be adjacent.
func (c *Client) Fetch(ctx context.Context, logs []*Log, wait time.Duration) error {
	byLeader := map[string][]*Log{}
	for _, l := range logs {
		if l.Gap, l.Err = false, kafka.LeaderNotAvailable; l.Leader != "" {
			byLeader[l.Leader] = append(byLeader[l.Leader], l)
		}
	}
	if len(byLeader) > 1 {
		wait = min(wait, sharedWait)
	}
	var group errgroup.Group
	for leader, logs := range byLeader {
		group.Go(func() error {
			return c.with(ctx, leader, func(conn *conn) error {
				response, err := conn.exchange(fetchRequest(logs, wait), maxResponse)
				if err != nil {
					return err
				}
				readFetch(response, logs)
				return response.err()
			})
		})
	}
	return group.Wait()
}

func fetchRequest(logs []*Log, wait time.Duration) request {
	const consumer, minBytes, readCommitted = -1, 1, 1
	var topics [][]*Log
	for i, l := range logs {
		if i == 0 || l.Topic != logs[i-1].Topic {
			topics = append(topics, nil)
		}
		topics[len(topics)-1] = append(topics[len(topics)-1], l)
	}
	r := newRequest(protocol.Fetch, fetchVersion).int32(consumer).int32(int32(wait.Milliseconds())).int32(minBytes).int32(maxFetchBytes)
	r = append(r, readCommitted).int32(int32(len(topics)))
	for _, topic := range topics {
		r = r.string(topic[0].Topic).int32(int32(len(topic)))
		for _, l := range topic {
			r = r.int32(l.Index).int64(l.Next).int64(-1).int32(l.Limit)
		}
	}
	return r
}

func readFetch(r *reader, logs []*Log) {
	type place struct {
		topic string
		index int32
	}
	asked := make(map[place]*Log, len(logs))
	for _, l := range logs {
		asked[place{l.Topic, l.Index}] = l
	}
	r.int32() // throttle time
	for range r.count(int(r.int32())) {
		topic := r.string()
		for range r.count(int(r.int32())) {
			l, code := asked[place{topic, r.int32()}], r.int16()
			_, stable, first := r.int64(), r.int64(), r.int64()
			aborted := make([]abortion, r.count(int(r.int32())))
			for i := range aborted {
				aborted[i] = abortion{producer: r.int64(), first: r.int64()}
			}
			slices.SortFunc(aborted, func(a, b abortion) int { return cmp.Compare(a.first, b.first) })
			switch batches := r.bytes(int(r.int32())); {
			case l == nil || r.failed:
				r.fail()
				return
			case code != 0:
				l.Err = Error(code)
			default:
				l.First, l.End = first, stable
				l.Err = l.add(batches, aborted)
			}
		}
	}
}
