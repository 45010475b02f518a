package formatting

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	function.Define("to_date (text text) date", function.Words(parseMoment))
	function.Define("to_timestamp (text text) timestamptz", function.Words(parseMoment))
}

// slot is a field that text can give. One that is 0 counts as not given.
type slot uint8

const (
	ignored slot = iota
	year
	month
	day
	dayOfYear
	week
	weekday
	julianDay
	beforeChrist
	hour
	minute
	second
	secondOfDay
	milliseconds
	microseconds
	afternoon
	offsetHours
	offsetMinutes
	slots
)

// numericFields gives the slot and the number of digits of each keyword that reads a number.
var numericFields = map[string]struct {
	slot   slot
	digits int
}{
	"YYYY": {year, 4}, "YYY": {year, 3}, "YY": {year, 2}, "Y": {year, 1}, "IYYY": {year, 4}, "IYY": {year, 3}, "IY": {year, 2}, "I": {year, 1},
	"MM": {month, 2}, "DD": {day, 2}, "DDD": {dayOfYear, 3}, "IDDD": {dayOfYear, 3}, "WW": {week, 2}, "IW": {week, 2},
	"D": {weekday, 1}, "ID": {weekday, 1}, "J": {julianDay, 1}, "Q": {ignored, 1},
	"HH": {hour, 2}, "HH12": {hour, 2}, "HH24": {hour, 2}, "MI": {minute, 2}, "SS": {second, 2}, "SSSS": {secondOfDay, 4}, "SSSSS": {secondOfDay, 5},
	"MS": {milliseconds, 3}, "US": {microseconds, 6}, "FF1": {microseconds, 1}, "FF2": {microseconds, 2}, "FF3": {microseconds, 3},
	"FF4": {microseconds, 4}, "FF5": {microseconds, 5}, "FF6": {microseconds, 6}, "TZM": {offsetMinutes, 2},
}

// reader takes text apart by a template. After an error it sees no more input.
type reader struct {
	text, rest string
	fields     [slots]int64
	err        error

	exact                      bool // FX has been met
	skipped                    int  // spaces passed that no part of the template has stood for
	iso, gregorian, twelveHour bool
	offsetSign                 int64
	precision                  int32
}

func (p *reader) stop(err error) {
	if p.rest = ""; p.err == nil {
		p.err = err
	}
}

func (p *reader) fail(format string, args ...any) {
	p.stop(sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...))
}

