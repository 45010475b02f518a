package icebergtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Null stands for NULL, and no value prints like it.
const Null = "\x00"

// File is a Parquet file.
type File struct {
	Names []string
	IDs   []int
	// Rows are in the text that Postgres takes for each value, with Null for NULL.
	Rows [][]string
}

// ReadParquet decodes a file whose columns are primitives or lists of them.
func ReadParquet(t testing.TB, data []byte) *File {
	t.Helper()
	opened, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	file, fields := new(File), opened.Root().Columns()
	for _, field := range fields {
		file.Names, file.IDs = append(file.Names, field.Name()), append(file.IDs, field.ID())
	}
	for _, group := range opened.RowGroups() {
		rows, batch := group.Rows(), make([]parquet.Row, 256)
		for !errors.Is(err, io.EOF) {
			check(t, err)
			var n int
			n, err = rows.ReadRows(batch)
			for _, row := range batch[:n] {
				var line []string
				for column, values := range row.Range {
					line = append(line, cell(fields[column], values))
				}
				file.Rows = append(file.Rows, line)
			}
		}
		err = rows.Close()
	}
	check(t, err)
	return file
}

func cell(field *parquet.Column, values []parquet.Value) string {
	switch level := values[0].DefinitionLevel(); {
	case level == 0 && field.Optional():
		return Null
	case field.Leaf():
		return text(field.Type(), values[0])
	case level == 1:
		return "{}"
	}
	items := make([]string, len(values))
	for i, value := range values {
		if items[i] = Null; !value.IsNull() {
			items[i] = text(field.Columns()[0].Columns()[0].Type(), value)
		}
	}
	return ArrayText(items)
}

// ArrayText returns the text that Postgres takes for an array of some elements.
func ArrayText(items []string) string {
	quoted, escaper := make([]string, len(items)), strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for i, item := range items {
		if quoted[i] = "NULL"; item != Null {
			quoted[i] = `"` + escaper.Replace(item) + `"`
		}
	}
	return "{" + strings.Join(quoted, ",") + "}"
}

func text(t parquet.Type, v parquet.Value) string {
	var logical any
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.StringType:
		return string(v.ByteArray())
	case *format.UUIDType:
		return fmt.Sprintf("%x", v.ByteArray())
	case *format.DecimalType:
		return decimal(v, int(logical.Scale))
	case *format.DateType:
		return moment(int64(v.Int32()), math.MaxInt32, time.Unix(int64(v.Int32())*86400, 0), "")
	case *format.TimestampType:
		return moment(v.Int64(), math.MaxInt64, time.UnixMicro(v.Int64()), " 15:04:05.999999+00")
	}
	switch v.Kind() {
	case parquet.ByteArray:
		return fmt.Sprintf(`\x%x`, v.ByteArray())
	case parquet.Double:
		return strconv.FormatFloat(v.Double(), 'g', -1, 64)
	}
	return v.String()
}

func decimal(v parquet.Value, scale int) string {
	coefficient := big.NewInt(v.Int64())
	if v.Kind() == parquet.Int32 {
		coefficient.SetInt64(int64(v.Int32()))
	} else if v.Kind() == parquet.FixedLenByteArray {
		if coefficient.SetBytes(v.ByteArray()); v.ByteArray()[0] >= 0x80 {
			coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v.ByteArray()))))
		}
	}
	return fmt.Sprintf("%de-%d", coefficient, scale)
}

func moment(number, infinity int64, at time.Time, clock string) string {
	switch number {
	case infinity:
		return "infinity"
	case -infinity:
		return "-infinity"
	}
	year, era := at.UTC().Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return fmt.Sprintf("%04d-%s%s", year, at.UTC().Format("01-02"+clock), era)
}
