package format

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

const maxSchemaBytes, maxReferences = 16 << 20, 1000

// ErrRegistry is wrapped by a failure of the registry, which says nothing against the record.
var ErrRegistry = errors.New("the schema registry fails")

// Registry reads schemas through Confluent's API. It is safe for concurrent use.
type Registry struct {
	URL    *url.URL // with the login, if it needs one
	Client *http.Client

	known sync.Map // a framing to its *avroSchema
}

// The first byte of a framing says how it names the schema.
const (
	byID, idFraming     = 0, 1 + 4
	byGUID, guidFraming = 1, 1 + 16
)

func frame(data, header []byte) (framing, body []byte) {
	if header == nil && len(data) >= idFraming {
		return data[:idFraming], data[idFraming:]
	}
	return header, data
}

// Prepare gets a message's schema, so that reading it need not wait. It fails only with ErrRegistry.
func (r *Reader) Prepare(ctx context.Context, data, schemaID []byte) error {
	if framing, _ := frame(data, schemaID); data != nil && IsAvro(data, schemaID) && r.avro.framing != string(framing) {
		if _, err := r.Registry.schema(ctx, framing); errors.Is(err, ErrRegistry) {
			return err
		}
	}
	return nil
}

func (r *Reader) readAvro(ctx context.Context, data, framing []byte) (Message, error) {
	if framing, data = frame(data, framing); r.Registry == nil {
		return Message{}, errors.New("it looks like Avro, and the source's URL names no ?registry=")
	}
	if r.avro.schema == nil || r.avro.framing != string(framing) {
		schema, err := r.Registry.schema(ctx, framing)
		if err != nil {
			return Message{}, err
		}
		r.avro.schema, r.avro.framing = schema, string(framing)
	}
	text, err := r.avro.transcode(data)
	return Message{r.avro.schema.connect, notNull(text)}, err
}

func (r *Registry) schema(ctx context.Context, framing []byte) (*avroSchema, error) {
	if known, ok := r.known.Load(string(framing)); ok {
		return known.(*avroSchema), nil
	}
	var path, id string
	switch g := framing; {
	case len(g) == idFraming && g[0] == byID:
		path, id = "ids", strconv.FormatUint(uint64(binary.BigEndian.Uint32(g[1:])), 10)
	case len(g) == guidFraming && g[0] == byGUID:
		path, id = "guids", fmt.Sprintf("%x-%x-%x-%x-%x", g[1:5], g[5:7], g[7:9], g[9:11], g[11:])
	default:
		return nil, errors.New("it does not name its schema in Confluent's framing")
	}
	texts, err := r.gather(ctx, nil, map[reference]bool{}, "schemas", path, id)
	if err != nil {
		return nil, err
	}
	schema, err := parseAvroSchema(texts...)
	if err != nil {
		return nil, fmt.Errorf("its schema, %s, cannot be read: %w", id, err)
	}
	r.known.Store(string(framing), schema)
	return schema, nil
}

// gather appends the text of a schema, after those of the schemas that it refers to and that have not been seen.
func (r *Registry) gather(ctx context.Context, texts []string, seen map[reference]bool, path ...string) ([]string, error) {
	answer, err := r.get(ctx, path)
	for _, other := range answer.References {
		if err != nil || seen[other] {
			continue
		}
		if seen[other] = true; len(seen) > maxReferences {
			return nil, fmt.Errorf("its schema refers to more than %d others", maxReferences)
		}
		texts, err = r.gather(ctx, texts, seen, "subjects", url.PathEscape(other.Subject), "versions", strconv.Itoa(other.Version))
	}
	return append(texts, answer.Schema), err
}

type reference struct {
	Subject string
	Version int
}

type registered struct {
	Schema, SchemaType string
	References         []reference
}

func (r *Registry) get(ctx context.Context, path []string) (answer registered, err error) {
	failure := func(cause any) (registered, error) {
		return registered{}, fmt.Errorf("%w at %s: %v", ErrRegistry, r.URL.Host, cause)
	}
	address := r.URL.JoinPath(path...)
	if path[0] == "subjects" { // records outlive the versions that they refer to
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&deleted=true", "&")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return failure("its URL is malformed")
	}
	response, err := r.Client.Do(request)
	if err != nil {
		return failure(errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return answer, fmt.Errorf("the registry at %s has no schema %s, or the record is not in Confluent's framing",
			r.URL.Host, strings.TrimPrefix(strings.Join(path[1:], "/"), "ids/"))
	} else if response.StatusCode != http.StatusOK {
		return failure(response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxSchemaBytes)).Decode(&answer); err != nil {
		return failure(err)
	}
	if answer.SchemaType != "" && answer.SchemaType != "AVRO" {
		return answer, fmt.Errorf("its schema is %s, and only Avro is read from a registry", answer.SchemaType)
	}
	return answer, nil
}
