package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/types"
	"pilaster/query/access"
)

// maxChecks bounds the connections that logins take of the source at once.
const maxChecks = 8

// A role's own search path is in force, so every name is qualified.
const (
	roleSQL = `SELECT session_user, pg_catalog.quote_ident(session_user)::pg_catalog.regrole::pg_catalog.oid, pg_catalog.current_database()`

	// The settings that the role or a database has a default for.
	settingNamesSQL = `SELECT pg_catalog.lower(pg_catalog.split_part(entry, '=', 1))
		FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) entry
		WHERE setrole OPERATOR(pg_catalog.=) ANY (ARRAY[0, $1::pg_catalog.oid])`

	// pg_settings has no row for a name that a user made up, nor for one that only superusers may read, which current_setting refuses.
	settingsSQL = `SELECT n, context, CASE WHEN context OPERATOR(pg_catalog.=) 'user' OR context IS NULL AND (n OPERATOR(pg_catalog.~~) '%.%' OR n OPERATOR(pg_catalog.=) 'role')
			THEN pg_catalog.current_setting(n, true) ELSE setting END
		FROM (SELECT pg_catalog.unnest($1::pg_catalog.text[])
			UNION SELECT pg_catalog.lower(name) FROM pg_catalog.pg_settings
			WHERE name OPERATOR(pg_catalog.~~) '%.%' AND context OPERATOR(pg_catalog.<>) 'user') names (n)
		LEFT JOIN pg_catalog.pg_settings ON pg_catalog.lower(name) OPERATOR(pg_catalog.=) n`
)

// Gate logs in to a source as its roles, each with its own password. It is an access.Gate.
type Gate struct {
	server *Server
	config *pgconn.Config // with nothing that would prove who a client is
	turns  chan struct{}
}

// NewGate returns the gate of the database at a URL. Of that it takes the address and how to trust the server, and
// never a user, a password or a certificate, whether those come from the URL, the environment or a file.
func NewGate(rawURL, database string) (*Gate, error) {
	server, err := newServer(rawURL)
	if err != nil {
		return nil, err
	}
	return server.gate(database), nil
}

// Gate returns the way in which the source's roles log in.
func (s *Source) Gate() access.Gate { return s.server.gate(s.server.origin.Database) }

func (s *Server) gate(database string) *Gate {
	config := s.config.ConnConfig.Config.Copy()
	config.User, config.Password, config.Database, config.RuntimeParams = "", "", database, map[string]string{}
	config.SSLCertMode, config.OAuthTokenProvider = "disable", nil
	secured := []*tls.Config{config.TLSConfig}
	for _, fallback := range config.Fallbacks {
		secured = append(secured, fallback.TLSConfig)
	}
	for _, c := range secured {
		if c != nil {
			c.Certificates, c.GetClientCertificate = nil, nil
		}
	}
	required := config.RequireAuth
	config.RequireAuth = passwordMethods(required, false)
	config.AfterNetConnect = func(_ context.Context, config *pgconn.Config, conn net.Conn) (net.Conn, error) {
		config.RequireAuth = passwordMethods(required, isPrivate(conn))
		return conn, nil
	}
	return &Gate{server: s, config: config, turns: make(chan struct{}, maxChecks)}
}

func isPrivate(conn net.Conn) bool {
	_, encrypted := conn.(*tls.Conn)
	address, overTCP := conn.RemoteAddr().(*net.TCPAddr)
	return encrypted || !overTCP || address.IP.IsLoopback()
}

// passwordMethods lists the ways in which the source may ask for a password, and it must use one. The password itself,
// which LDAP and PAM need, goes over a private connection only. The URL's own require_auth may narrow the list.
func passwordMethods(required string, private bool) string {
	methods := []string{"scram-sha-256", "md5"}
	if private {
		methods = append(methods, "password")
	}
	listed := strings.Split(strings.ReplaceAll(required, " ", ""), ",")
	narrowed := slices.DeleteFunc(slices.Clone(methods), func(method string) bool {
		return slices.Contains(listed, "!"+method) || required != "" && !strings.Contains(required, "!") && !slices.Contains(listed, method)
	})
	if len(narrowed) == 0 { // it describes how the replication role logs in without a password
		narrowed = methods[:1]
	}
	return strings.Join(narrowed, ",")
}

