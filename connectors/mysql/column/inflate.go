package column

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"

	"pilaster/connectors/mysql/wire"
)

// inflate returns the value of one of MariaDB's COMPRESSED columns. Its first byte says whether
// and how it is compressed, and how many bytes its length takes.
func inflate(cell []byte) (value []byte, err error) {
	const lengthMask, headless = 7, 8
	if len(cell) == 0 || cell[0] == 0 {
		return cell[min(len(cell), 1):], nil
	}
	c := wire.Cursor{Rest: cell[1:]}
	length := bigEndian(c.Bytes(int(cell[0] & lengthMask)))
	var plain io.Reader
	if cell[0]&headless != 0 {
		plain = flate.NewReader(bytes.NewReader(c.Rest))
	} else if plain, err = zlib.NewReader(bytes.NewReader(c.Rest)); err != nil {
		return nil, errMalformed
	}
	if value, err = io.ReadAll(io.LimitReader(plain, int64(length))); err != nil || uint64(len(value)) != length {
		return nil, errMalformed
	}
	return value, nil
}
