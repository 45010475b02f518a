package localkafka

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// Registry stands in for a schema registry. Apicurio's converter writes to it, and it is read as Confluent's is.
type Registry struct {
	*httptest.Server
	// Down makes it refuse readers.
	Down atomic.Bool

	mu         sync.Mutex
	schemas    []string
	references map[int][]map[string]any // by id
}

// StartRegistry runs a registry until it is closed.
func StartRegistry() *Registry {
	r, mux := &Registry{references: map[int][]map[string]any{}}, http.NewServeMux()
	mux.HandleFunc("POST /apis/registry/v2/groups/{group}/artifacts", func(w http.ResponseWriter, request *http.Request) {
		schema, _ := io.ReadAll(request.Body) // a schema that is cut short fails its reader
		id := r.Register(string(schema))
		_ = json.NewEncoder(w).Encode(map[string]any{
			"id": request.Header.Get("X-Registry-ArtifactId"), "type": "AVRO", "version": "1", "globalId": id, "contentId": id,
		})
	})
	read := func(w http.ResponseWriter, request *http.Request, id int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case r.Down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		case id < 1 || id > len(r.schemas):
			http.NotFound(w, request)
		default:
			_ = json.NewEncoder(w).Encode(map[string]any{"schema": r.schemas[id-1], "references": r.references[id]})
		}
	}
	for _, pattern := range []string{"GET /schemas/ids/{id}", "GET /subjects/{subject}/versions/{id}"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			id, _ := strconv.Atoi(request.PathValue("id"))
			read(w, request, id)
		})
	}
	mux.HandleFunc("GET /schemas/guids/{guid}", func(w http.ResponseWriter, request *http.Request) {
		guid := request.PathValue("guid")
		id, _ := strconv.ParseInt(guid[max(0, len(guid)-8):], 16, 64)
		read(w, request, int(id))
	})
	r.Server = httptest.NewServer(mux)
	return r
}

// Register returns a schema's id, which is also the end of its GUID and its version. It refers to the schemas with the given ids.
func (r *Registry) Register(schema string, references ...int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.schemas, schema) {
		r.schemas = append(r.schemas, schema)
	}
	id := slices.Index(r.schemas, schema) + 1
	for _, other := range references {
		r.references[id] = append(r.references[id], map[string]any{"subject": "a/subject", "version": other})
	}
	return id
}

// Avro returns the settings with which a connector writes Avro in Confluent's framing.
func (r *Registry) Avro() Properties {
	settings := Properties{"schema.name.adjustment.mode": "avro"}
	for _, side := range []string{"key.converter", "value.converter"} {
		registry := side + ".apicurio.registry."
		settings.with(Properties{
			side: "io.apicurio.registry.utils.converter.AvroConverter", registry + "url": r.URL + "/apis/registry/v2",
			registry + "auto-register": "true", registry + "as-confluent": "true", registry + "headers.enabled": "false",
			registry + "use-id": "contentId", registry + "dereference-schema": "true",
		})
	}
	return settings
}
