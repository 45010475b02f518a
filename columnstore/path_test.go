package columnstore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/document"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
)

// generateDocuments returns jsonb with a path of each kind, and some that are not to be stored.
func generateDocuments(r *rand.Rand, rows int) *vector.Vector {
	v := vector.New(types.BytesClass)
	for row := range rows {
		odd := fmt.Sprint(r.IntN(50))
		if row%37 == 5 {
			odd = pick(r, `"x\ty"`, `[1]`, `{"deep": 1}`, "true")
		}
		members := []string{
			fmt.Sprintf(`"s": %q`, pick(r, "", "a", `q"\`, "é\n")), fmt.Sprintf(`"n": %d`, row-7), fmt.Sprintf(`"big": %d`, anyInt(r)),
			fmt.Sprintf(`"x": %d.%d`, r.IntN(9)-4, r.IntN(120)), `"odd": ` + odd, `"either": ` + pick(r, "1", `"1"`), `"list": [1]`,
			fmt.Sprintf(`"in": {"b\"": %s, "s": {"s": {"s": 1, "t": {"s": 2}}}}`, pick(r, "true", "false", "null")),
			fmt.Sprintf(`"long": %q`, strings.Repeat("z", 3*maxMeanBytes)), fmt.Sprintf(`"own%d": 1`, row),
		}
		text := "{" + strings.Join(slices.DeleteFunc(members, func(string) bool { return r.IntN(6) == 0 }), ", ") + "}"
		if r.IntN(15) == 0 {
			text = pick(r, "null", `"s"`, `[{"s": "a"}]`, "{}")
		}
		heap, err := new(document.Parser).AppendCanonical(v.Heap, []byte(text))
		if err != nil {
			panic(err)
		}
		if r.IntN(15) == 0 {
			v.AppendNull()
		} else {
			v.AppendHeapTail(heap)
		}
	}
	return v
}

func documentsContainer(t testing.TB, cache *Cache, v *vector.Vector) *Container {
	store := newStore(t, vfs.NewSimulated())
	w, err := NewWriter(store, "c", []Column{{1, types.BytesClass}})
	must(t, err)
	w.StorePaths([]ColumnID{1})
	must(t, w.Append([]*vector.Vector{v}))
	must(t, w.Commit())
	return open(t, store, "c", cache)
}

func storedPaths(c *Container) (paths []string) {
	for _, usage := range c.Usage(0, 0)[1:] {
		paths = append(paths, fmt.Sprint(usage.Path, " ", usage.Kind))
	}
	return paths
}

func TestFrequentConsistentPathsAreStored(t *testing.T) {
	got := storedPaths(documentsContainer(t, NewCache(0), generateDocuments(rand.New(rand.NewPCG(1, 2)), 3000)))
	want := []string{`["big"] bigint`, `["in", "b\""] boolean`, `["in", "s", "s", "s"] bigint`, `["n"] bigint`, `["odd"] jsonb`, `["s"] text`, `["x"] numeric`}
	if !slices.Equal(got, want) {
		t.Fatalf("the stored paths are %q", got)
	}
}

func TestStoredPathsAreBounded(t *testing.T) {
	var members []string
	for key := range 3 * maxCandidates {
		members = append(members, fmt.Sprintf(`"%04d": %d`, key, key))
	}
	v := new(vector.Vector)
	v.Repeat(types.BytesClass, types.Value{Bytes: []byte("{" + strings.Join(members, ", ") + "}")}, 20)
	if got := storedPaths(documentsContainer(t, NewCache(0), v)); len(got) != maxPaths {
		t.Fatalf("%d paths are stored", len(got))
	}
}

var formTypes = map[PathForm]types.OID{
	AsJSON: types.TextOID, AsText: types.TextOID, AsInt2: types.Int2OID, AsInt4: types.Int4OID, AsInt8: types.Int8OID,
	AsNumeric: types.NumericOID, AsFloat8: types.Float8OID, AsBool: types.BoolOID,
}

// rowByRow returns a path by way of its text, or nil if that is not always of the form's type.
func rowByRow(documents *vector.Vector, p PathColumn) *vector.Vector {
	want := vector.New(p.Form.class())
	for row := range documents.Len() {
		value := documents.Bytes(row)
		for _, key := range p.Path.Keys() {
			value = document.LastMember(value, key)
		}
		switch {
		case value == nil || p.Form != AsJSON && string(value) == "null":
			want.AppendNull()
		case p.Form == AsJSON:
			want.AppendBytes(value)
		case want.AppendText(types.Of(formTypes[p.Form]), document.AppendAsText(nil, value), types.DefaultFormat) != nil:
			return nil
		}
	}
	return want
}

// A path reads the same from its own block, from a container without one, and from wrapped rows.
func TestPathsMatchTheirDocuments(t *testing.T) {
	fitting := map[Path][]PathForm{
		`["n"]`: {AsInt2, AsInt4, AsInt8, AsNumeric, AsFloat8}, `["big"]`: {AsInt8, AsNumeric, AsFloat8}, `["x"]`: {AsNumeric, AsFloat8},
		`["in", "b\""]`: {AsBool}, `["s"]`: nil, `["odd"]`: nil, `["either"]`: nil, `["in"]`: nil, `["list"]`: nil,
		`["odd", "deep"]`: {AsInt2}, `["none"]`: {AsInt4, AsBool, AsNumeric},
	}
	for seed := range uint64(4) {
		r, cache := rand.New(rand.NewPCG(seed, 3)), NewCache(1<<24)
		v := generateDocuments(r, 200+r.IntN(1500))
		with, without, wrapped := documentsContainer(t, cache, v), containerOf(t, cache, v), Wrap(v)
		for path, casts := range fitting {
			for form := range formTypes {
				p := PathColumn{path, form}
				own, err := with.PathBlock(0, 0, p)
				must(t, err)
				extracted, err := without.PathBlock(0, 0, p)
				must(t, err)
				if stored, fits := with.HasPath(0, 0, p); stored && fits == own.Misfit() {
					t.Fatalf("the footer says that %v fits: %v", p, fits)
				}
				for _, b := range []*Block{own, extracted, wrapped.Path(p)} {
					want := rowByRow(v, p)
					if b.Misfit() && (!form.IsCast() || slices.Contains(casts, form)) || !b.Misfit() && want == nil {
						t.Fatalf("%v is a misfit: %v", p, b.Misfit())
					}
					if !b.Misfit() {
						checkReads(t, r, b, want)
						checkPathStats(t, with, p, want)
					}
				}
			}
		}
		got := new(vector.Vector)
		must(t, with.Value(0, 0, 11, got))
		checkRows(t, got, v, 1, func(int) int { return 11 })
		must(t, with.Close())
		if must(t, without.Close()); cache.Used() != 0 {
			t.Fatalf("closed containers keep %d bytes cached", cache.Used())
		}
	}
}

func checkPathStats(t *testing.T, c *Container, p PathColumn, want *vector.Vector) {
	t.Helper()
	switch stats := c.PathStats(0, 0, p); {
	case stats.HasRange:
		checkStats(t, stats, want)
	case stats.Nulls != UnknownNulls && stats.Nulls != StatsOf(want).Nulls:
		t.Fatalf("%v is said to have %d NULLs", p, stats.Nulls)
	}
}

func FuzzPathBlock(f *testing.F) {
	const rows = 300
	c := documentsContainer(f, NewCache(0), generateDocuments(rand.New(rand.NewPCG(1, 2)), rows))
	for i, p := range c.footer.blocks[0].paths.infos {
		data, err := c.readBlock(&p.blockInfo, 0, 0)
		must(f, err)
		f.Add(data, byte(p.kind), p.hasNulls, uint16(p.stats.Nulls), byte(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, kind byte, hasNulls bool, nulls uint16, form byte) {
		info := pathInfo{kind: PathKind(kind) % (mixedKind + 1), hasNulls: hasNulls}
		info.stats = Stats{Rows: rows, Nulls: int(nulls) % (rows + 1), HasRange: true}
		as := PathForm(form) % (AsBool + 1)
		if !as.fits(info.kind, &info.stats) {
			as = AsText
		}
		if b, err := decodePath(data, &info, as); err == nil {
			if touch(b); b.Len() != rows {
				t.Fatalf("the block has %d rows", b.Len())
			}
		}
	})
}

// A source is trusted to send jsonb, but the mover must survive one that does not.
func FuzzShredding(f *testing.F) {
	documents := generateDocuments(rand.New(rand.NewPCG(1, 2)), 4)
	for row := range documents.Len() {
		f.Add(documents.Bytes(row), []byte(`{"s": "\x", "n": 1e999, "x": -, "odd": "`))
	}
	f.Fuzz(func(t *testing.T, common, odd []byte) {
		v := vector.New(types.BytesClass)
		for _, text := range append(slices.Repeat([][]byte{common}, 2*oddShare), odd) {
			v.AppendBytes(text)
		}
		for _, values := range shredFrequent(v) {
			info := pathInfo{kind: values.kind, hasNulls: values.nulls != nil}
			var data []byte
			data, info.stats, _ = values.append(nil)
			for form := range formTypes {
				if form.fits(info.kind, &info.stats) {
					b, err := decodePath(data, &info, form)
					must(t, err)
					touch(b)
				}
			}
		}
	})
}
