package encoding

// Scheme names the way in which a sequence is stored, for people. Its values are part of the format.
type Scheme byte

// A Scheme is one of these plus the byte that the sequence starts with.
const (
	ofInts    Scheme = 0
	ofStrings Scheme = 12
)

var schemeNames = [...]string{
	intsConstant: "constant", intsPacked: "bit-packed", intsDelta: "delta", intsRuns: "run-length", intsDictionary: "dictionary",
	intsBitmaps: "bitmaps", intsCommonDelta: "common delta", intsFloatDelta: "float delta",
	ofStrings + Scheme(stringsJoined): "strings", ofStrings + Scheme(stringsPaged): "pages", ofStrings + Scheme(stringsWorded): "words",
}

func (s Scheme) String() string {
	if int(s) < len(schemeNames) && schemeNames[s] != "" {
		return schemeNames[s]
	}
	return "unknown"
}

// ColumnScheme returns the scheme of what AppendColumn or AppendInts wrote next. Nothing more can be read.
func (r *Reader) ColumnScheme() Scheme { return ofInts + Scheme(r.Byte()) }

// FloatsScheme is ColumnScheme for AppendFloats.
func (r *Reader) FloatsScheme() Scheme {
	r.Take(2)
	return r.ColumnScheme()
}

// StringsScheme is ColumnScheme for AppendStrings and AppendText.
func (r *Reader) StringsScheme() Scheme { return ofStrings + Scheme(r.Byte()) }
