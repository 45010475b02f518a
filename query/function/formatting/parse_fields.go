package formatting

import (
	"cmp"
	"unsafe"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// year counts 1 BC as 0.
func (p *reader) year() int64 {
	era := 1 - 2*p.fields[beforeChrist]
	y, c := p.fields[year], p.fields[century]*era
	switch {
	case c == 0 || y != 0 && p.yearDigits > 2:
		return y*era + function.Truth(y*era < 0)
	case y == 0:
		return (c-function.Truth(c > 0))*100 + 1
	case y%100 == 0:
		return c*100 + function.Truth(c < 0)
	case c > 0:
		return (c-1)*100 + y%100
	}
	return (c+1)*100 - y%100 + 1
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
	y, m, d := p.year(), f[month], f[day]
	if f[weekOfMonth] != 0 && d == 0 {
		d = 7*(f[weekOfMonth]-1) + 1
	}
	const farthestYear = 6_000_000
	p.checkRange(max(y, -y) < farthestYear)
	if f[dayOfYear] != 0 && f[year]|f[century] == 0 {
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

func newReader(call *function.Call, text []byte) reader {
	whole := unsafe.String(unsafe.SliceData(text), len(text)) // no part of it outlasts the row
	return reader{text: whole, rest: whole, precision: -1, session: call.Session.Format.Zone}
}

func (p *reader) finish() (date, clock int64, err error) {
	clock, date = p.clock(), p.date()
	if hours, minutes := p.fields[offsetHours], p.fields[offsetMinutes]; hours|minutes < 0 || hours > 15 || minutes > 59 {
		p.stop(sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, p.text))
	}
	return date, clock, p.err
}

// offset returns that of the zone in the text, at a local time.
func (p *reader) offset(local int64) int64 {
	if p.abbreviation == "" {
		return p.offsetSign * (60*p.fields[offsetHours] + p.fields[offsetMinutes]) * types.MicrosPerMinute
	}
	location, _ := types.ResolveZone(p.abbreviation, p.session, local)
	return local - types.Zone{Location: location}.Instant(local)
}

func parseMoment(r *function.Row) (int64, error) {
	tokens, err := timeTemplate(r)
	if err != nil {
		return 0, err
	}
	p := newReader(r.Call, r.Bytes(0))
	p.read(tokens)
	date, clock, err := p.finish()
	switch {
	case err != nil:
		return 0, err
	case r.Result.OID == types.DateOID:
		return types.CheckDate(date)
	}
	local, err := types.JoinTimestamp(date, clock)
	if err != nil {
		return 0, err
	}
	instant := local - p.offset(local)
	if p.offsetSign == 0 && p.abbreviation == "" {
		instant = r.Zone().Instant(local)
	}
	return types.CheckTimestamp(types.RoundMicros(instant, p.precision))
}
