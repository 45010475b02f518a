package setting

import (
	_ "embed"
	"math"
	"strings"
	"time"
)

// postgresNames lists the settings of Postgres, which tells 0A000 from 42704.
//
//go:embed postgres_names.txt
var postgresNames string

type definition struct {
	name    string
	initial string
	assign  assignFunc // nil if the setting cannot be changed
	// follows is set for a transaction's own setting, and names the one that gives its default.
	follows string
}

// assignFunc checks a value, gives it effect in v, and returns it as SHOW prints it.
type assignFunc func(v *Values, name, value string) (string, error)

var reported = []string{
	"application_name", "client_encoding", "DateStyle", "default_transaction_read_only", "in_hot_standby",
	"integer_datetimes", "IntervalStyle", "is_superuser", "scram_iterations", "search_path", "server_encoding",
	"server_version", "session_authorization", "standard_conforming_strings", "TimeZone",
}

var definitions = map[string]*definition{}

func define(name, initial string, assign assignFunc) *definition {
	def := &definition{name: name, initial: initial, assign: assign}
	definitions[strings.ToLower(name)] = def
	return def
}

func init() {
	defineHonoured()
	defineTransactionModes()
	defineFixed()
	defineInert()
}

func defineHonoured() {
	define("TimeZone", "UTC", assignTimeZone)
	define("search_path", `"$user", public`, assignSearchPath)
	define("application_name", "", assignApplicationName)
	define("extra_float_digits", "1", integer(nil, -15, 3, func(v *Values, n int) { v.Format.ExtraFloatDigits = n }))
	define("pilaster.read", "safe", enum("safe", "strong").then(func(v *Values, read string) { v.Strong = read == "strong" }))
	define("pilaster.optimize", "on", boolean.then(func(v *Values, on string) { v.Optimize = on == "on" }))
	define("pilaster.block_rows", "0", integer(nil, 0, 1<<14, func(v *Values, n int) { v.BlockRows = n }))
	define("client_min_messages", "notice",
		enum("debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error").
			then(func(v *Values, level string) {
				v.Warnings = level != "error"
				v.Notices = v.Warnings && level != "warning"
			}))
	for name, field := range map[string]func(*Values) *time.Duration{
		"statement_timeout":                   func(v *Values) *time.Duration { return &v.StatementTimeout },
		"transaction_timeout":                 func(v *Values) *time.Duration { return &v.TransactionTimeout },
		"idle_session_timeout":                func(v *Values) *time.Duration { return &v.IdleTimeout },
		"idle_in_transaction_session_timeout": func(v *Values) *time.Duration { return &v.IdleInTransactionTimeout },
	} {
		define(name, "0", integer(milliseconds, 0, math.MaxInt32, func(v *Values, n int) {
			*field(v) = time.Duration(n) * time.Millisecond
		}))
	}
}

// Every transaction reads one snapshot, which satisfies any isolation level. READ WRITE is
// accepted without effect, because some drivers begin every transaction with it.
func defineTransactionModes() {
	staysOn := func(v *Values, name, value string) (string, error) {
		_, err := boolean(v, name, value)
		return "on", err
	}
	for _, mode := range []definition{
		{name: "transaction_isolation", initial: "repeatable read", assign: enum("serializable", "repeatable read", "read committed", "read uncommitted")},
		{name: "transaction_read_only", initial: "on", assign: staysOn},
		{name: "transaction_deferrable", initial: "off", assign: boolean},
	} {
		define(mode.name, "", mode.assign).follows = define("default_"+mode.name, mode.initial, mode.assign).name
	}
}

// These would change results, and Pilaster has only one behaviour for each.
func defineFixed() {
	for name, value := range map[string]string{
		"server_version": "18.0", "server_version_num": "180000", "server_encoding": "UTF8",
		"in_hot_standby": "on", "is_superuser": "off", "integer_datetimes": "on", "block_size": "8192",
		"max_identifier_length": "63", "max_index_keys": "32", "max_function_args": "100",
	} {
		define(name, value, nil)
	}
	for _, def := range []definition{
		{name: "IntervalStyle", initial: "postgres", assign: enum("postgres", "postgres_verbose", "sql_standard", "iso_8601")},
		{name: "bytea_output", initial: "hex", assign: enum("escape", "hex")},
		{name: "standard_conforming_strings", initial: "on", assign: boolean},
		{name: "array_nulls", initial: "on", assign: boolean},
		{name: "transform_null_equals", initial: "off", assign: boolean},
		{name: "quote_all_identifiers", initial: "off", assign: boolean},
		{name: "timezone_abbreviations", initial: "Default", assign: anything},
		{name: "lc_monetary", initial: "C", assign: assignFunc(anything).then(func(v *Values, locale string) { v.Format.Monetary = locale })},
		{name: "lc_numeric", initial: "C", assign: anything},
		{name: "lc_time", initial: "C", assign: anything},
	} {
		define(def.name, def.initial, def.assign.only(def.initial))
	}
	define("DateStyle", isoDates, assignDateStyle)
	define("client_encoding", "UTF8", assignEncoding)
	define("session_authorization", "", assignRole)
	define("role", "none", assignRole)
}

// These tune parts of Postgres that Pilaster does not have. Tools send them regardless.
func defineInert() {
	for name := range strings.FieldsSeq(postgresNames) {
		if strings.HasPrefix(name, "enable_") {
			define(name, "on", boolean)
		}
	}
	for name := range strings.FieldsSeq("check_function_bodies escape_string_warning geqo parallel_leader_participation row_security synchronize_seqscans") {
		define(name, "on", boolean)
	}
	define("jit", "off", boolean)
	for name, initial := range map[string]string{"work_mem": "4MB", "maintenance_work_mem": "64MB"} {
		define(name, initial, integer(kilobytes, 64, math.MaxInt32, nil))
	}
	for name := range strings.FieldsSeq("lock_timeout client_connection_check_interval tcp_user_timeout") {
		define(name, "0", integer(milliseconds, 0, math.MaxInt32, nil))
	}
	for name, initial := range map[string]string{
		"max_parallel_workers": "8", "max_parallel_workers_per_gather": "2", "from_collapse_limit": "8",
		"join_collapse_limit": "8", "geqo_threshold": "12", "scram_iterations": "4096", "tcp_keepalives_count": "0",
	} {
		define(name, initial, integer(nil, 0, math.MaxInt32, nil))
	}
	define("plan_cache_mode", "auto", enum("auto", "force_generic_plan", "force_custom_plan"))
	for name, initial := range map[string]string{
		"synchronous_commit": "on", "default_table_access_method": "heap", "default_tablespace": "",
		"restrict_nonsystem_relation_kind": "", "tcp_keepalives_idle": "0", "tcp_keepalives_interval": "0",
		"effective_cache_size": "4GB", "temp_buffers": "8MB", "hash_mem_multiplier": "2", "cursor_tuple_fraction": "0.1",
		"seq_page_cost": "1", "random_page_cost": "4", "cpu_tuple_cost": "0.01", "cpu_operator_cost": "0.0025",
		"parallel_setup_cost": "1000", "parallel_tuple_cost": "0.1", "jit_above_cost": "100000", "lc_messages": "C",
	} {
		define(name, initial, anything)
	}
}
