package formatting

import (
	"slices"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// Standard is a template of the SQL standard's strict kind, whose fields decide the type that it reads.
type Standard struct {
	tokens []token
	reads  types.OID
}

// NewStandard compiles a template.
func NewStandard(template string) (*Standard, error) {
	s := &Standard{tokens: timeTokens(template)}
	var dated, timed, zoned bool
	for _, t := range s.tokens {
		switch slot := t.field.slot; {
		case t.keyword == "" && !t.quoted && !strings.ContainsAny(t.text, "-./,':; "):
			return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid datetime format separator: "%s"`, t.text)
		case t.keyword == "" || t.keyword == "FX":
		case t.keyword == "OF" || strings.HasPrefix(t.keyword, "TZ"):
			zoned = true
		case slot >= hour || slices.Contains([]string{"AM", "PM", "A.M.", "P.M."}, t.keyword):
			timed = true
		default:
			dated = true
		}
	}
	s.reads = map[[3]bool]types.OID{
		{true, false, false}: types.DateOID, {false, true, false}: types.TimeOID, {false, true, true}: types.TimetzOID,
		{true, true, false}: types.TimestampOID, {true, true, true}: types.TimestamptzOID,
	}[[3]bool{dated, timed, zoned}]
	return s, nil
}

// Parse reads text that follows the template exactly.
func (s *Standard) Parse(call *function.Call, text []byte) (types.Moment, error) {
	p := newReader(call, text)
	p.exact = true
	for i := range s.tokens {
		switch t := &s.tokens[i]; {
		case p.rest == "":
			p.fail("input string is too short for datetime format")
		case t.keyword != "":
			p.readField(t)
		case strings.HasPrefix(p.rest, t.text):
			p.rest = p.rest[len(t.text):]
		default:
			p.fail(`unmatched format character "%s"`, t.text)
		}
	}
	if p.skipSpaces(); p.rest != "" {
		p.fail("trailing characters remain in input string after datetime format")
	}
	if s.reads == 0 {
		p.fail("datetime format is neither dated nor timed, or is zoned but not timed")
	}
	date, clock, err := p.finish()
	m := types.Moment{Type: s.reads}
	switch {
	case err != nil:
	case s.reads == types.DateOID:
		m.Local, err = types.CheckDate(date)
	case s.reads == types.TimeOID || s.reads == types.TimetzOID:
		m.Local, m.Offset = types.RoundMicros(clock, p.precision), p.offset(call.Session.Format.Today()+clock)
	default:
		if m.Local, err = types.JoinTimestamp(date, types.RoundMicros(clock, p.precision)); err == nil {
			m.Offset = p.offset(m.Local)
			_, err = types.CheckTimestamp(m.Local - m.Offset)
		}
	}
	if s.reads != types.TimetzOID && s.reads != types.TimestamptzOID {
		m.Offset = 0
	}
	return m, err
}
