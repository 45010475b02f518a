package parquetfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// readBytes is how much is fetched at once, which in object storage is one request.
const readBytes = 1 << 20

// ReadAscending passes on, in pieces and in order, the values of a file's Required and Ascending column of Longs.
func ReadAscending(r io.ReaderAt, size int64, name string, each func([]int64)) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library trusts some of what a footer says
			err = fmt.Errorf("the file is malformed: %v", cause)
		}
	}()
	file, err := parquet.OpenFile(r, size, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.OptimisticRead(true), parquet.ReadBufferSize(readBytes))
	if err != nil {
		return err
	}
	column, ok := file.Schema().Lookup(name)
	if !ok || column.Node.Type().Kind() != parquet.Int64 || !column.Node.Required() {
		return fmt.Errorf("the file has no column %s of 64-bit integers", name)
	}
	for _, group := range file.RowGroups() {
		if err := readPages(group.ColumnChunks()[column.ColumnIndex].Pages(), each); err != nil {
			return err
		}
	}
	return nil
}

func readPages(pages parquet.Pages, each func([]int64)) error {
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if page.Dictionary() != nil {
			return errors.New("the column has a dictionary")
		}
		values := page.Data()
		each(values.Int64())
		parquet.Release(page)
	}
}
