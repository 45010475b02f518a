package query

import (
	"time"

	"pilaster/query/optimize"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection"
	"pilaster/query/setting"
)

// offerProjections lets the optimizer put the database's projections into a stream's plan, and has the workload hear of its run.
func (s *Session) offerProjections(st *stream, q *boundQuery, env *optimize.Env) {
	d, settings := s.database, s.Settings()
	if d.Projections == nil || env.Snapshot.IsPast() { // projections keep no history
		return
	}
	chooser, release := &projection.Chooser{Always: settings.Projections == setting.AlwaysProject}, func() {}
	if settings.Projections != setting.NeverProject && !env.Minimal {
		chooser.Projections, release = d.Projections.Acquire(env.Snapshot.Epoch())
	}
	if len(chooser.Projections) > 0 {
		env.Snapshot = env.Snapshot.Lending()
		st.env.Snapshot = env.Snapshot
		chooser.Env = st.env
		env.Substitute = func(c *tree.Context, q *plan.Query) plan.Node { return chooser.Substitute(st.ctx, c, q) }
	}
	st.closed = func(ran time.Duration) {
		if release(); ran == 0 {
			return
		}
		for _, p := range chooser.Used {
			p.Uses.Add(1)
		}
		if len(q.recalled) > 0 { // and none can be made of a clone
			return
		}
		d.Workload.Note(q.Query, projection.Run{Statement: q.source, ParamTypes: q.ParamTypes, Params: env.Params, Settings: settings}, ran)
	}
}
