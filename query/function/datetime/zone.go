package datetime

import (
	"time"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	for _, zone := range []string{"text ", "interval ", ""} {
		momentArg := int(function.Truth(zone != ""))
		function.Define("timezone ("+zone+"timestamp) timestamptz", function.Mapping(momentArg, changingZone))
		function.Define("timezone ("+zone+"timestamptz) timestamp", function.Mapping(momentArg, changingZone))
	}
}

// namedZone is what a zone's name means. A few abbreviations have changed their offset.
type namedZone struct {
	types.Zone
	name    string
	varies  bool
	session *time.Location
}

// at returns the zone as of an instant.
func (z *namedZone) at(instant int64) types.Zone {
	if !z.varies {
		return z.Zone
	}
	location, _ := types.ResolveZone(z.name, z.session, instant)
	return types.Zone{Location: location}
}

// instant returns the instant of a local time.
func (z *namedZone) instant(local int64) int64 {
	return z.at(z.at(local).Instant(local)).Instant(local)
}

// maxCachedZones bounds the memory of a call whose zone comes from a column.
const maxCachedZones = 1024

func zoneNamed(call *function.Call, name []byte) (*namedZone, error) {
	cache := function.StateOf[map[string]*namedZone](call)
	if zone, ok := (*cache)[string(name)]; ok {
		return zone, nil
	}
	zone := &namedZone{name: string(name), session: call.Session.Format.Zone}
	location, ok := types.ResolveZone(zone.name, zone.session, 0)
	if !ok {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
	}
	zone.Zone, zone.varies = types.CachedZone(location), types.ZoneVaries(zone.name, zone.session)
	if len(*cache)%maxCachedZones == 0 {
		*cache = map[string]*namedZone{}
	}
	(*cache)[zone.name] = zone
	return zone, nil
}

// SteadyZone finds a zone for calendar arithmetic.
func SteadyZone(call *function.Call, name []byte) (types.Zone, error) {
	zone, err := zoneNamed(call, name)
	switch {
	case err != nil:
		return types.Zone{}, err
	case zone.varies:
		return types.Zone{}, sqlerr.Unsupported(`calendar arithmetic in "%s", an abbreviation whose offset has changed`, name).
			WithHint("Use the zone's full name.")
	}
	return zone.Zone, nil
}

func zoneArgument(r *function.Row) (*namedZone, error) {
	switch r.Args[0].OID {
	case types.TextOID:
		return zoneNamed(r.Call, r.Bytes(0))
	case types.IntervalOID:
		v, problem := r.Interval(0), "must not include months or days"
		if v.Months == 0 && v.Days == 0 {
			return &namedZone{Zone: types.Zone{Location: time.FixedZone("", int(int32(v.Micros/types.MicrosPerSecond)))}}, nil
		}
		if v.IsInfinite() {
			problem = "must be finite"
		}
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" %s`, r.AppendText(nil, 0), problem)
	}
	return &namedZone{Zone: r.Zone()}, nil
}

func changingZone(r *function.Row) (function.WordFunc, error) {
	zone, err := zoneArgument(r)
	toLocal := r.Result.OID == types.TimestampOID
	return func(moment int64) (int64, error) {
		switch {
		case types.IsInfinite(moment):
			return moment, nil
		case err != nil:
			return 0, err
		case toLocal:
			return types.CheckTimestamp(zone.at(moment).Local(moment))
		case zone.varies:
			return types.CheckTimestamp(zone.instant(moment))
		}
		return types.CheckTimestamp(zone.Instant(moment))
	}, nil
}
