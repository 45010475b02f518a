package types

import "strings"

// IsCaseless reports whether t is the extension's type citext: text that compares as if it were in lower case.
func (t Type) IsCaseless() bool {
	return t.Opaque != nil && t.Opaque.Category == 'S' && (t.Opaque.Name == "citext" || strings.HasSuffix(t.Opaque.Name, ".citext"))
}

var caselessCodec = Codec{
	Parse: func(dst []byte, _ Type, text []byte, _ *Format) ([]byte, error) { return append(dst, text...), nil },
	Send:  func(dst []byte, _ Type, value []byte) ([]byte, error) { return append(dst, value...), nil },
	Receive: func(dst []byte, _ Type, data []byte) ([]byte, error) {
		return append(dst, data...), CheckEncoding(data)
	},
}
