package formatting

import (
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// numberReader collects a number's characters as a picture finds them.
type numberReader struct {
	*picture
	rest, sign, digits string
	fractionRead       int
	pointRead          bool
}

func parseByPicture(r *function.Row) (types.Decimal, error) {
	p, err := pictureOf(r)
	switch {
	case err != nil:
		return types.Decimal{}, err
	case len(p.tokens) == 0:
		return types.Decimal{}, function.ErrNull
	case p.has["EEEE"] || p.has["RN"] || p.has["V"] || p.has["TH"]:
		return types.Decimal{}, sqlerr.Unsupported("EEEE, RN, V and TH in the template of to_number")
	}
	n := numberReader{picture: p, rest: string(r.Bytes(0))}
	for _, t := range p.tokens {
		if n.rest != "" {
			n.read(t)
		}
	}
	d, err := types.ParseDecimal([]byte(" " + n.sign + n.digits))
	if err != nil {
		return d, err
	}
	return d.Constrain(int32(p.whole+n.fractionRead)<<16 | int32(n.fractionRead) + 4)
}

func (n *numberReader) read(t token) {
	switch signs := map[string]string{"MI": "-", "PL": "+", "SG": "-+"}[t.keyword]; {
	case isCell(t):
		n.readCell(t)
	case t.keyword == "," || t.keyword == "G":
		if !n.has["FM"] {
			n.rest = strings.TrimPrefix(n.rest, ",")
		}
	case strings.Contains(signs, n.rest[:1]):
		n.sign, n.rest = n.rest[:1], n.rest[1:]
	case t.keyword == "", signs != "" && !strings.ContainsAny(n.rest[:1], "0123456789.,+-"):
		_, n.rest = cutChar(n.rest)
	}
}

// readCell takes one character, whatever it is, and perhaps a space and a sign beside it.
func (n *numberReader) readCell(t token) {
	n.rest = strings.TrimPrefix(n.rest, " ")
	if n.sign == "" && strings.Trim(n.digits, ".") == "" && (t.keyword == "9" || t.keyword == "0") {
		if n.sign, n.rest = cutAny(n.rest, "-", "+"); n.sign == "" && n.has["PR"] && strings.HasPrefix(n.rest, "<") {
			n.sign, n.rest = "-", n.rest[1:]
		}
	}
	if n.rest == "" {
		return
	}
	c, taken := n.rest[:1], true
	switch n.rest = n.rest[1:]; {
	case isDigit(c[0]) && n.pointRead && n.fractionRead == n.fraction:
		return
	case isDigit(c[0]):
		n.digits += c
		n.fractionRead += int(function.Truth(n.pointRead))
	case c == "." && n.point && !n.pointRead:
		n.digits, n.pointRead = n.digits+c, true
	default:
		taken = false
	}
	switch {
	case n.sign != "" || strings.Trim(n.digits, ".") == "":
	case n.has["S"] && taken:
		n.sign, n.rest = cutAny(n.rest, "-", "+")
	case !taken && (n.has["MI"] || n.has["PL"] || n.has["SG"]):
		n.sign, _ = cutAny(c, "-", "+")
	}
}