func (p *reader) skipSpaces() int {
	before := len(p.rest)
	p.rest = strings.TrimLeft(p.rest, " \t\n\v\f\r")
	return before - len(p.rest)
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isSeparator(c byte) bool {
	return c-'\t' < 5 || c >= ' ' && c < 0x7f && !isDigit(c) && c|0x20-'a' >= 26
}

func (p *reader) read(tokens []token) {
	for i := 0; i < len(tokens) && p.rest != ""; i++ {
		t := tokens[i]
		if !p.exact && t.keyword != "FX" && (t.keyword != "" || i == 0) {
			p.skipped += p.skipSpaces()
		}
		if t.keyword == "" {
			p.passLiteral(t)
			continue
		}
		// A number ends by its width only if digits follow it at once.
		packed := !t.fill && t.ordinal == "" && i+1 < len(tokens) && startsWithDigit(tokens[i+1])
		if p.readField(t, packed); !p.exact {
			p.skipped = p.skipSpaces()
		}
	}
}

func startsWithDigit(t token) bool {
	_, numeric := numericFields[t.keyword]
	return numeric || t.keyword == "" && isDigit(t.text[0])
}

func (p *reader) passLiteral(t token) {
	switch {
	case p.rest == "":
	case p.exact:
		_, p.rest = cutChar(p.rest)
	case !t.quoted && isSeparator(t.text[0]):
		if isSeparator(p.rest[0]) {
			p.rest = p.rest[1:]
		} else {
			p.skipped--
		}
	case p.skipped > 0:
		p.skipped--
	default:
		_, p.rest = cutChar(p.rest)
	}
}

func (p *reader) set(s slot, value int64, t token) {
	if s != ignored && p.fields[s] != 0 && p.fields[s] != value {
		p.fail(`conflicting values for "%s" field in formatting string`, t.text)
	}
	p.fields[s] = value
}

// number returns an integer and the length of its text.
func (p *reader) number(t token, digits int, packed bool) (value int64, length int) {
	spaces := p.skipSpaces()
	field := p.rest
	if packed {
		if len(field) < digits {
			p.fail(`source string too short for "%s" formatting field`, t.text)
			return 0, 0
		}
		field = field[:digits]
	}
	_, unsigned := cutAny(field, "-", "+")
	length = len(field) - len(strings.TrimLeft(unsigned, "0123456789"))
	if unsigned == "" || !isDigit(unsigned[0]) || packed && length < digits {
		p.fail(`invalid value "%s" for "%s"`, field[:min(digits, len(field))], t.text)
		return 0, 0
	}
	value, err := strconv.ParseInt(field[:length], 10, 32)
	if p.rest = p.rest[length:]; err != nil {
		p.stop(sqlerr.New(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, t.text))
	}
	return value, spaces + length
}

// word returns the index of the one among count words that comes next.
func (p *reader) word(t token, count int, spell func(int) string) int64 {
	for i := count - 1; i >= 0; i-- {
		if word := spell(i); len(p.rest) >= len(word) && strings.EqualFold(p.rest[:len(word)], word) {
			p.rest = p.rest[len(word):]
			return int64(i)
		}
	}
	found, _, _ := strings.Cut(p.rest, " ")
	p.fail(`invalid value "%s" for "%s"`, found, t.text)
	return 0
}

func (p *reader) noteCalendar(keyword string) {
	switch keyword {
	case "YYYY", "YYY", "YY", "Y", "MM", "MON", "MONTH", "RM", "DD", "DDD", "D", "WW":
		p.gregorian = true
	default:
		p.iso = p.iso || keyword[0] == 'I'
	}
	if p.iso && p.gregorian {
		p.fail("invalid combination of date conventions")
	}
}

func (p *reader) readField(t token, packed bool) {
	p.noteCalendar(t.keyword)
	name := func(full string) string {
		if t.keyword == "MON" || t.keyword == "DY" {
			return full[:3]
		}
		return full
	}
	either := func(words ...string) int64 {
		return p.word(t, 2, func(i int) string { return words[i+len(t.keyword)-2] })
	}
	switch t.keyword {
	case "FX":
		p.exact = true
	case "AM", "PM", "A.M.", "P.M.":
		p.set(afternoon, either("AM", "PM", "A.M.", "P.M."), t)
		p.twelveHour = true
	case "AD", "BC", "A.D.", "B.C.":
		p.set(beforeChrist, either("AD", "BC", "A.D.", "B.C."), t)
	case "MONTH", "MON":
		p.set(month, 1+p.word(t, 12, func(i int) string { return name(time.Month(i + 1).String()) }), t)
	case "RM":
		p.set(month, 1+p.word(t, 12, func(i int) string { return roman(int64(i + 1)) }), t)
	case "DAY", "DY":
		p.set(weekday, 1+p.word(t, 7, func(i int) string { return name(time.Weekday(i).String()) }), t)
	case "TZH", "OF":
		p.readOffset(t, packed)
	default:
		p.readNumber(t, packed)
	}
}

func (p *reader) readOffset(t token, packed bool) {
	var sign string
	sign, p.rest = cutAny(p.rest, "+", "-", " ")
	// A separator in the template may have taken the minus.
	taken := sign == "" && p.skipped > 0 && strings.HasSuffix(p.text[:len(p.text)-len(p.rest)], "-")
	p.offsetSign = 1 - 2*function.Truth(sign == "-" || taken)
	hours, _ := p.number(t, 2, packed)
	if p.set(offsetHours, hours, t); t.keyword == "OF" && strings.HasPrefix(p.rest, ":") {
		p.rest = p.rest[1:]
		minutes, _ := p.number(t, 2, packed)
		p.set(offsetMinutes, minutes, t)
	}
}

func (p *reader) readNumber(t token, packed bool) {
	field, ok := numericFields[t.keyword]
	if !ok {
		p.stop(sqlerr.Unsupported("%s in the template of to_date or to_timestamp", t.keyword))
		return
	}
	value, length := p.number(t, field.digits, packed)
	switch {
	case field.slot == year && field.digits < 4 && length < 4:
		value = yearNear2020(value)
	case field.slot == milliseconds:
		value *= types.PowersOfTen[max(3-length, 0)]
	case field.slot == microseconds:
		if value *= types.PowersOfTen[max(6-length, 0)]; t.keyword != "US" {
			p.precision = int32(field.digits)
		}
	case t.keyword == "ID":
		if value++; value > 7 {
			value = 1
		}
	case t.keyword == "HH" || t.keyword == "HH12":
		p.twelveHour = true
	case t.keyword == "TZM" && p.offsetSign == 0:
		p.offsetSign = 1
	}
	if p.set(field.slot, value, t); t.ordinal != "" {
		p.rest = p.rest[min(2, len(p.rest)):]
	}
}

func yearNear2020(short int64) int64 {
	switch {
	case short < 70, short >= 100 && short < 520:
		return short + 2000
	case short < 100:
		return short + 1900
	}
	return short + 1000
}

func (p *reader) checkRange(inRange bool) {
	if !inRange {
		p.stop(sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, p.text))
	}
}

