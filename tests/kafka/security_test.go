package kafka

import (
	"strings"
	"testing"

	"pilaster/tests/harness"
	"pilaster/tests/localkafka"
)

func TestTLSAndSASL(t *testing.T) {
	l := newLab(t)
	l.create("t", 1)
	l.send("t", 0, record{value: `{"n":1}`})
	secure, trust := l.broker.SecureAddress+"/"+l.prefix, "?rootcert="+l.broker.Authority
	login := "kafka://" + localkafka.User + ":" + localkafka.Password + "@"
	mutual := "kafka://" + l.broker.MutualAddress + "/" + l.prefix + trust
	for url, says := range map[string]string{
		login + secure + trust:                                               "Tables to replicate: 1",
		login + secure + trust + "&sasl=scram-sha-256":                       "Tables to replicate: 1",
		login + secure + trust + "&sasl=plain":                               "Tables to replicate: 1",
		"kafka://reader:wrong-secret@" + secure + trust:                      "refused the login",
		"kafka://u:wrong-secret@" + secure + trust + "&sasl=plain":           "refused the login",
		"kafka://" + secure + trust:                                          "may want a login",
		login + secure + "?tls=true":                                         "certificate",
		login + secure:                                                       "TLS",
		login + l.broker.Address + "/" + l.prefix:                            "does not take a login",
		l.url() + "?tls=true":                                                "TLS",
		mutual:                                                               "client certificate",
		mutual + "&cert=" + l.broker.Identity:                                "Tables to replicate: 1",
		mutual + "&cert=" + l.broker.Authority + "&key=" + l.broker.Identity: "Tables to replicate: 1",
		l.url() + "x":                                                        "no topic has the prefix",
	} {
		_, output := harness.Command(t, "check", url, "--data", l.dir)
		if harness.Says(t, output, says); strings.Contains(output, "secret") {
			t.Errorf("a password is in: %s", output)
		}
	}
	process := harness.Launch(t, login+secure+trust, l.dir)
	harness.Check(t, process.AwaitReady(harness.Patience(t)))
	expect(t, connect(t, process, l.prefix), "SELECT n FROM t", "1")
	if strings.Contains(process.Output()+readFile(t, l.dir, "sources.json"), localkafka.Password) {
		t.Error("the password was written down")
	}
}
