package setting

import (
	_ "embed"
	"math"
	"slices"
	"strings"
	"time"

	"pilaster/internal/types"
	"pilaster/safets"
)

type definition struct {
	name    string
	initial string
	assign  assignFunc // nil if the setting cannot be changed
	// follows is set for a transaction's own setting, and names the one that gives its default.
	follows string
	// privileged is set if Postgres lets only a superuser change it.
	privileged bool
}

// assignFunc checks a value, gives it effect in v, and returns it as SHOW prints it.
type assignFunc func(v *Values, name, value string) (string, error)

var reported = []string{
	"application_name", "client_encoding", "DateStyle", "default_transaction_read_only", "in_hot_standby",
	"integer_datetimes", "IntervalStyle", "is_superuser", "scram_iterations", "search_path", "server_encoding",
	"server_version", "session_authorization", "standard_conforming_strings", "TimeZone",
}

// unlisted are the settings that SHOW ALL and pg_settings leave out.
var unlisted = []string{"is_superuser", "role", "session_authorization", "default_with_oids", "ssl_renegotiation_limit"}

var definitions = map[string]*definition{}

func define(name, initial string, assign assignFunc) *definition {
	def := &definition{name: name, initial: initial, assign: assign}
	definitions[strings.ToLower(name)] = def
	return def
}

func init() {
	defineInert()
	defineHonoured()
	defineTransactionModes()
	defineFixed()
}

func defineHonoured() {
	define("TimeZone", "UTC", assignTimeZone)
	define("search_path", `"$user", public`, assignSearchPath)
	define("DateStyle", "ISO, MDY", assignDateStyle)
	define("IntervalStyle", "postgres", enum(intervalStyles...).then(func(v *Values, style string) {
		v.Format.Intervals = types.IntervalStyle(slices.Index(intervalStyles, style))
	}))
	define("bytea_output", "hex", enum("escape", "hex").then(func(v *Values, form string) { v.Format.EscapedBytes = form == "escape" }))
	// A function that cannot follow a locale says so.
	define("lc_monetary", "C", assignFunc(anything).then(func(v *Values, locale string) { v.Format.Monetary = locale }))
	define("lc_numeric", "C", anything)
	define("lc_time", "C", anything)
	define("pilaster.materialized_views", "refuse", enum("refuse", "compute").then(func(v *Values, way string) { v.ComputeViews = way == "compute" }))
	define("application_name", "", assignApplicationName)
	define("extra_float_digits", "1", integer(nil, -15, 3, func(v *Values, n int) { v.Format.ExtraFloatDigits = n }))
	define("pilaster.read", "safe", enum("safe", "strong").then(func(v *Values, read string) { v.Strong = read == "strong" }))
	define("pilaster.as_of", "", assignMoment)
	define("pilaster.max_staleness", "1h", integer(milliseconds, 0, int(safets.MaxStaleness.Milliseconds()), func(v *Values, n int) {
		v.MaxStaleness = time.Duration(n) * time.Millisecond
	}))
	define("pilaster.route", "auto", enum("auto", "primary").then(func(v *Values, where string) { v.OnPrimary = where == "primary" }))
	define("pilaster.optimize", "on", boolean.then(func(v *Values, on string) { v.Optimize = on == "on" }))
	define("pilaster.projections", "on", enum("on", NeverProject, AlwaysProject).then(func(v *Values, when string) { v.Projections = when }))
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
// accepted without effect where nothing can be written, because some drivers begin every transaction with it.
func defineTransactionModes() {
	staysOn := func(v *Values, name, value string) (string, error) {
		value, err := boolean(v, name, value)
		if !v.writable {
			value = "on"
		}
		return value, err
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
		"ssl": "on", "superuser_reserved_connections": "0", "autovacuum": "off", "max_wal_senders": "0",
		"data_directory_mode": "0700", "log_file_mode": "0600", "unix_socket_permissions": "0777",
	} {
		define(name, value, nil)
	}
	for _, def := range []definition{
		{name: "standard_conforming_strings", initial: "on", assign: boolean},
		{name: "array_nulls", initial: "on", assign: boolean},
		{name: "transform_null_equals", initial: "off", assign: boolean},
		{name: "quote_all_identifiers", initial: "off", assign: boolean},
		{name: "timezone_abbreviations", initial: "Default", assign: anything},
		{name: "default_with_oids", initial: "off", assign: boolean},
		{name: "ssl_renegotiation_limit", initial: "0", assign: integer(nil, 0, 0, nil)},
	} {
		define(def.name, def.initial, def.assign.only(def.initial))
	}
	define("client_encoding", "UTF8", assignEncoding)
	define("jit", "off", boolean)
	define(authorizationName, "", assignRole)
	define(roleName, NoRole, assignRole)
	define("row_security", "on", boolean.then(func(v *Values, on string) { v.Who.NoRowSecurity = on == "off" }))
}
