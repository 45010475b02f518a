package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/tests/answer"
)

type querySuite struct {
	Scale      float64 `help:"Scale factor. The default is 0.1 for TPC-DS, and otherwise 1, which is 20 million events."`
	Runs       int     `default:"5" help:"Timed runs of each query on Pilaster and DuckDB, after one to warm up. The median counts."`
	Queries    []int   `help:"Query numbers. The default is all."`
	Changes    bool    `default:"true" negatable:"" help:"Also run the queries with changes in the delta trees, and after mergeout."`
	Crowd      bool    `help:"Also run the queries from 20 connections at once, beside 180 that ask little."`
	NativeCopy bool    `default:"true" negatable:"" help:"Also time the first copy by a native subscription."`
}

func (s *querySuite) Validate() error {
	if s.Scale < 0 || s.Runs < 1 {
		return errors.New("--scale and --runs must be positive")
	}
	return nil
}

// queryRun is the three engines, holding the same data.
type queryRun struct {
	*querySuite
	workload
	postgres, replica *pgx.Conn
	duck              *duckDB
	queries           []benchQuery
	wrong             []error
}

// benchQuery is a query, with what the peers made of it on the present data.
type benchQuery struct {
	name, sql string
	duckSQL   string // if it differs
	want      *answer.Answer
	postgres  time.Duration
}

func (s *querySuite) of(w workload) func(context.Context, *lab) error {
	w.scale = cmp.Or(s.Scale, w.scale)
	return (&queryRun{querySuite: s, workload: w}).run
}

