package main

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// release is set when an archive is built.
var release string

// version names this build: by its release, or else as Go has it from the checkout.
func version() string {
	built := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(release, built)
}

const description = `A column replica that follows databases and Kafka topics, and answers analytic SQL as PostgreSQL would.

Try pilaster demo first. Exit statuses: 1 for a failure, 2 for a mistake in a flag or the config file, 3 if verify finds a difference, 4 if status finds a problem.`

// examples indents its lines, so that they are not filled.
func examples(lines ...string) string { return "Examples:\n\n  " + strings.Join(lines, "\n  ") + "\n" }

// Help gives examples.
func (*demoCommand) Help() string { return examples("pilaster demo", "pilaster demo --orders 5000000") }

// Help gives examples.
func (*runCommand) Help() string {
	return examples("pilaster run postgres://replicator@db.internal/shop --source-password-file secret.txt",
		"PGHOST=db.internal PGDATABASE=shop PGUSER=replicator pilaster run",
		"pilaster run mysql://replicator@db.internal/crm kafka://broker:9092/events --memory 8GB",
		"pilaster run postgres://replicator@db.internal/shop --store s3://acme/shop",
		"pilaster run --config /etc/pilaster/pilaster.toml")
}

// Help gives examples.
func (*serveCommand) Help() string {
	return examples("pilaster serve s3://acme/shop --listen 0.0.0.0:5439 --disk-cache 200GB",
		"pilaster serve 's3://acme/shop?endpoint=http://seaweed:8333'", "pilaster serve file:///mnt/shared/shop")
}

// Help gives examples.
func (*checkCommand) Help() string {
	return examples("pilaster check postgres://replicator@db.internal/shop --tables 'sales.*' > mend.sql")
}

// Help gives examples.
func (*verifyCommand) Help() string {
	return examples("pilaster verify --data /var/lib/pilaster", "pilaster verify --tables orders --repair")
}

// Help gives examples.
func (*designCommand) Help() string {
	return examples("pilaster design --budget 2GiB", "pilaster design --budget 2GiB --apply")
}

// Help gives examples.
func (*detachCommand) Help() string {
	return examples("pilaster detach postgres://replicator@db.internal/shop --data /var/lib/pilaster")
}
