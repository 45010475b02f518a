package wire

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/segmentio/kafka-go/compress"
	"github.com/zeebo/xxh3"
)

// Record is a record of a log. A nil Key or Value is null.
type Record struct {
	Offset     int64
	Time       int64 // in Unix milliseconds
	Key, Value []byte
	// Trail is what lies before it.
	Trail Trail
	// Again says that its batch has the bytes of the one before, as when a producer has retried.
	Again bool

	headers []byte
}

// Trail describes the log before an offset. A reader stores the two together. The zero Trail says nothing.
type Trail struct {
	Epoch int32  // 1 + the leader epoch of the offset before
	Batch uint32 // a hash of the last batch that ends before it
}

// Header returns the value of a header, or nil.
func (r *Record) Header(name string) []byte {
	headers := newReader(r.headers)
	for range headers.count(int(headers.Varint())) {
		if key, value := headers.bytes(int(headers.Varint())), headers.bytes(int(headers.Varint())); string(key) == name {
			return value
		}
	}
	return nil
}

// abortion is a Kafka transaction that was rolled back.
type abortion struct{ producer, first int64 }

// A batch's attributes.
const (
	codecMask     = 0b111
	brokerTime    = 1 << 3
	transactional = 1 << 4
	control       = 1 << 5
)

// maxInflated bounds what one batch may decompress to, and what one fetch adds to a log before that.
const maxInflated, enoughInflated = 256 << 20, 8 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type batch struct {
	first, last       int64
	trail             Trail // that it leaves
	attributes        int16
	baseTime, maxTime int64
	producer          int64
	count             int
	records           []byte
}

// add takes the records of whole batches, from Next on, less those of aborted transactions and the markers.
func (l *Log) add(batches []byte, aborted []abortion) error {
	if len(l.Records) > 0 {
		l.buffer, l.records = nil, slices.Clone(l.Records)
	} else if l.buffer, l.records = l.buffer[:0], l.records[:0]; len(batches) == 0 && cap(l.buffer) > 64<<10 {
		l.buffer, l.records = nil, nil
	}
	defer func() { l.Records = l.records }()
	l.buffer = slices.Grow(l.buffer, len(batches))
	var aborting []int64 // producers
	for r, size := newReader(batches), 0; size < enoughInflated; {
		first, body := r.int64(), r.bytes(int(r.int32()))
		if r.failed() { // the last batch is cut where the limit falls
			break
		}
		b, err := readBatch(first, body)
		if err != nil {
			return err
		}
		for ; len(aborted) > 0 && aborted[0].first <= b.last; aborted = aborted[1:] {
			aborting = append(aborting, aborted[0].producer)
		}
		l.Gap = l.Gap || b.first > l.Next
		switch i := slices.Index(aborting, b.producer); {
		case b.attributes&control != 0:
			if i >= 0 && b.aborts() {
				aborting = slices.Delete(aborting, i, i+1)
			}
		case i < 0 || b.attributes&transactional == 0:
			if err := l.addRecords(&b); err != nil {
				return err
			}
		}
		if size += len(b.records); b.last >= l.Next {
			l.Next, l.Trail = b.last+1, b.trail
		}
	}
	return nil
}

func readBatch(first int64, body []byte) (b batch, err error) {
	r := newReader(body)
	epoch := r.int32()
	if magic := r.fixed(1); magic != 2 {
		return b, fmt.Errorf("its batch has format %d, and only format 2 (Kafka 0.11 and later) is read", magic)
	}
	if sum := uint32(r.int32()); sum != crc32.Checksum(r.Rest(), castagnoli) {
		return b, errors.New("its batch fails its checksum")
	}
	b = batch{first: first, attributes: r.int16(), last: first + int64(r.int32()), baseTime: r.int64(), maxTime: r.int64(), producer: r.int64()}
	r.bytes(6) // the producer's epoch and sequence
	b.count, b.records = int(r.int32()), r.Rest()
	b.trail = Trail{Epoch: epoch + 1, Batch: uint32(xxh3.Hash(b.records))}
	return b, r.err()
}

// aborts reports whether a control batch holds an abort marker.
func (b *batch) aborts() bool {
	r := newReader(b.records)
	marker := b.next(r)
	return !r.failed() && len(marker.Key) == 4 && marker.Key[2]|marker.Key[3] == 0
}

func (b *batch) next(records *reader) Record {
	r := newReader(records.bytes(int(records.Varint())))
	r.bytes(1) // attributes
	record := Record{Time: b.baseTime + r.Varint(), Offset: b.first + r.Varint(), Key: r.bytes(int(r.Varint())), Value: r.bytes(int(r.Varint()))}
	if record.headers = r.Rest(); b.attributes&brokerTime != 0 {
		record.Time = b.maxTime
	}
	if r.failed() {
		records.Fail("a record is malformed")
	}
	return record
}

func (l *Log) addRecords(b *batch) (err error) {
	if codec := compress.Compression(b.attributes & codecMask); codec != compress.None {
		if b.records, err = inflate(codec, b.records); err != nil {
			return fmt.Errorf("its batch cannot be decompressed: %w", err)
		}
	} else {
		l.buffer = append(l.buffer, b.records...)
		b.records = l.buffer[len(l.buffer)-len(b.records):]
	}
	r, before, expected := newReader(b.records), len(l.records), max(b.first, l.Next)
	for range r.count(b.count) {
		if record := b.next(r); !r.failed() && record.Offset >= expected {
			record.Trail, record.Again = l.Trail, b.trail.Batch == l.Trail.Batch
			if len(l.records) > before {
				record.Trail.Epoch = b.trail.Epoch
			}
			l.records, l.Gap = append(l.records, record), l.Gap || record.Offset > expected
			expected = record.Offset + 1
		}
	}
	if l.Gap = l.Gap || expected <= b.last; r.failed() {
		l.records = l.records[:before]
		return errors.New("its batch is malformed")
	}
	return nil
}
