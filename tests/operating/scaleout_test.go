//go:build runtimes

package operating

import (
	"testing"

	"pilaster/internal/locals3"
	"pilaster/internal/pgtest"
	"pilaster/internal/s3test"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestComposeReaderFollowsTheWriter(t *testing.T) {
	t.Parallel()
	all := services(t, "compose.yaml")
	writer, reader := all["writer"], all["reader"]
	identities := read(t, composeDir+"seaweedfs/s3.json")
	for _, s := range []service{writer, reader, all["trino"]} {
		harness.Says(t, identities, `"accessKey": "`+s.Environment["AWS_ACCESS_KEY_ID"]+`", "secretKey": "`+s.Environment["AWS_SECRET_ACCESS_KEY"]+`"`)
	}
	if writer.Environment["PILASTER_STORE"] != reader.Environment["PILASTER_STORE"] {
		t.Error("the two have different stores")
	}
	store, source := s3test.NewURL(t), openShop(t, all)
	writer.Environment["PILASTER_STORE"], writer.Environment["PILASTER_ICEBERG"] = store, s3test.NewURL(t)
	delete(writer.Environment, "PILASTER_ADVERTISE")
	replicate(t, writer, source)

	dir := t.TempDir()
	process, err := launch.Serve(harness.Binary(t), store, launch.DatabaseOf(source), dir, locals3.Env(locals3.ReadOnlyKey))
	harness.Check(t, err)
	defer func() { harness.Check(t, process.Shutdown()) }()
	harness.Check(t, process.AwaitReady(harness.Patience(t)))
	if status, output := harness.Command(t, append(reader.Healthcheck.Test[2:], "--data", dir)...); status != 0 {
		t.Errorf("the health check fails: %s", output)
	}
	const count = "SELECT count(*) FROM orders"
	conn, placed := pgtest.Connect(t, process.URL), pgtest.Value[int64](t, pgtest.Connect(t, source), count)
	pgtest.Exec(t, conn, "SET pilaster.read = 'strong'")
	if seen := pgtest.Value[int64](t, conn, count); seen < placed {
		t.Errorf("the reader has %d of %d orders", seen, placed)
	}
}
