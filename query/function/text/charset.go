package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	function.Define("convert_to (text name) bytea", converting(0, 1))
	function.Define("convert_from (bytea name) text", converting(1, 0))
	function.Define("convert (bytea name name) bytea", converting(1, 2))
	function.Define("length (bytea name) int4", function.Words(func(r *function.Row) (int64, error) {
		set, err := function.StateOf[function.Memo[*charset]](r.Call).Get(r.Bytes(1), charsetNamed)
		switch {
		case err != nil:
			return 0, err
		case set.isUnicode():
			return int64(countChars(r.Bytes(0))), set.check(r.Bytes(0))
		}
		return int64(len(r.Bytes(0))), set.check(r.Bytes(0))
	}))
	function.Define("pg_encoding_to_char (int4) name", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		if n := r.Word(0); n >= 0 && n < int64(len(charsets)) {
			return append(dst, charsets[n].name()...), nil
		}
		return dst, nil
	}))
	function.Define("pg_char_to_encoding (name) int4", function.Words(func(r *function.Row) (int64, error) {
		return int64(charsetNumber(string(r.Bytes(0)))), nil
	}))
	function.Define("pg_encoding_max_length (int4) int4", function.Words(func(r *function.Row) (int64, error) {
		if n := r.Word(0); n >= 0 && n < int64(len(charsets)) {
			return charsets[n].longest, nil
		}
		return 0, function.ErrNull
	}))
	function.Define("to_ascii (text name?) text", function.Bytes(appendASCII))
	function.Define("to_ascii (text int4) text", function.Bytes(appendASCII))
}

// charset is one of Postgres's encodings.
type charset struct {
	names   string // the first is the proper one, and the others are in the form that bare gives
	longest int64  // character, in bytes
	table   *charmap.Charmap
}

// charsets are in the order of Postgres's numbers for them.
var charsets = []charset{
	{"SQL_ASCII", 1, nil}, {"EUC_JP", 3, nil}, {"EUC_CN", 3, nil}, {"EUC_KR", 3, nil}, {"EUC_TW", 4, nil}, {"EUC_JIS_2004", 3, nil},
	{"UTF8 UNICODE", 4, nil}, {"MULE_INTERNAL", 4, nil},
	{"LATIN1 ISO88591", 1, charmap.ISO8859_1}, {"LATIN2 ISO88592", 1, charmap.ISO8859_2}, {"LATIN3 ISO88593", 1, charmap.ISO8859_3},
	{"LATIN4 ISO88594", 1, charmap.ISO8859_4}, {"LATIN5 ISO88599", 1, charmap.ISO8859_9}, {"LATIN6 ISO885910", 1, charmap.ISO8859_10},
	{"LATIN7 ISO885913", 1, charmap.ISO8859_13}, {"LATIN8 ISO885914", 1, charmap.ISO8859_14}, {"LATIN9 ISO885915", 1, charmap.ISO8859_15},
	{"LATIN10 ISO885916", 1, charmap.ISO8859_16},
	{"WIN1256 WINDOWS1256", 1, charmap.Windows1256}, {"WIN1258 WINDOWS1258 ABC TCVN TCVN5712 VSCII", 1, charmap.Windows1258},
	{"WIN866 WINDOWS866 ALT", 1, charmap.CodePage866}, {"WIN874 WINDOWS874", 1, charmap.Windows874}, {"KOI8R KOI8", 1, charmap.KOI8R},
	{"WIN1251 WINDOWS1251 WIN", 1, charmap.Windows1251}, {"WIN1252 WINDOWS1252", 1, charmap.Windows1252},
	{"ISO_8859_5", 1, charmap.ISO8859_5}, {"ISO_8859_6", 1, charmap.ISO8859_6}, {"ISO_8859_7", 1, charmap.ISO8859_7}, {"ISO_8859_8", 1, charmap.ISO8859_8},
	{"WIN1250 WINDOWS1250", 1, charmap.Windows1250}, {"WIN1253 WINDOWS1253", 1, charmap.Windows1253}, {"WIN1254 WINDOWS1254", 1, charmap.Windows1254},
	{"WIN1255 WINDOWS1255", 1, charmap.Windows1255}, {"WIN1257 WINDOWS1257", 1, charmap.Windows1257}, {"KOI8U", 1, charmap.KOI8U},
	{"SJIS SHIFTJIS MSKANJI WIN932 WINDOWS932", 2, nil}, {"BIG5 WIN950 WINDOWS950", 2, nil}, {"GBK WIN936 WINDOWS936", 2, nil},
	{"UHC WIN949 WINDOWS949", 2, nil}, {"GB18030", 4, nil}, {"JOHAB", 3, nil}, {"SHIFT_JIS_2004", 2, nil},
}

var unicodeCharset, asciiCharset = &charsets[6], &charsets[0]

func (c *charset) name() string {
	name, _, _ := strings.Cut(c.names, " ")
	return name
}

func (c *charset) isUnicode() bool { return c == unicodeCharset }

func bare(name string) string {
	return strings.Map(func(c rune) rune {
		if c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
			return unicode.ToUpper(c)
		}
		return -1
	}, name)
}

