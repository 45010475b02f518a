package kafka

import (
	"errors"
	"testing"

	"github.com/segmentio/kafka-go"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
	"pilaster/tests/localkafka"
)

func TestLeadersFailOverAndClustersAreToldApart(t *testing.T) {
	l, ctx := newLab(t), harness.Patience(t)
	other := l.url()
	first, err := localkafka.Start(ctx)
	harness.Check(t, err)
	defer first.Close()
	second, err := first.StartPeer(ctx)
	harness.Check(t, err)
	defer second.Close()
	l.broker = first
	response, err := first.Client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: l.prefix + ".t", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignments: []kafka.ReplicaAssignment{{Partition: 0, Replicas: []int{1, 2}}, {Partition: 1, Replicas: []int{2, 1}}},
	}, {
		Topic: l.prefix + ".unclean", NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignments: []kafka.ReplicaAssignment{{Replicas: []int{2}}},
	}}})
	harness.Check(t, err)
	harness.Check(t, response.Errors[l.prefix+".t"])
	sendToBoth := func(value string) {
		for partition := range 2 {
			harness.Check(t, first.AwaitPartition(harness.Patience(t), l.prefix+".t", partition))
			l.send("t", partition, record{value: value})
		}
	}
	sendToBoth(`{"n":1}`)
	harness.Check(t, first.AwaitPartition(ctx, l.prefix+".unclean", 0))
	l.send("unclean", 0, record{value: `{"n":1}`})
	l.broker = second // the one broker in the URL is the one that fails
	l.start()
	l.has("t", "1 1")
	l.broker = first
	l.has("unclean", "1")
	second.Kill()
	sendToBoth(`{"n":2}`)
	l.await("SELECT sum(n) FROM t", "6")
	l.stop()

	// The broker comes back without the end of a log, which then grows past where it was.
	harness.Check(t, errors.Join(second.LoseLog(l.prefix+".unclean", 0), second.Resume(ctx), first.AwaitPartition(ctx, l.prefix+".unclean", 0)))
	l.send("unclean", 0, record{value: `{"n":2}`}, record{value: `{"n":3}`})

	status, output := harness.Command(t, "run", other, "--data", l.dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	if harness.Says(t, output, "was made from another source"); status != 1 {
		t.Errorf("run ended with status %d", status)
	}
	l.start() // the same cluster, at another address
	l.has("t", "1 1 2 2")
	l.call(l.stopped("unclean", "offset 1", "cut back to offset 0"))
	l.has("unclean", "2 3")

	l.stop()
	first.Kill()
	second.Kill()
	l.process = harness.Launch(t, l.url(), l.dir)
	harness.Check(t, l.process.AwaitServing(harness.Patience(t)))
	l.safe = pgtest.Connect(t, l.process.URL)
	l.await("SELECT state, (SELECT sum(n) FROM t) FROM pilaster.sources", "retrying,6")
}
