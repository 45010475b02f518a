package admin

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"pilaster/replica/report"
)

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s.options}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// collector reads everything at each scrape.
type collector struct{ Options }

// Describe promises nothing, since which metrics there are depends on the sources.
func (collector) Describe(chan<- *prometheus.Desc) {}

// emitter puts out metrics with some labels.
type emitter struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (e emitter) with(name, value string) emitter {
	return emitter{e.out, append(slices.Clip(e.names), name), append(slices.Clip(e.values), value)}
}

func (e emitter) emit(kind prometheus.ValueType, name, help string, value float64) {
	// A name that is not UTF-8 is the only error, and costs that one series.
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("pilaster_"+name, help, e.names, nil), kind, value, e.values...); err == nil {
		e.out <- metric
	}
}

func gauge[N int | int64 | float64](e emitter, name, help string, value N) {
	e.emit(prometheus.GaugeValue, name, help, float64(value))
}

func counter[N int64 | float64](e emitter, name, help string, value N) {
	e.emit(prometheus.CounterValue, name+"_total", help, float64(value))
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	e, all, work := emitter{out: out}, c.Replica.Report(), c.Engine.Statistics()
	gauge(e.with("version", c.Version), "build_info", "Always 1, with the version as a label.", 1)
	gauge(e, "ready", "1 while /readyz answers 200.", flag(all.Ready))
	gauge(e, "disk_free_bytes", "Room left on the data directory's file system.", all.Disk.FreeBytes)
	gauge(e, "disk_size_bytes", "Size of the data directory's file system.", all.Disk.TotalBytes)
	gauge(e, "sessions", "SQL sessions that are open.", len(work.Sessions))
	gauge(e, "query_memory_bytes", "Memory that running queries hold.", work.MemoryUsed)
	counter(e, "queries", "Queries planned.", work.Statements)
	counter(e, "statement_errors", "Statements that failed.", work.Errors)
	counter(e, "statement_seconds", "Time spent on statements.", work.Busy.Seconds())
	counter(e, "failed_logins", "Logins of SQL clients that were refused.", c.Login.Failures())
	for database, age := range work.GrantsAge {
		gauge(e.with("database", database), "grants_age_seconds", "How long ago the source last confirmed its roles' grants.", age.Seconds())
	}
	if p := c.Passthrough; p != nil {
		const help = "Statements of the source's roles, by where they ran."
		counter(e.with("runs_on", "replica"), "passthrough_statements", help, p.OnReplica.Load())
		counter(e.with("runs_on", "primary"), "passthrough_statements", help, p.OnPrimary.Load())
		gauge(e, "passthrough_connections", "Connections that sessions have open to the primary.", p.Links.Load())
	}
	collectStore(e, all.Store)
	for i := range all.Sources {
		collectSource(e.with("database", all.Sources[i].Database), &all.Sources[i])
	}
}

func collectSource(e emitter, s *report.Source) {
	gauge(e, "source_up", "1 while the source is being copied or followed.", flag(s.Error == "" && s.State != "connecting"))
	gauge(e, "behind_seconds", "How long ago readers last had all that the source had committed, to within two seconds.", s.BehindSeconds)
	counter(e, "changes", "Row changes applied.", s.Changes)
	counter(e, "transactions", "Source transactions applied.", s.Transactions)
	if s.LagSeconds != nil {
		gauge(e, "lag_seconds", "How long the newest transaction took to become visible.", *s.LagSeconds)
	}
	if s.RetainedBytes != nil {
		gauge(e, "retained_wal_bytes", "Log that the source held back for the replica when it was last reached.", *s.RetainedBytes)
	}
	if s.RetainedLimitBytes != nil {
		gauge(e, "retained_wal_limit_bytes", "Retained log past which the source drops the slot.", *s.RetainedLimitBytes)
	}
	gauge(e, "history_retain_seconds", "How far back history is to reach.", s.History.RetainSeconds)
	gauge(e, "history_window_seconds", "How far back history reaches.", s.History.WindowSeconds)
	gauge(e, "history_shortened", "1 while history reaches less far for want of disk.", flag(s.History.Shortened))
	gauge(e, "history_bytes", "Size of history on disk.", s.History.Bytes)
	gauge(e, "history_limit_bytes", "Size past which history is shortened.", s.History.LimitBytes)
	gauge(e, "clones", "Clones and undropped tables.", s.History.Clones)
	gauge(e, "clone_bytes", "Size on disk of the rows that only clones have.", s.History.CloneBytes)
	for kind, done := range s.Mover.Done {
		counter(e.with("kind", kind), "mover_jobs", "Jobs that the mover has finished.", done)
	}
	collectIceberg(e, s.Iceberg)
	var stored, delta int64
	for i, t := range s.Tables {
		if stored, delta = stored+t.StoredBytes, delta+t.DeltaBytes; i < shownRows {
			table := e.with("schema", t.Schema).with("table", t.Name)
			gauge(table, "table_rows", "Live rows, for the 200 largest tables.", t.Rows)
			gauge(table, "table_stored_bytes", "Size on disk, for the 200 largest tables.", t.StoredBytes)
		}
	}
	for state, tables := range s.TableStates() {
		gauge(e.with("state", state), "tables", "Tables in each state.", tables)
	}
	gauge(e, "stored_bytes", "Size of the tables on disk.", stored)
	gauge(e, "delta_bytes", "Memory of the changes that are not yet in containers.", delta)
	for _, p := range s.Projections {
		projection := e.with("projection", p.Name)
		gauge(projection, "projection_stored_bytes", "Size of a projection on disk.", p.StoredBytes)
		counter(projection, "projection_uses", "Queries that have read a projection.", p.Uses)
	}
}
