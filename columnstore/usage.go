package columnstore

import "pilaster/columnstore/encoding"

// Encoding names the way in which a block is stored: its form in the high four bits, and the
// scheme of its values or codes in the low ones.
type Encoding byte

// The encodings that are no form.
const (
	onlyNulls  Encoding = 0xfe
	unrecorded Encoding = 0xff // by a container from before pathsVersion
)

// encodingOf describes what a block has after the flags of its NULLs.
func encodingOf(values []byte) Encoding {
	if len(values) == 0 {
		return onlyNulls
	}
	r := encoding.NewReader(values)
	form, scheme := r.Byte(), r.ColumnScheme
	switch form {
	case formIntegers:
		_, _, _ = r.Uvarint(), r.Varint(), r.Varint()
	case formFloats:
		scheme = r.FloatsScheme
	case formStrings:
		scheme = r.StringsScheme
	case formDictionary:
		r.Bytes()
	}
	return Encoding(form<<4) | Encoding(scheme())
}

func (e Encoding) String() string {
	scheme := encoding.Scheme(e & 0xf).String()
	switch {
	case e == onlyNulls:
		return "null"
	case e == unrecorded:
		return "unrecorded"
	case byte(e>>4) == formDictionary:
		return "dictionary + " + scheme
	default:
		return scheme
	}
}

// BlockUsage is what one block takes on disk.
type BlockUsage struct {
	Path     Path // empty for the column's own block
	Kind     PathKind
	Encoding Encoding
	Bytes    int
}

// Usage describes a column's block in a row group, and those of its paths. A column that the file lacks has none.
func (c *Container) Usage(group, column int) []BlockUsage {
	if c.sources[column].absent != nil {
		return nil
	}
	info := &c.footer.blocks[c.index(group, c.sources[column].stored)]
	usage := []BlockUsage{{Encoding: info.encoding, Bytes: info.size}}
	for path, p := range info.paths.all() {
		usage = append(usage, BlockUsage{path, p.kind, p.encoding, p.size})
	}
	return usage
}
