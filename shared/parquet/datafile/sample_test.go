package datafile

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fieldsOf(members string) []schema.Field {
	return must(schema.ParseType("struct<" + members + ">")).Fields
}

func diskFolder(t testing.TB) (store.Folder, string) {
	dir := t.TempDir()
	at := must(store.Parse(dir))
	return store.NewFolder(must(disk.Open(t.Context(), at, store.Settings{})), at), dir
}

// sampler makes random schemas and rows. It spells each value in a form that the tests' readers
// also produce: integers and unscaled decimals in digits, floats as their bits, strings in hexadecimal.
type sampler struct {
	*rand.Rand
	// variety is how many distinct values a column has, which decides for or against a dictionary.
	variety uint64
	// nulls is the chance of a null.
	nulls float64
	ids   int
}

var primitives = strings.Fields("boolean byte short integer long float double string binary date timestamp timestamp_ntz " +
	"decimal(9,2) decimal(10,0) decimal(18,18) decimal(19,3) decimal(26,0) decimal(38,10)")

func (s *sampler) fields(depth int, mapped bool) []schema.Field {
	fields := make([]schema.Field, 1+s.IntN(2+3*depth))
	for i := range fields {
		s.ids++
		f := schema.Field{Name: fmt.Sprintf("c %d", s.ids), Nullable: s.IntN(4) > 0}
		if mapped {
			f.Metadata = map[string]json.RawMessage{
				"delta.columnMapping.id":           fmt.Append(nil, s.ids),
				"delta.columnMapping.physicalName": fmt.Appendf(nil, `"col-%d"`, s.ids),
			}
		}
		if f.Type = s.anyType(depth, mapped); i > 0 && s.IntN(12) == 0 {
			f.Type = schema.Type{Kind: schema.Void}
		}
		fields[i] = f
	}
	return fields
}

func (s *sampler) anyType(depth int, mapped bool) schema.Type {
	if depth == 0 || s.IntN(3) > 0 {
		return must(schema.ParseType(primitives[s.IntN(len(primitives))]))
	}
	switch s.IntN(3) {
	case 0:
		return schema.Type{Kind: schema.Struct, Fields: s.fields(depth-1, mapped)}
	case 1:
		return schema.Type{Kind: schema.Array, Elem: new(s.anyType(depth-1, mapped)), ElemNullable: s.IntN(2) == 0}
	}
	return schema.Type{Kind: schema.Map, Key: new(s.anyType(0, mapped)), Elem: new(s.anyType(depth-1, mapped)), ElemNullable: s.IntN(2) == 0}
}

func (s *sampler) members(nodes []*column.Node, rep uint8) string {
	var parts []string
	for _, n := range nodes {
		if n.Type.Kind == schema.Void {
			n.AppendNull(rep)
		} else {
			parts = append(parts, s.value(n, rep))
		}
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (s *sampler) value(n *column.Node, rep uint8) string {
	switch {
	case n.Nullable && s.Float64() < s.nulls:
		n.AppendNull(rep)
		return "null"
	case n.Type.Kind == schema.Struct:
		return s.members(n.Children, rep)
	case !n.Type.Nested():
		n.Leaves[0].AppendRep(rep)
		return appendSample(n.Leaves[0], s.Uint64N(s.variety))
	}
	parts := make([]string, s.IntN(4))
	if len(parts) == 0 {
		n.AppendEmpty(rep)
	}
	for i := range parts {
		if n.Type.Kind == schema.Map {
			parts[i] = s.members(n.Children, rep)
		} else {
			parts[i] = s.value(n.Children[0], rep)
		}
		rep = n.Rep + 1
	}
	return "[" + strings.Join(parts, ",") + "]"
}

var (
	oddFloats  = []float64{0, math.Copysign(0, -1), 0.1, math.Inf(1), math.Inf(-1), math.Float64frombits(0x7ff8 << 48)}
	characters = []rune{0, 'a', 'b', '"', 'ü', 0xd7ff, 0x10ffff}
	intBits    = map[schema.Kind]int{schema.Byte: 8, schema.Short: 16, schema.Integer: 32, schema.Date: 20, schema.Timestamp: 58, schema.TimestampNTZ: 56, schema.Long: 64}
)

// appendSample adds the value that a number stands for.
func appendSample(v *column.Vector, number uint64) string {
	r := rand.New(rand.NewPCG(number, 1))
	switch kind := v.Type.Kind; {
	case v.Storage == column.Floats:
		f := r.NormFloat64()
		if number < uint64(len(oddFloats)) {
			f = oddFloats[number]
		}
		if kind == schema.Float {
			f = float64(float32(f))
		}
		v.Floats = append(v.Floats, f)
		return fmt.Sprint(math.Float64bits(f))
	case v.Storage == column.Bytes:
		var text []byte
		for range r.IntN(1 << r.IntN(8)) {
			if text = append(text, string(characters[r.IntN(len(characters))])...); kind == schema.Binary {
				text = append(text, 0xff)
			}
		}
		v.AppendBytes(text)
		return fmt.Sprintf("x%x", text)
	case kind == schema.Decimal:
		n := decimal128.New(int64(r.Uint64()), r.Uint64()).BigInt()
		n.Rem(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Type.Precision)), nil))
		if v.Storage == column.Wide {
			v.Wide = append(v.Wide, decimal128.FromBigInt(n))
			return n.String()
		}
		v.Ints = append(v.Ints, n.Int64())
	case kind == schema.Boolean:
		v.Ints = append(v.Ints, int64(number&1))
	default:
		v.Ints = append(v.Ints, int64(r.Uint64())>>(64-intBits[kind]))
	}
	return fmt.Sprint(v.Ints[len(v.Ints)-1])
}

