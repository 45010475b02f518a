package localkafka

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"pilaster/connectors/kafka/wire"
)

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

// Connect is a Kafka Connect worker that runs Debezium's connectors.
type Connect struct {
	program
	address string

	mu    sync.Mutex
	files []string // of its settings, and of each connector's
}

// Debezium returns the settings that the manual asks for, to follow a postgres:// or mysql:// database into topics with a prefix.
func Debezium(source, prefix string, more Properties) Properties {
	address, _ := url.Parse(source) // it is that of a local server
	password, _ := address.User.Password()
	database := strings.TrimPrefix(address.Path, "/")
	settings := Properties{
		"name": prefix, "topic.prefix": prefix, "poll.interval.ms": "10", "retriable.restart.connector.wait.ms": "500",
		"database.hostname": address.Hostname(), "database.port": address.Port(),
		"database.user": address.User.Username(), "database.password": password,
		"provide.transaction.metadata": "true", "skipped.operations": "none", "column.propagate.source.type": ".*",
		"key.converter": jsonConverter, "value.converter": jsonConverter,
		"value.converter.replace.null.with.default": "false",
	}
	if address.Scheme == "mysql" {
		return settings.with(Properties{
			"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.include.list": database,
			"database.server.id":      strconv.Itoa(int(crc32.ChecksumIEEE([]byte(prefix))>>2) + 2),
			"schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory", "schema.history.internal.file.filename": prefix + ".history",
			"bigint.unsigned.handling.mode": "precise",
		}).with(more)
	}
	return settings.with(Properties{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "database.dbname": database,
		"plugin.name": "pgoutput", "slot.name": prefix, "publication.name": prefix, "interval.handling.mode": "string",
	}).with(more)
}

// StartConnect runs a worker, without waiting for it.
func (b *Broker) StartConnect() (*Connect, error) {
	c := &Connect{files: []string{"worker.properties"}}
	err := c.configure(b)
	if err == nil {
		err = c.Resume()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Kafka Connect: %w", err), c.Close())
	}
	return c, nil
}

func (c *Connect) configure(b *Broker) (err error) {
	if err := c.prepare(); err != nil {
		return err
	}
	if c.address, err = freeAddress(); err != nil {
		return err
	}
	return Properties{
		"bootstrap.servers": b.Address, "listeners": "http://" + c.address, "plugin.discovery": "service_load",
		"key.converter": jsonConverter, "value.converter": jsonConverter,
		"offset.storage.file.filename": c.path("offsets"), "offset.flush.interval.ms": "2000",
	}.write(c.path(c.files[0]))
}

// Resume starts a worker that was killed. It goes on from the offsets that it had stored, and so repeats some changes.
func (c *Connect) Resume() error {
	return c.start("org.apache.kafka.connect.cli.ConnectStandalone", c.files...)
}

// Add starts a connector.
func (c *Connect) Add(ctx context.Context, settings Properties) error {
	file := settings["name"] + ".properties"
	c.mu.Lock()
	c.files = append(c.files, file)
	c.mu.Unlock()
	return errors.Join(settings.write(c.path(file)), c.call(ctx, http.MethodPut, settings["name"]+"/config", settings))
}

// Remove stops a connector for good.
func (c *Connect) Remove(ctx context.Context, name string) error {
	c.mu.Lock()
	c.files = slices.DeleteFunc(c.files, func(file string) bool { return file == name+".properties" })
	c.mu.Unlock()
	return c.call(ctx, http.MethodDelete, name, nil)
}

// call repeats a request while the worker is starting.
func (c *Connect) call(ctx context.Context, method, path string, body any) error {
	content, err := json.Marshal(body)
	return cmp.Or(c.Await(ctx, func() bool {
		request, _ := http.NewRequestWithContext(ctx, method, "http://"+c.address+"/connectors/"+path, bytes.NewReader(content))
		request.Header.Set("Content-Type", "application/json")
		response, failure := http.DefaultClient.Do(request)
		if failure != nil {
			return false
		}
		defer response.Body.Close()
		if answer, _ := io.ReadAll(response.Body); response.StatusCode == http.StatusBadRequest {
			err = fmt.Errorf("the connector was refused: %s", answer)
		}
		return err != nil || response.StatusCode < http.StatusMultipleChoices
	}), err)
}

// MarkerTable is for Settle to write to.
const MarkerTable = "CREATE TABLE markers (token varchar(40) PRIMARY KEY);"

// Settle returns once the topics have all that a database has committed, its snapshot included. The database
// has the MarkerTable, whose topic is given, and exec runs SQL on it.
func (c *Connect) Settle(ctx context.Context, b *Broker, topic string, exec func(sql string) error) error {
	client := &wire.Client{Brokers: []string{b.Address}}
	defer client.Close()
	for range 2 { // the first may come as part of the snapshot
		token := rand.Text()
		if err := exec("INSERT INTO markers VALUES ('" + token + "')"); err != nil {
			return err
		}
		log := &wire.Log{Topic: topic, Leader: b.Address, Limit: 1 << 20}
		if err := c.Await(ctx, func() bool {
			log.Records = nil
			return client.Fetch(ctx, []*wire.Log{log}, time.Second) == nil &&
				slices.ContainsFunc(log.Records, func(r wire.Record) bool { return bytes.Contains(r.Value, []byte(token)) })
		}); err != nil {
			return err
		}
	}
	return nil
}
