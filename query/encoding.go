package query

import (
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function/text"
	"pilaster/query/parse"
)

// untranslatable is the panic by which an encoder reports a character that the client's encoding lacks.
type untranslatable struct{ error }

// travelsAsText reports whether a value is converted to and from the client's encoding.
func travelsAsText(t types.Type, binary bool) (bool, error) {
	isText := func(t types.Type) bool {
		return t.IsText() || t.IsEnum() || t.IsCaseless() || slices.Contains([]string{"json", "jsonb", "jsonpath", "xml", "unknown"}, t.TypeName())
	}
	if binary && !isText(t) && t.Contains(isText) {
		return false, sqlerr.Unsupported("the binary form of %s in a client encoding other than UTF8", t).WithHint("Use the text form, or UTF8.")
	}
	return !binary || isText(t), nil
}

// encoders returns how each column goes to a client in the given encoding.
func (s *Session) encoders(columns []Column, formats Formats, encoding *text.Encoding) ([]vector.Encoder, error) {
	err := formats.check()
	format := s.format()
	encoders := make([]vector.Encoder, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		if encoders[i], err = vector.NewEncoder(columns[i].Type, formats.Binary(i), format); err != nil || encoding == nil {
			continue
		}
		var converts bool
		if converts, err = travelsAsText(columns[i].Type, formats.Binary(i)); converts {
			encoders[i] = converting(encoders[i], encoding)
		}
	}
	return encoders, err
}

func converting(encode vector.Encoder, encoding *text.Encoding) vector.Encoder {
	var unicode []byte
	return func(dst []byte, v *vector.Vector, row int) []byte {
		unicode = encode(unicode[:0], v, row)
		dst, err := encoding.Encode(dst, unicode)
		if err != nil {
			panic(untranslatable{err})
		}
		return dst
	}
}

// decoded returns a parameter with its text as UTF-8.
func (s *Session) decoded(t types.Type, data []byte, binary bool) ([]byte, error) {
	encoding := s.Settings().Encoding
	if encoding == nil || data == nil {
		return data, nil
	}
	if converts, err := travelsAsText(t, binary); !converts {
		return data, err
	}
	return encoding.Decode(data)
}

// parse reads a client's statements.
func (s *Session) parse(sql string) ([]parse.Statement, error) {
	if encoding := s.Settings().Encoding; encoding != nil {
		unicode, err := encoding.Decode([]byte(sql))
		if err != nil {
			return nil, err
		}
		sql = string(unicode)
		s.noteQuery(sql)
	}
	return s.engine.parse(sql)
}
