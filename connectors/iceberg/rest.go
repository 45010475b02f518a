package iceberg

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const (
	namespacesPath = "/v1/{prefix}/namespaces"
	namespacePath  = namespacesPath + "/{namespace}"
	tablesPath     = namespacePath + "/tables"
	tablePath      = tablesPath + "/{table}"
)

// restCatalog has a warehouse for each database.
type restCatalog map[string]*Publisher

// refusal is an error as the REST protocol has it.
type refusal struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}

func refuse(code int, kind, format string, args ...any) *refusal {
	return &refusal{fmt.Sprintf(format, args...), kind, code}
}

type answerFunc func(*http.Request) (any, *refusal)

// Catalog returns a read-only Iceberg REST catalog of the publishers, which are by database. It serves
// each table as of the last complete cut, and leaves logins to the caller.
func Catalog(publishers map[string]*Publisher) http.Handler {
	c, mux := restCatalog(publishers), http.NewServeMux()
	mux.Handle("GET /v1/config", answerFunc(c.config))
	mux.Handle("GET "+namespacesPath, c.within(listNamespaces))
	mux.Handle("GET "+namespacePath, c.within(loadNamespace))
	mux.Handle("GET "+tablesPath, c.within(listTables))
	mux.Handle("GET "+tablePath, c.within(loadTable))
	mux.Handle("/", answerFunc(func(r *http.Request) (any, *refusal) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			return nil, refuse(http.StatusNotFound, "NotFoundException", "The catalog has only namespaces and tables.")
		}
		return nil, refuse(http.StatusForbidden, "ForbiddenException", "Pilaster's catalog is read-only: write to the source.")
	}))
	return mux
}

func (answer answerFunc) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, refused := answer(r)
	w.Header().Set("Content-Type", "application/json")
	if refused != nil {
		w.WriteHeader(refused.Code)
		body = map[string]any{"error": refused}
	} else if r.Method == http.MethodHead {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	_ = json.NewEncoder(w).Encode(body) // a client that has gone needs no answer
}

func (c restCatalog) config(r *http.Request) (any, *refusal) {
	warehouse, databases := r.URL.Query().Get("warehouse"), slices.Sorted(maps.Keys(c))
	if warehouse == "" && len(databases) == 1 {
		warehouse = databases[0]
	}
	if c[warehouse] == nil {
		return nil, refuse(http.StatusNotFound, "NoSuchWarehouseException", "Set the warehouse to a database: %s.", strings.Join(databases, ", "))
	}
	return map[string]any{
		"defaults": map[string]string{}, "overrides": map[string]string{"prefix": c[warehouse].options.Folder},
		"endpoints": []string{"GET " + namespacesPath, "GET " + namespacePath, "HEAD " + namespacePath, "GET " + tablesPath, "GET " + tablePath, "HEAD " + tablePath},
	}, nil
}

func (c restCatalog) within(answer func(*edition, *http.Request) (any, *refusal)) answerFunc {
	return func(r *http.Request) (any, *refusal) {
		for _, p := range c {
			if p.options.Folder != r.PathValue("prefix") {
				continue
			}
			if e := p.last(); e != nil {
				return answer(e, r)
			}
			return nil, refuse(http.StatusServiceUnavailable, "ServiceUnavailableException", "No cut is complete yet. The view pilaster.iceberg says why.")
		}
		return nil, refuse(http.StatusNotFound, "NoSuchWarehouseException", "There is no such database.")
	}
}

// namespaces returns the tables of each, in order.
func (e *edition) namespaces() map[string][]string {
	namespaces := map[string][]string{}
	for n, t := range e.byName {
		if t.metadata != nil {
			namespaces[n.namespace] = append(namespaces[n.namespace], n.table)
		}
	}
	for _, tables := range namespaces {
		slices.Sort(tables)
	}
	return namespaces
}

func (e *edition) tablesOf(namespace string) ([]string, *refusal) {
	if tables := e.namespaces()[namespace]; tables != nil {
		return tables, nil
	}
	return nil, refuse(http.StatusNotFound, "NoSuchNamespaceException", "Namespace does not exist: %s", namespace)
}

func listNamespaces(e *edition, r *http.Request) (_ any, refused *refusal) {
	list := [][]string{}
	if parent := r.URL.Query().Get("parent"); parent != "" {
		_, refused = e.tablesOf(parent)
	} else {
		for _, namespace := range slices.Sorted(maps.Keys(e.namespaces())) {
			list = append(list, []string{namespace})
		}
	}
	return map[string]any{"namespaces": list}, refused
}

func loadNamespace(e *edition, r *http.Request) (any, *refusal) {
	_, refused := e.tablesOf(r.PathValue("namespace"))
	return map[string]any{"namespace": []string{r.PathValue("namespace")}, "properties": map[string]string{}}, refused
}

func listTables(e *edition, r *http.Request) (any, *refusal) {
	tables, refused := e.tablesOf(r.PathValue("namespace"))
	identifiers := make([]any, len(tables))
	for i, table := range tables {
		identifiers[i] = map[string]any{"namespace": []string{r.PathValue("namespace")}, "name": table}
	}
	return map[string]any{"identifiers": identifiers}, refused
}

// loadTable refuses a table that is not part of the cut, since its rows would not go with the others'.
func loadTable(e *edition, r *http.Request) (any, *refusal) {
	n := name{r.PathValue("namespace"), r.PathValue("table")}
	switch t := e.byName[n]; {
	case t == nil:
		return nil, refuse(http.StatusNotFound, "NoSuchTableException", "Table does not exist: %s.%s", n.namespace, n.table)
	case t.metadata == nil:
		return nil, refuse(http.StatusForbidden, "ForbiddenException", "The table is not part of the newest cut: %s", t.reason)
	default:
		return map[string]any{"metadata-location": t.location, "metadata": t.metadata, "config": map[string]string{}}, nil
	}
}
