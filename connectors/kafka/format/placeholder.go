package format

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"fmt"
)

// DefaultPlaceholder is what Debezium sends for a large value that an update kept.
const DefaultPlaceholder = "__debezium_unavailable_value"

// Placeholder knows the forms that one takes in columns of each type.
type Placeholder struct {
	forms             map[string]bool // as compact JSON
	shortest, longest int
}

// NewPlaceholder returns the forms of Debezium's unavailable.value.placeholder.
func NewPlaceholder(text string) Placeholder {
	var numbers []int8
	for _, c := range []byte(text) {
		numbers = append(numbers, int8(c))
	}
	sum := md5.Sum([]byte(text)) // a uuid of version 3
	sum[6], sum[8] = sum[6]&0x0f|0x30, sum[8]&0x3f|0x80
	uuid := fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:])
	hstore, encoded := map[string]string{text: text}, base64.StdEncoding.EncodeToString([]byte(text))

	p := Placeholder{forms: map[string]bool{}, shortest: len(text)}
	for _, form := range []any{text, encoded, fmt.Sprintf("%x", text), []string{text}, []string{encoded}, []string{uuid}, numbers, hstore, compact(hstore)} {
		p.forms[compact(form)] = true
		p.shortest, p.longest = min(p.shortest, len(compact(form))), max(p.longest, len(compact(form)))
	}
	return p
}

func compact(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings and numbers always can be
	return string(bytes.TrimSpace(text.Bytes()))
}

func (p *Placeholder) matches(value []byte) bool {
	if len(value) == 0 || len(value) < p.shortest || len(value) > 2*p.longest {
		return false
	}
	if value[0] != '"' && bytes.IndexByte(value, ' ') >= 0 {
		value = bytes.ReplaceAll(value, []byte(" "), nil)
	}
	return p.forms[string(value)]
}