// connect returns a connection whose session user is the given one, and that role.
func (g *Gate) connect(ctx context.Context, user, password string, params map[string]string) (*pgconn.PgConn, types.OID, error) {
	if password == "" {
		return nil, 0, errors.New("the password is empty")
	}
	config := g.config.Copy()
	maps.Copy(config.RuntimeParams, params)
	delete(config.RuntimeParams, "replication")
	config.User, config.Password = user, password
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, 0, refusedError{g.server.explain(err), err}
	}
	identity := conn.ExecParams(ctx, roleSQL, nil, nil, nil, nil).Read()
	if err = identity.Err; err == nil {
		row := identity.Rows[0]
		if string(row[0]) == user && string(row[2]) == config.Database {
			return conn, types.OIDOf(row[1]), nil
		}
		err = fmt.Errorf("the connection is one of role %q to database %q, so a pooler stands in between", row[0], row[2])
	}
	hangUp(conn)
	return nil, 0, err
}

// refusedError reads as its first error, and has the source's own in its chain.
type refusedError struct{ explained, cause error }

func (e refusedError) Error() string   { return e.explained.Error() }
func (e refusedError) Unwrap() []error { return []error{e.explained, e.cause} }

// LogIn implements access.Gate.
func (g *Gate) LogIn(ctx context.Context, user, password string, settings []string) (*access.Login, error) {
	select {
	case g.turns <- struct{}{}:
		defer func() { <-g.turns }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	conn, role, err := g.connect(ctx, user, password, map[string]string{"application_name": "pilaster login", "client_encoding": "UTF8"})
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	login := &access.Login{Role: role, Connect: func(ctx context.Context, params map[string]string) (*pgconn.PgConn, error) {
		conn, now, err := g.connect(ctx, user, password, params)
		if err == nil && now != role {
			hangUp(conn)
			return nil, fmt.Errorf("role %q has been replaced since this session logged in", user)
		}
		return conn, err
	}}
	if err := readSettings(ctx, conn, login, settings); err != nil {
		return nil, fmt.Errorf("read the role's settings: %w", err)
	}
	return login, nil
}

// readSettings asks the source at each login, so that none of its defaults, which may be secrets, is ever stored.
func readSettings(ctx context.Context, conn *pgconn.PgConn, login *access.Login, names []string) error {
	names = append(slices.Clip(names), "role", "row_security")
	defaults := conn.ExecParams(ctx, settingNamesSQL, [][]byte{types.AppendOID(nil, login.Role)}, nil, nil, nil).Read()
	if defaults.Err != nil && !hasCode(defaults.Err, insufficientPrivilege) {
		return defaults.Err
	}
	for _, row := range defaults.Rows {
		if name := string(row[0]); strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	login.Settings = map[string]string{}
	return readValues(ctx, conn, login, names)
}

// unlisted are the settings without a dot that pg_settings leaves out for all roles.
var unlisted = []string{"role", "session_authorization", "is_superuser", "seed"}

func readValues(ctx context.Context, conn *pgconn.PgConn, login *access.Login, names []string) error {
	list, err := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, names, nil)
	if err != nil {
		return err
	}
	values := conn.ExecParams(ctx, settingsSQL, [][]byte{list}, nil, nil, nil).Read()
	if hasCode(values.Err, insufficientPrivilege) { // an extension keeps one of them from the role
		if half := len(names) / 2; half > 0 {
			if err := readValues(ctx, conn, login, names[:half]); err != nil {
				return err
			}
			return readValues(ctx, conn, login, names[half:])
		}
		if strings.Contains(names[0], ".") {
			login.Fixed = append(login.Fixed, names[0])
			return nil
		}
	}
	for _, row := range values.Rows {
		name, scope := string(row[0]), string(row[1])
		if row[2] != nil {
			login.Settings[name] = string(row[2])
		}
		if hidden := scope == "" && !strings.Contains(name, ".") && !slices.Contains(unlisted, name); hidden || scope != "" && scope != "user" {
			login.Fixed = append(login.Fixed, name)
		}
	}
	return values.Err
}
