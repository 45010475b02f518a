package system

import (
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// These answer as on a standby that has no JIT, NUMA or log file: it assigns no transaction ids, and writes nothing.
func init() {
	for _, signature := range []string{
		"pg_jit_available pg_numa_available pg_is_wal_replay_paused () bool", "pg_trigger_depth () int4", "pg_notification_queue_usage () float8",
	} {
		function.Define(signature, function.Words(func(*function.Row) (int64, error) { return 0, nil }), function.IsTotal)
	}
	for _, signature := range []string{"txid_current_if_assigned () int8", "pg_current_xact_id_if_assigned () xid8", "pg_current_logfile (text?) text"} {
		function.Define(signature, function.Items(func(*function.Row) ([]byte, error) { return nil, nil }), function.IsTotal)
	}
	function.DefineSet("pg_listening_channels () text", func(*function.Call, []types.Value) (nextFunc, error) {
		return func(*vector.Vector, int) error { return nil }, nil
	})
	readOnly := sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot assign ids or send notifications in a read-only transaction")
	unused := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no sequence has been advanced in this session")
	recovering := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "recovery is in progress").WithHint("The view pilaster.sources tells how far the replica has come.")
	for signature, err := range map[string]error{
		"txid_current () int8": readOnly, "pg_current_xact_id () xid8": readOnly, "pg_notify (text text) void": readOnly,
		"nextval (regclass) int8": readOnly, "setval (regclass int8 bool?) int8": readOnly, "currval (regclass) int8": unused, "lastval () int8": unused,
		"pg_current_wal_lsn pg_current_wal_insert_lsn pg_current_wal_flush_lsn () pg_lsn": recovering,
	} {
		function.Define(signature, func(*function.Call, []*vector.Vector, *vector.Vector) error { return err }, function.IsVolatile)
	}
}
