package localkafka

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// The login that the secure listener takes, by PLAIN and by both kinds of SCRAM.
const (
	User     = "reader"
	Password = "kafka-secret"
)

// Broker is a node in KRaft mode. The first of a cluster is its controller too.
type Broker struct {
	program
	// Address takes anyone in plain text. SecureAddress asks for TLS and SASL, and MutualAddress for a client's certificate.
	Address, SecureAddress, MutualAddress string
	// Authority is a PEM file with the certificate of those two. Identity has its key too, and serves a client.
	Authority, Identity string
	Client              *kafka.Client

	id, cluster, controller string
}

// Start runs a broker, and returns once it takes requests.
func Start(ctx context.Context) (*Broker, error) {
	controller, err := freeAddress()
	if err != nil {
		return nil, err
	}
	return launch(ctx, &Broker{id: firstNode, cluster: base64.RawURLEncoding.EncodeToString([]byte(rand.Text()[:16])), controller: controller})
}

const firstNode = "1"

// StartPeer runs node 2 of the cluster.
func (b *Broker) StartPeer(ctx context.Context) (*Broker, error) {
	return launch(ctx, &Broker{id: "2", cluster: b.cluster, controller: b.controller})
}

func launch(ctx context.Context, b *Broker) (*Broker, error) {
	err := b.format()
	if err == nil {
		b.Client = &kafka.Client{Addr: kafka.TCP(b.Address), Timeout: 2 * time.Minute, Transport: &kafka.Transport{MetadataTTL: 100 * time.Millisecond}}
		err = b.Resume(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Kafka: %w", err), b.Close())
	}
	return b, nil
}

func (b *Broker) format() (err error) {
	if err := b.prepare(); err != nil {
		return err
	}
	for _, address := range []*string{&b.Address, &b.SecureAddress, &b.MutualAddress} {
		if *address, err = freeAddress(); err != nil {
			return err
		}
	}
	const module, listener = "org.apache.kafka.common.security.", "listener.name.sasl_ssl."
	settings := Properties{
		"process.roles": "broker", "node.id": b.id, "log.dirs": b.path("data"),
		"listeners":                 fmt.Sprintf("PLAINTEXT://%s,SASL_SSL://%s,SSL://%s", b.Address, b.SecureAddress, b.MutualAddress),
		"controller.listener.names": "CONTROLLER", "controller.quorum.voters": firstNode + "@" + b.controller,
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT",
		"broker.heartbeat.interval.ms":   "250",

		"offsets.topic.replication.factor": "1", "offsets.topic.num.partitions": "1",
		"transaction.state.log.replication.factor": "1", "transaction.state.log.min.isr": "1", "transaction.state.log.num.partitions": "1",
		"log.cleaner.dedupe.buffer.size": "8000000", "log.cleaner.backoff.ms": "100", "log.index.size.max.bytes": "1000000",

		"ssl.keystore.type": "PEM", "ssl.keystore.location": b.path("key.pem"),
		"ssl.truststore.type": "PEM", "ssl.truststore.location": b.path("authority.pem"), "listener.name.ssl.ssl.client.auth": "required",
		"sasl.enabled.mechanisms":                   "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		listener + "plain.sasl.jaas.config":         fmt.Sprintf("%splain.PlainLoginModule required user_%s=%q;", module, User, Password),
		listener + "scram-sha-256.sasl.jaas.config": module + "scram.ScramLoginModule required;",
		listener + "scram-sha-512.sasl.jaas.config": module + "scram.ScramLoginModule required;",
	}
	if b.id == firstNode {
		settings["process.roles"] += ",controller"
		settings["listeners"] += ",CONTROLLER://" + b.controller
	}
	if err := errors.Join(settings.write(b.path("broker.properties")), b.certify()); err != nil {
		return err
	}
	login := fmt.Sprintf("=[name=%s,password=%s]", User, Password)
	if err := b.start("kafka.tools.StorageTool", "format", "--config", "broker.properties", "--cluster-id", b.cluster,
		"--add-scram", "SCRAM-SHA-256"+login, "--add-scram", "SCRAM-SHA-512"+login); err != nil {
		return err
	}
	return b.explain(b.child.Wait())
}

func (b *Broker) certify() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "broker"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	b.Authority, b.Identity = b.path("authority.pem"), b.path("key.pem")
	return errors.Join(err, os.WriteFile(b.Authority, certificate, 0o600),
		os.WriteFile(b.Identity, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), certificate...), 0o600))
}

// Resume starts a broker that was killed, on the same ports.
func (b *Broker) Resume(ctx context.Context) error {
	if err := b.start("kafka.Kafka", "broker.properties"); err != nil {
		return err
	}
	return b.Await(ctx, func() bool {
		conn, err := kafka.DialContext(ctx, "tcp", b.Address)
		if err != nil {
			return false
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Second)) // the read fails too
		brokers, err := conn.Brokers()
		return err == nil && slices.ContainsFunc(brokers, func(other kafka.Broker) bool { return strconv.Itoa(other.ID) == b.id })
	})
}

// LoseLog takes a partition's records from a broker that was killed, as a power cut would those that it had not synced.
func (b *Broker) LoseLog(topic string, partition int) error {
	return os.Truncate(b.path(fmt.Sprintf("data/%s-%d/%020d.log", topic, partition, 0)), 0)
}

// URL is the source of the topics with a prefix.
func (b *Broker) URL(prefix string) string { return "kafka://" + b.Address + "/" + prefix }

// CreateTopic makes a topic with settings in the form name=value, and returns once it takes records.
func (b *Broker) CreateTopic(ctx context.Context, name string, partitions int, settings ...string) error {
	topic := kafka.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: value})
	}
	response, err := b.Client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err != nil {
		return err
	}
	return cmp.Or(response.Errors[name], b.AwaitPartition(ctx, name, partitions-1))
}

// AwaitPartition returns once a new partition takes records.
func (b *Broker) AwaitPartition(ctx context.Context, topic string, partition int) error {
	return b.Await(ctx, func() bool {
		response, err := b.Client.Fetch(ctx, &kafka.FetchRequest{Topic: topic, Partition: partition, MaxBytes: 1, MaxWait: time.Millisecond})
		return err == nil && response.Error == nil
	})
}
