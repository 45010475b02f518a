package text

// Encoding is an encoding in which a client talks. A nil one converts nothing.
type Encoding charset

// ClientEncoding returns the proper name of an encoding, and the encoding unless it needs no conversion.
func ClientEncoding(name string) (string, *Encoding, error) {
	set, err := charsetNamed(name)
	switch {
	case err != nil:
		return "", nil, err
	case set.table == nil:
		return set.name(), nil, nil
	}
	return set.name(), (*Encoding)(set), nil
}

// Decode returns a client's text as UTF-8.
func (e *Encoding) Decode(text []byte) ([]byte, error) {
	if e == nil {
		return text, nil
	}
	return appendConverted([]byte{}, text, (*charset)(e), unicodeCharset)
}

// Encode appends text for the client. e is not nil.
func (e *Encoding) Encode(dst, text []byte) ([]byte, error) {
	return appendConverted(dst, text, unicodeCharset, (*charset)(e))
}

// Label returns a name or a message for the client, with a question mark for what the encoding lacks.
func (e *Encoding) Label(text string) string {
	if e == nil {
		return text
	}
	var label []byte
	for _, c := range text {
		if longer, err := e.Encode(label, []byte(string(c))); err == nil {
			label = longer
		} else {
			label = append(label, '?')
		}
	}
	return string(label)
}
