package replica

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pilaster/connectors/postgres/schema"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/query"
	"pilaster/query/setting"
	"pilaster/replica/verify"
	"pilaster/safets"
)

// DefaultVerifyLoad is the percentage of the time for which a comparison keeps the source working.
const DefaultVerifyLoad = 25

// printing makes the replica print values as the source does for it.
var printing = []setting.Entry{
	{Name: "DateStyle", Value: "ISO, MDY"}, {Name: "TimeZone", Value: "UTC"}, {Name: "IntervalStyle", Value: "postgres"},
	{Name: "extra_float_digits", Value: "3"}, {Name: "bytea_output", Value: "hex"}, {Name: "search_path", Value: ""},
}

// listedPattern is one of the patterns in a list. A backslash hides a comma.
var listedPattern = regexp.MustCompile(`(?s)(?:\\.|[^,])+`)

// verification is one CALL pilaster.verify(tables, repair, load).
type verification struct {
	*member
	call     *query.Call
	patterns schema.Selection
	repair   bool
	load     int
}

func (m *member) verify(ctx context.Context, call *query.Call) error {
	if m.verifier == nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "database %s cannot be verified: a %s source answers no queries to compare with", m.Database, m.kind.name)
	}
	v := &verification{member: m, call: call}
	if err := v.parse(); err != nil {
		return err
	}
	results, err := v.compare(ctx, v.choose)
	if err == nil && v.repair {
		err = v.mend(ctx, results)
	}
	if err != nil {
		if code := sqlerr.From(err).Code; code == sqlerr.InternalError && ctx.Err() == nil {
			return sqlerr.New(sqlerr.ConnectionFailure, "the source could not be compared: %v", err)
		}
		return err
	}
	return v.conclude(results)
}

func (v *verification) parse() (err error) {
	args := []string{"", "false", strconv.Itoa(DefaultVerifyLoad)}
	copy(args, v.call.Args)
	for _, pattern := range listedPattern.FindAllString(args[0], -1) {
		v.patterns = append(v.patterns, strings.TrimSpace(pattern))
	}
	if err := v.patterns.Validate(); err != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%v", err)
	}
	if v.repair, err = strconv.ParseBool(args[1]); err != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "repair must be true or false, and is %q", args[1])
	}
	if v.load, err = strconv.Atoi(args[2]); err != nil || v.load < 1 || v.load > 100 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the load must be a percentage from 1 to 100, and is %q", args[2])
	}
	return nil
}

// choose passes over the tables that are left out of the replica, and says so of those that --tables wants.
func (v *verification) choose(c *catalog.Catalog) (tables []*catalog.Table, err error) {
	listed := slices.DeleteFunc(c.Tables(), func(t *catalog.Table) bool { return t.Unlisted })
	if unmatched := v.patterns.Unmatched(listed); len(unmatched) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "%q matches no table of the replica", unmatched[0])
	}
	chosen := v.patterns.Choose(listed)
	for _, table := range listed {
		switch {
		case !chosen[table.ID] || table.Virtual:
		case table.State == catalog.Excluded:
			say(v.call, "%s", &verify.Result{Table: table, Obstacle: "it is left out: " + table.Reason})
		default:
			tables = append(tables, table)
		}
	}
	return tables, nil
}

type findings = map[catalog.TableID]*verify.Result

func (v *verification) compare(ctx context.Context, choose func(*catalog.Catalog) ([]*catalog.Table, error)) (findings, error) {
	results := findings{}
	return results, v.verifier.Run(ctx, verify.Request{
		Choose: choose, Load: float64(v.load) / 100,
		Read: func(ctx context.Context, snapshot *safets.Snapshot, sql string, each func([][]byte) error) error {
			return v.call.Read(ctx, snapshot, printing, sql, each)
		},
		Report: func(result *verify.Result) {
			results[result.Table.ID] = result
			if say(v.call, "%s", result); result.Drifted() {
				v.log.Error("table differs from the source", "table", result.Table.QualifiedName(), "position", result.Position)
			}
		},
	})
}

// mend copies again the tables that are wrong or stopped, and compares them once more.
func (v *verification) mend(ctx context.Context, results findings) error {
	var copied []*catalog.Table
	for _, table := range v.store.Catalog().Tables() {
		if result := results[table.ID]; result == nil || !result.Drifted() && result.Table.State != catalog.Stopped {
			continue
		}
		say(v.call, "%s: copying it again", table.QualifiedName())
		err := v.follower.Recopy(ctx, func(c *catalog.Catalog) (*catalog.Table, error) { return findTable(c, table.QualifiedName()) })
		switch {
		case ctx.Err() != nil:
			return err
		case err != nil:
			say(v.call, "%v", err)
		default:
			copied = append(copied, table)
		}
	}
	if len(copied) == 0 {
		return nil
	}
	again, err := v.compare(ctx, func(*catalog.Catalog) ([]*catalog.Table, error) { return copied, nil })
	for id, result := range again {
		results[id] = result
	}
	return err
}

func (v *verification) conclude(results findings) error {
	var drifted, passed int
	for _, result := range results {
		if result.Drifted() {
			drifted++
		} else if result.Obstacle != "" {
			passed++
		}
	}
	switch database := v.Database; {
	case drifted > 0:
		return sqlerr.New(sqlerr.DataCorrupted, "database %s differs from its source in %d of %d tables", database, drifted, len(results)).
			WithHint("pilaster verify --repair copies them again.")
	case passed > 0:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "database %s could not be compared in %d of %d tables", database, passed, len(results))
	default:
		say(v.call, "database %s equals its source (tables: %d)", database, len(results))
		return nil
	}
}
