package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// avroSchema is a writer's schema, and what it is in Connect's terms.
type avroSchema struct {
	root    *avroType
	connect *Schema
}

// avroType is a type as its JSON has it. Named types may contain themselves.
type avroType struct {
	Type            json.RawMessage
	Name, Namespace string
	Fields          []struct {
		Name          string
		Type, Default json.RawMessage
	}
	Items, Values    json.RawMessage
	Symbols          []string
	Size             int
	LogicalType      string
	Precision, Scale int

	ConnectName       string            `json:"connect.name"`
	ConnectType       string            `json:"connect.type"`
	ConnectParameters map[string]string `json:"connect.parameters"`

	kind  string
	parts []*avroType // a record's fields, a union's branches, or the items of an array or a map
}

// connectTypes gives the type in Connect of each kind.
var connectTypes = map[string]string{
	"null": "string", "boolean": "boolean", "int": "int32", "long": "int64", "float": "float", "double": "double", "bytes": "bytes",
	"string": "string", "record": "struct", "enum": "string", "array": "array", "map": "map", "fixed": "bytes",
}

var logicalNames = map[string]string{
	"decimal": decimalName, "uuid": "io.debezium.data.Uuid", "date": "io.debezium.time.Date",
	"time-millis": "io.debezium.time.Time", "time-micros": "io.debezium.time.MicroTime",
	"local-timestamp-millis": "io.debezium.time.Timestamp", "local-timestamp-micros": "io.debezium.time.MicroTimestamp",
	"timestamp-millis": "timestamp-millis", "timestamp-micros": "timestamp-micros",
}

const maxAvroDepth = 100

// parseAvroSchema reads the last of the texts, each of which may name the types of those before it.
func parseAvroSchema(texts ...string) (_ *avroSchema, err error) {
	var root *avroType
	names := avroNames{}
	for _, text := range texts {
		if root, err = names.parse(json.RawMessage(text), "", 0); err != nil {
			return nil, err
		}
	}
	connect := root.inConnect(3) // an envelope, its row, and an array in that
	return &avroSchema{root, connect}, connect.prepare(false)
}

type avroNames map[string]*avroType

func (names avroNames) parse(text json.RawMessage, namespace string, depth int) (*avroType, error) {
	t, name := new(avroType), ""
	var parts []json.RawMessage
	switch {
	case depth > maxAvroDepth:
		return nil, errors.New("it is nested too deeply")
	case json.Unmarshal(text, &name) == nil:
	case json.Unmarshal(text, &parts) == nil:
		t.kind = "union"
	default:
		if err := json.Unmarshal(text, t); err != nil {
			return nil, err
		}
		if json.Unmarshal(t.Type, &name) != nil {
			return names.parse(t.Type, namespace, depth+1)
		}
	}
	if t.kind == "" && connectTypes[name] == "" {
		if named := cmp.Or(names[namespace+"."+name], names[name], names["."+name]); named != nil {
			return named, nil
		}
		return nil, fmt.Errorf("it does not define the type %q", name)
	}
	if t.kind = cmp.Or(t.kind, name); t.Name != "" {
		full := t.Name
		if !strings.Contains(full, ".") {
			full = cmp.Or(t.Namespace, namespace) + "." + full
		}
		names[full], namespace = t, full[:strings.LastIndexByte(full, '.')]
	}
	switch t.kind {
	case "record":
		for _, field := range t.Fields {
			parts = append(parts, field.Type)
		}
	case "array":
		parts = append(parts, t.Items)
	case "map":
		parts = append(parts, t.Values)
	}
	for _, text := range parts {
		part, err := names.parse(text, namespace, depth+1)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, part)
	}
	return t, nil
}

// inConnect describes a type to the given depth. What is deeper, or a true union, is held as JSON.
func (t *avroType) inConnect(depth int) *Schema {
	optional := t.kind == "union"
	if t.kind == "union" && len(t.parts) == 2 && t.parts[0].kind == "null" {
		t = t.parts[1]
	} else if t.kind == "union" && (len(t.parts) == 1 || len(t.parts) == 2 && t.parts[1].kind == "null") {
		t = t.parts[0]
	}
	s := &Schema{Type: cmp.Or(t.ConnectType, connectTypes[t.kind]), Name: t.ConnectName, Optional: optional, Parameters: map[string]string{}}
	if t.kind != "fixed" || t.LogicalType == "decimal" {
		s.Name = cmp.Or(s.Name, logicalNames[t.LogicalType])
	}
	if t.LogicalType == "decimal" {
		s.Parameters["scale"] = strconv.Itoa(t.Scale)
	}
	if t.LogicalType == "decimal" && t.ConnectName == "" { // Connect makes up a precision
		s.Parameters[precisionParameter] = strconv.Itoa(t.Precision)
	}
	maps.Copy(s.Parameters, t.ConnectParameters)
	switch {
	case depth == 0:
	case t.kind == "array":
		s.Items = t.parts[0].inConnect(0)
	case t.kind == "record":
		for i, field := range t.Fields {
			deeper := 1
			if depth == 3 && (field.Name == "before" || field.Name == "after" || field.Name == "source") {
				deeper = 2
			} else if depth == 1 {
				break
			}
			f := t.parts[i].inConnect(deeper)
			f.Field, f.Default = field.Name, field.Default
			if text := ""; f.Type == "bytes" && notNull(f.Default) != nil && json.Unmarshal(f.Default, &text) == nil {
				f.Default, _ = json.Marshal(latin1(text)) // as base64
			}
			s.Fields = append(s.Fields, f)
		}
	}
	return s
}

// latin1 reads bytes as an Avro default spells them.
func latin1(text string) []byte {
	data := []byte{}
	for _, r := range text {
		data = append(data, byte(r))
	}
	return data
}
