package parquetfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	magic = "PAR1"
	// maxBoundBytes keeps long values out of the footer.
	maxBoundBytes = 128
)

// Summary describes a finished file.
type Summary struct {
	Rows, Bytes int64
	Groups      []int64 // where each row group starts
	Columns     []ColumnSummary
}

// ColumnSummary describes a column that is not a list.
type ColumnSummary struct {
	Bytes, Nulls int64
	// Min and Max are in Iceberg's binary form for single values, or both nil.
	Min, Max []byte
}

// Close ends the file. The library's own footer and page index are dropped for an edited footer: their bounds
// leave out NaN, which Spark sorts last and would then skip, and quote values of any length.
func (w *Writer) Close() (*Summary, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	out := w.out.Writer
	w.out.Writer = nil
	if err := w.file.Close(); err != nil {
		return nil, err
	}
	w.out.Writer = out
	metadata := w.file.File().Metadata()
	summary := &Summary{Rows: metadata.NumRows}
	for i, c := range w.converters {
		summary.Columns = append(summary.Columns, c.summarize(metadata.RowGroups, i))
	}
	for _, group := range metadata.RowGroups {
		summary.Groups = append(summary.Groups, group.FileOffset)
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	if err != nil {
		return nil, err
	}
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
	if w.out.size == 0 {
		footer = append([]byte(magic), footer...)
	}
	_, err = w.out.Write(footer)
	summary.Bytes = w.out.size
	return summary, err
}

// summarize also takes from the column's chunks the bounds that must not be kept.
func (c *converter) summarize(groups []format.RowGroup, column int) (summary ColumnSummary) {
	physical, bounded := c.Type.leaf().Type(), !c.Type.List
	var least, greatest parquet.Value
	for _, group := range groups {
		chunk := &group.Columns[column]
		chunk.ColumnIndexOffset, chunk.ColumnIndexLength, chunk.OffsetIndexOffset, chunk.OffsetIndexLength = 0, 0, 0, 0
		stats := &chunk.MetaData.Statistics
		summary.Bytes += chunk.MetaData.TotalCompressedSize
		summary.Nulls += stats.NullCount
		switch {
		case stats.NullCount == chunk.MetaData.NumValues:
		case !c.ordersAlike() || max(len(stats.MinValue), len(stats.MaxValue)) > maxBoundBytes:
			*stats, bounded = format.Statistics{NullCount: stats.NullCount}, false
		default:
			if low := physical.Kind().Value(stats.MinValue); least.IsNull() || physical.Compare(low, least) < 0 {
				least = low
			}
			if high := physical.Kind().Value(stats.MaxValue); greatest.IsNull() || physical.Compare(high, greatest) > 0 {
				greatest = high
			}
		}
	}
	if bounded && !least.IsNull() && !c.infinite(least) && !c.infinite(greatest) {
		summary.Min, summary.Max = c.bound(least), c.bound(greatest)
	}
	return summary
}

// ordersAlike reports whether engines agree on the order of the values. Java compares UUIDs as signed.
func (c *converter) ordersAlike() bool {
	return c.Type.Kind != Float && c.Type.Kind != Double && c.Type.Kind != UUID
}

// infinite bounds are left out, since an engine whose range is narrower could then not even plan a query.
func (c *converter) infinite(v parquet.Value) bool {
	switch c.Type.Kind {
	case Date:
		return v.Int32() == math.MaxInt32 || v.Int32() == -math.MaxInt32
	case Timestamp, Timestamptz:
		return v.Int64() == math.MaxInt64 || v.Int64() == -math.MaxInt64
	}
	return false
}

// bound is Parquet's plain form, except that a decimal is big-endian and as short as it can be.
func (c *converter) bound(v parquet.Value) []byte {
	encoded := v.AppendBytes([]byte{})
	if c.Type.Kind != Decimal {
		return encoded
	}
	if c.Type.Precision <= longDigits {
		slices.Reverse(encoded)
	}
	for len(encoded) > 1 && int8(encoded[0]) == int8(encoded[1])>>7 {
		encoded = encoded[1:]
	}
	return encoded
}