func (p *reader) clock() int64 {
	f := &p.fields
	hours, minutes, seconds := cmp.Or(f[hour], f[secondOfDay]/3600), cmp.Or(f[minute], f[secondOfDay]/60%60), cmp.Or(f[second], f[secondOfDay]%60)
	if p.twelveHour {
		if hours < 1 || hours > 12 {
			p.fail(`hour "%d" is invalid for the 12-hour clock`, hours)
		}
		hours = hours%12 + 12*f[afternoon]
	}
	micros := 1000*f[milliseconds] + f[microseconds]
	p.checkRange(hours|minutes|seconds|micros >= 0 && hours < 24 && minutes < 60 && seconds < 60 && micros < types.MicrosPerSecond)
	return (hours*3600+minutes*60+seconds)*types.MicrosPerSecond + micros
}

func (p *reader) date() int64 {
	f := &p.fields
	y, m, d := f[year]*(1-2*f[beforeChrist]), f[month], f[day]
	y += function.Truth(y < 0)
	const farthestYear = 6_000_000
	p.checkRange(max(y, -y) < farthestYear)
	if f[dayOfYear] != 0 && f[year] == 0 {
		p.fail("cannot calculate day of year without year information")
	}
	if p.err != nil {
		return 0
	}
	fourth := types.DateOf(y, 1, 4)
	isoStart := fourth - types.Weekday(fourth-1)
	switch {
	case f[julianDay] != 0:
		return f[julianDay] - types.EpochJulianDay
	case p.iso && f[week] != 0 && f[weekday] != 0:
		return isoStart + 7*(f[week]-1) + (f[weekday]+5)%7
	case p.iso && f[week] != 0:
		return isoStart + 7*(f[week]-1)
	case p.iso && f[dayOfYear] != 0:
		return isoStart + f[dayOfYear] - 1
	case f[week] != 0:
		f[dayOfYear] = 7*(f[week]-1) + 1
	}
	if f[dayOfYear] != 0 && (m <= 1 || d <= 1) {
		yearFound, monthFound, dayFound := types.Civil(types.DateOf(y, 1, min(max(f[dayOfYear], 0), 367)))
		if p.checkRange(yearFound == y); m <= 1 {
			m = monthFound
		}
		if d <= 1 {
			d = dayFound
		}
	}
	m, d = m+function.Truth(m == 0), d+function.Truth(d == 0)
	p.checkRange(m >= 1 && m <= 12 && d >= 1 && d <= 31 && (d <= types.DaysInMonth(y, m) || f[year] == 0 || f[month] == 0))
	return types.DateOf(y, m, d)
}

func parseMoment(r *function.Row) (int64, error) {
	p := reader{text: string(r.Bytes(0)), precision: -1}
	p.rest = p.text
	p.read(timeTemplate(r))
	clock, date := p.clock(), p.date()
	hours, minutes := p.fields[offsetHours], p.fields[offsetMinutes]
	switch {
	case p.err != nil:
		return 0, p.err
	case hours|minutes < 0 || hours > 15 || minutes > 59:
		return 0, sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, p.text)
	case r.Result.OID == types.DateOID:
		return types.CheckDate(date)
	}
	local, err := types.JoinTimestamp(date, clock)
	if err != nil {
		return 0, err
	}
	instant := local - p.offsetSign*(60*hours+minutes)*types.MicrosPerMinute
	if p.offsetSign == 0 {
		instant = r.Zone().Instant(local)
	}
	return types.CheckTimestamp(types.RoundMicros(instant, p.precision))
}
