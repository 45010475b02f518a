package types

import "strings"

// Unit is a field of a date, time or interval.
type Unit uint8

// The units. Those up to Millennium are durations, in rising order.
const (
	Microsecond Unit = iota + 1
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	Epoch
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	Julian
	TimeZone
	TimeZoneHour
	TimeZoneMinute
)

// Postgres looks at no more of a word than this.
const maxWordBytes = 10

var unitNames = func() map[string]Unit {
	names := map[string]Unit{}
	for unit, spellings := range map[Unit]string{
		Microsecond: "microsecon us usec usecond useconds usecs", Millisecond: "millisecon ms msec msecond mseconds msecs",
		Second: "second seconds s sec secs", Minute: "minute minutes m mm min mins", Hour: "hour hours h hr hrs",
		Day: "day days d", Week: "week weeks w", Month: "month months mon mons", Quarter: "quarter qtr",
		Year: "year years y yr yrs", Decade: "decade decades dec decs", Century: "century centuries c cent",
		Millennium: "millennium millennia mil mils", Epoch: "epoch", DayOfWeek: "dow", ISODayOfWeek: "isodow",
		DayOfYear: "doy", ISOYear: "isoyear", Julian: "julian j jd",
		TimeZone: "timezone", TimeZoneHour: "timezone_h", TimeZoneMinute: "timezone_m",
	} {
		for name := range strings.FieldsSeq(spellings) {
			names[name] = unit
		}
	}
	return names
}()

// LookupUnit finds a unit by any of its names, in lower case.
func LookupUnit(name string) (Unit, bool) {
	unit, ok := unitNames[name[:min(len(name), maxWordBytes)]]
	return unit, ok
}

// Micros returns the length of a unit up to Week.
func (u Unit) Micros() int64 {
	return [...]int64{1, 1000, MicrosPerSecond, MicrosPerMinute, MicrosPerHour, MicrosPerDay, 7 * MicrosPerDay}[u-Microsecond]
}

// Months returns the length of a unit from Month to Millennium.
func (u Unit) Months() int64 { return [...]int64{1, 3, 12, 120, 1200, 12000}[u-Month] }