// charsetNumber returns -1 for a name that is not known.
func charsetNumber(name string) int {
	name = bare(name)
	return slices.IndexFunc(charsets, func(c charset) bool { return bare(c.name()) == name || slices.Contains(strings.Fields(c.names), name) })
}

func charsetNamed(name string) (*charset, error) {
	switch n := charsetNumber(name); {
	case n < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid encoding name "%s"`, name)
	case charsets[n].longest > 1 && !charsets[n].isUnicode():
		return nil, sqlerr.Unsupported("text in encoding %s", charsets[n].name())
	default:
		return &charsets[n], nil
	}
}

func (c *charset) check(text []byte) error {
	if c.isUnicode() {
		return types.CheckEncoding(text)
	}
	if slices.Contains(text, 0) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "%s": 0x00`, c.name())
	}
	return nil
}

// isControl reports whether a code is one of the upper controls, which the ISO tables leave out and Postgres keeps.
func (c *charset) isControl(code rune) bool {
	return code >= 0x80 && code < 0xa0 && (c.names[0] == 'L' || c.names[0] == 'I')
}

// converting takes the numbers of the arguments that name the encodings. 0 stands for UTF8.
func converting(fromArg, toArg int) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) (_ []byte, err error) {
		memos, sets := function.StateOf[[2]function.Memo[*charset]](r.Call), [...]*charset{unicodeCharset, unicodeCharset}
		for i, arg := range [...]int{fromArg, toArg} {
			if arg > 0 && err == nil {
				sets[i], err = memos[i].Get(r.Bytes(arg), charsetNamed)
			}
		}
		if err != nil {
			return nil, err
		}
		return appendConverted(dst, r.Bytes(0), sets[0], sets[1])
	})
}

func appendConverted(dst, text []byte, from, to *charset) ([]byte, error) {
	switch err := from.check(text); {
	case err != nil || len(text) == 0:
		return dst, err
	case from == to || to == asciiCharset:
		return append(dst, text...), nil
	case from == asciiCharset:
		return append(dst, text...), to.check(text)
	case !from.isUnicode() && !to.isUnicode():
		return nil, sqlerr.Unsupported("conversion from %s to %s", from.name(), to.name()).WithHint("Convert by way of UTF8.")
	}
	for size := 1; len(text) > 0; text = text[size:] {
		c, ok := rune(text[0]), true
		if from.isUnicode() {
			if c, size = utf8.DecodeRune(text); !to.isControl(c) {
				var code byte
				code, ok = to.table.EncodeRune(c)
				c = rune(code)
			}
			dst = append(dst, byte(c))
		} else {
			if !from.isControl(c) {
				c = from.table.DecodeByte(text[0])
			}
			dst, ok = utf8.AppendRune(dst, c), c != utf8.RuneError
		}
		if !ok {
			return nil, sqlerr.New(sqlerr.UntranslatableCharacter, `character with byte sequence % #x in encoding "%s" has no equivalent in encoding "%s"`,
				text[:size], from.name(), to.name())
		}
	}
	return dst, nil
}

// plainLetters has what to_ascii gives for the last bytes of an encoding. The other upper ones become spaces.
var plainLetters = map[string]string{
	"LATIN1":  `cL Y  "Ca  -R     'u .,      ?AAAAAAACEEEEIIII NOOOOOxOUUUUYTBaaaaaaaceeeeiiii nooooo/ouuuuyty`,
	"LATIN2":  `A L LS "SSTZ-ZZ a,l'ls ,sstz"zzRAAAALCCCEEEEIIDDNNOOOOxRUUUUYTBraaaalccceeeeiiddnnoooo/ruuuuyt.`,
	"LATIN9":  `cL YS sCa  -R     Zu .z   EeY?AAAAAAACEEEEIIII NOOOOOxOUUUUYTBaaaaaaaceeeeiiii nooooo/ouuuuyty`,
	"WIN1250": "' \"    %S<STZZ `'\"\".--  s>stzz   L A  \"CS  -RZ  ,l'u .,as L\"lzRAAAALCCCEEEEIIDDNNOOOOxRUUUUYTBraaaalccceeeeiiddnnoooo/ruuuuyt ",
}

func appendASCII(dst []byte, r *function.Row) ([]byte, error) {
	n := charsetNumber("UTF8")
	if r.Has(1) && r.Args[1].IsInteger() {
		n = int(r.Word(1))
	} else if r.Has(1) {
		n = charsetNumber(string(r.Bytes(1)))
	}
	if n < 0 || n >= len(charsets) {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "%s is not a valid encoding", r.AppendText(nil, 1))
	}
	letters, ok := plainLetters[charsets[n].name()]
	if !ok {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "encoding conversion from %s to ASCII not supported", charsets[n].name())
	}
	for _, c := range r.Bytes(0) {
		if at := int(c) + len(letters) - 256; at >= 0 {
			c = letters[at]
		} else if c >= utf8.RuneSelf {
			c = ' '
		}
		dst = append(dst, c)
	}
	return dst, nil
}