// sample is a random table, written.
type sample struct {
	layout schema.Layout
	dir    string
	files  []schema.DataFile
	// rows has each partition's rows in order, by its value.
	rows map[string][]string
}

func writeSample(t *testing.T, seed uint64) sample {
	s := &sampler{Rand: rand.New(rand.NewPCG(seed, 0))}
	layout := schema.Layout{Fields: s.fields(3, seed%3 == 0), Codec: []string{"", "zstd", "gzip", "none", "snappy"}[seed%5]}
	data, partitions := len(layout.Fields), 1
	if seed%2 == 1 {
		layout.Fields, layout.PartitionBy, partitions = append(layout.Fields, fieldsOf("Part:long")...), []string{"part"}, 5
	}
	folder, dir := diskFolder(t)
	w := must(New(t.Context(), folder, layout, Options{Workers: 1 + s.IntN(5), Memory: 32 << 10 << s.IntN(8)}))
	w.limits.file, w.limits.drafts = 64<<10, 2
	if seed%4 == 3 {
		w.limits.chunks = 2 * len(w.plan.leaves) // Rows of more than two partitions are spilled.
	}
	rows, parts := map[string][]string{}, []*Part{w.NewPart(), w.NewPart()}
	// Such rows go through their partitions in order, and then again.
	inOrder, rounds := seed%8 == 1, 1+s.IntN(4)
	if inOrder {
		rounds = 7
	}
	for round := range rounds {
		for _, part := range parts {
			s.variety, s.nulls = []uint64{1, 3, 9, 40, math.MaxUint64}[s.IntN(5)], []float64{0, 0, 0.02, 0.4, 1}[s.IntN(5)]
			spread, count, first := 1+s.IntN(partitions), 1+s.IntN(1<<s.IntN(10)), uint64(0)
			if inOrder {
				spread, count, first = 1+s.IntN(2), count+2*fairRows*s.IntN(2), uint64(round%5)
			}
			for range count {
				key := ""
				if layout.PartitionBy != nil {
					key = appendSample(part.Batch.Columns[data].Leaves[0], first+s.Uint64N(uint64(spread)))
				}
				rows[key] = append(rows[key], s.members(part.Batch.Columns[:data], 0))
				part.Batch.EndRow()
			}
			part.Encode()
		}
		for _, part := range parts {
			if err := w.Append(part); err != nil {
				t.Fatal(err)
			}
		}
	}
	return sample{layout: layout, dir: dir, files: must(w.Publish()), rows: rows}
}

// expect holds what a reader found in each file against the rows that were written.
func (s sample) expect(t *testing.T, read func(schema.DataFile) []string) {
	t.Helper()
	done := map[string]int{}
	for _, f := range s.files {
		key := ""
		if value := f.Partition["Part"]; value != nil {
			key = *value
		}
		got, want := read(f), s.rows[key][done[key]:]
		if int64(len(got)) != f.Rows || len(got) > len(want) {
			t.Fatalf("%s has %d rows, and claims %d of the %d that are left", f.Key, len(got), f.Rows, len(want))
		}
		for i := range got {
			if got[i] != want[i] {
				t.Fatalf("%s, row %d:\n got %s\nwant %s", f.Key, i, got[i], want[i])
			}
		}
		done[key] += len(got)
	}
	for key, want := range s.rows {
		if done[key] != len(want) {
			t.Fatalf("partition %q has %d rows, want %d", key, done[key], len(want))
		}
	}
}