func (r *queryRun) run(ctx context.Context, l *lab) (err error) {
	if r.postgres, r.duck, err = l.openDataset(ctx, &r.workload); err != nil {
		return err
	}
	replica, err := l.newPilaster(ctx)
	if err != nil {
		return err
	}
	steps := []func() error{
		func() error { return r.readQueries(ctx) },
		func() error { return r.askPostgres(ctx) },
		func() error { return r.firstCopy(ctx, replica) },
		func() error { return r.measure(ctx, "after the copy") },
		func() error { return r.serve(ctx, replica) },
	}
	if r.Crowd {
		steps = append(steps, func() error { return r.crowd(ctx, replica) })
	}
	if r.Changes {
		steps = append(steps,
			func() error { return r.change(ctx) },
			func() error { return r.measure(ctx, "with changes in the delta trees") },
			func() error { return execute(ctx, r.replica, "CALL pilaster.mergeout()") },
			func() error { return r.measure(ctx, "after mergeout") },
		)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return errors.Join(append(r.wrong, replica.printPeakMemory())...)
}

func (r *queryRun) readQueries(ctx context.Context) error {
	all, err := r.read(ctx, r.duck)
	for i, q := range all {
		if len(r.Queries) == 0 || slices.Contains(r.Queries, i+1) {
			r.queries = append(r.queries, q)
		}
	}
	return err
}

// askPostgres gets the right answers. Postgres is slow enough that it gets only one timed run.
func (r *queryRun) askPostgres(ctx context.Context) error {
	progress("querying Postgres")
	for i := range r.queries {
		q := &r.queries[i]
		var err error
		q.postgres, err = warmTime(1, func() (err error) {
			q.want, err = fetchRows(ctx, r.postgres, q.sql)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s on Postgres: %w", q.name, err)
		}
	}
	return nil
}

func (r *queryRun) firstCopy(ctx context.Context, replica *pilaster) error {
	progress("copying to Pilaster")
	ours, err := timed(func() (err error) {
		r.replica, err = replica.start(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.printSizes(ctx, replica); err != nil {
		return err
	}
	rows := [][]string{{"", "seconds", "Pilaster's speed / theirs"}, {"Pilaster", seconds(ours), ""}}
	if r.NativeCopy {
		theirs, err := r.nativeCopy(ctx, &lab{dir: replica.dir, source: replica.source})
		if err != nil {
			return err
		}
		rows = append(rows, []string{"Native subscription", seconds(theirs), ratio(theirs, ours)})
	}
	printTable(fmt.Sprintf("%s SF%g: first copy", r.title, r.scale), rows...)
	return nil
}

func (r *queryRun) nativeCopy(ctx context.Context, l *lab) (_ time.Duration, err error) {
	progress("copying by a native subscription")
	defer func() { err = errors.Join(err, l.close()) }()
	subscriber, err := l.newNative(ctx, r.postgres)
	if err != nil {
		return 0, err
	}
	return timed(func() error {
		_, err := subscriber.start(ctx)
		return err
	})
}

func (r *queryRun) printSizes(ctx context.Context, replica *pilaster) error {
	var heap int64
	heapErr := r.postgres.QueryRow(ctx, "SELECT sum(pg_table_size(relid))::bigint FROM pg_stat_user_tables").Scan(&heap)
	ours, ourErr := diskUsage(replica.data)
	duck, duckErr := diskUsage(r.duck.path)
	if err := errors.Join(heapErr, ourErr, duckErr); err != nil {
		return err
	}
	printTable(fmt.Sprintf("%s SF%g: size on disk", r.title, r.scale),
		[]string{"", "MB", "Pilaster's size / theirs"},
		[]string{"Pilaster", megabytes(ours), ""},
		[]string{"DuckDB", megabytes(duck), ratio(ours, duck)},
		[]string{"Postgres, without indexes", megabytes(heap), ratio(ours, heap)})
	return nil
}

// change writes to all three engines, and lets the peers settle.
func (r *queryRun) change(ctx context.Context) error {
	progress("inserting, updating and deleting")
	if err := r.duck.execute(ctx, append(r.changes, "CHECKPOINT")...); err != nil {
		return err
	}
	if err := execute(ctx, r.postgres, append(r.changes, "VACUUM ANALYZE", "CHECKPOINT")...); err != nil {
		return err
	}
	if err := r.askPostgres(ctx); err != nil {
		return err
	}
	return catchUp(ctx, r.replica)
}

// measure times each query on Pilaster and DuckDB in turn, so that both meet the same noise.
func (r *queryRun) measure(ctx context.Context, state string) error {
	progress("querying Pilaster and DuckDB %s", state)
	rows := [][]string{{"Query", "Pilaster ms", "DuckDB ms", "Postgres ms", "Pilaster / DuckDB", "Pilaster / Postgres", "Answer"}}
	row := func(name string, ours, duck, postgres time.Duration, verdict string) []string {
		return []string{name, milliseconds(ours), milliseconds(duck), milliseconds(postgres), ratio(ours, duck), ratio(ours, postgres), verdict}
	}
	var allOurs, allDuck, allPostgres []time.Duration
	for _, q := range r.queries {
		duck, err := r.timeDuckDB(ctx, q)
		if err != nil {
			return fmt.Errorf("%s on DuckDB: %w", q.name, err)
		}
		ours, err := r.timePilaster(ctx, q)
		if err != nil {
			r.wrong = append(r.wrong, fmt.Errorf("%s %s: %w", q.name, state, err))
			rows = append(rows, []string{q.name, "", milliseconds(duck), milliseconds(q.postgres), "", "", "WRONG"})
			continue
		}
		rows = append(rows, row(q.name, ours, duck, q.postgres, "equal"))
		allOurs, allDuck, allPostgres = append(allOurs, ours), append(allDuck, duck), append(allPostgres, q.postgres)
	}
	if len(allOurs) > 0 {
		rows = append(rows, row("Geometric mean", geometricMean(allOurs), geometricMean(allDuck), geometricMean(allPostgres),
			fmt.Sprintf("%d of %d", len(allOurs), len(r.queries))))
	}
	printTable(fmt.Sprintf("%s SF%g: %s", r.title, r.scale, state), rows...)
	return nil
}

// timeDuckDB checks only the number of rows, as DuckDB's result types are not Postgres's.
func (r *queryRun) timeDuckDB(ctx context.Context, q benchQuery) (time.Duration, error) {
	return warmTime(r.Runs, func() error {
		n, err := r.duck.countRows(ctx, cmp.Or(q.duckSQL, q.sql))
		if err == nil && n != len(q.want.Rows) {
			return fmt.Errorf("got %d rows, want %d", n, len(q.want.Rows))
		}
		return err
	})
}

// timePilaster checks the answer of every run, once the clock has stopped.
func (r *queryRun) timePilaster(ctx context.Context, q benchQuery) (time.Duration, error) {
	var answers []*answer.Answer
	elapsed, err := warmTime(r.Runs, func() error {
		got, err := fetchRows(ctx, r.replica, q.sql)
		answers = append(answers, got)
		return err
	})
	for _, got := range answers {
		if err == nil {
			err = answer.Compare(q.sql, q.want, got)
		}
	}
	return elapsed, err
}

// warmTime is the median time of some runs that follow an untimed one.
func warmTime(runs int, work func() error) (time.Duration, error) {
	times := make([]time.Duration, 1+runs)
	for i := range times {
		var err error
		if times[i], err = timed(work); err != nil {
			return 0, err
		}
	}
	return percentile(times[1:], 0.5), nil
}

// fetchRows is answer.Fetch for a query that must succeed.
func fetchRows(ctx context.Context, conn *pgx.Conn, sql string) (*answer.Answer, error) {
	a, err := answer.Fetch(ctx, conn, sql)
	if err == nil && a.Error != nil {
		return nil, a.Error
	}
	return a, err
}
