package mysql

import (
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/tests/harness"
)

// TestCheckMendsWhatItFinds runs the report as the script that it is.
func TestCheckMendsWhatItFinds(t *testing.T) {
	eachFlavor(t, func(t *testing.T, shared *mysqltest.Server) {
		r := newRig(t, mysqltest.Start(t, shared.Flavor, "binlog-format=MIXED", "binlog-row-image=MINIMAL"), plain+"CREATE TABLE `odd``name` (n int) ENGINE = MyISAM")
		r.url = r.account("bare")
		for _, lacks := range [][]string{{"binlog_format", "binlog_row_image", "GRANT REPLICATION SLAVE", "GRANT SELECT"}, {"MyISAM", "is ready"}} {
			_, report := harness.Command(t, "check", r.url, "--data", r.dir)
			harness.Says(t, report, lacks...)
			for line := range strings.Lines(report) {
				if strings.Contains(line, ";") && !strings.HasPrefix(line, "--") {
					r.write(strings.Split(line, ";")[0])
				}
			}
		}
		r.source = mysqltest.Connect(t, r.admin)
		r.start().write("INSERT INTO `odd``name` VALUES (1)")
		if got := r.rows("TABLE \"odd`name\""); len(got) != 1 {
			t.Errorf("got %q", got)
		}
		r.stop()
		status, output := harness.Command(t, "detach", r.url, "--data", r.dir)
		if status != 0 {
			t.Error(output)
		}
	})
}

func TestBadURLs(t *testing.T) {
	t.Parallel()
	r := newRig(t, mysqltest.Shared(t, mysqltest.MySQL), plain)
	for url, complaint := range map[string]string{
		strings.Replace(r.url, "secret", "secret2", 1):   "Access denied",
		strings.Replace(r.url, "%2F", "%", 1):            "malformed",
		strings.TrimSuffix(r.url, r.database()):          "needs a user, a host and a database",
		r.admin + "_missing":                             "has no database",
		r.url + "?sslmode=require":                       `unknown parameter "sslmode"`,
		r.url + "?ssl-mode=maybe":                        "VERIFY_IDENTITY",
		r.url + "?ssl-mode=VERIFY_CA":                    "certificate",
		r.url + "?ssl-ca=" + r.server.Dir + "/data/none": "ssl-ca",
	} {
		status, output := harness.Command(t, "check", url, "--data", r.dir)
		if harness.Says(t, output, complaint); status == 0 || strings.Contains(output, "secret") || strings.Contains(output, r.server.Password) {
			t.Errorf("status %d, or a password in: %s", status, output)
		}
	}
	if status, output := harness.Command(t, "check", r.url+"?ssl-ca="+r.server.Dir+"/data/ca.pem", "--data", r.dir); status != 0 {
		t.Error(output)
	}
}
