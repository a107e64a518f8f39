package column

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/schema"
)

func newBatch(t *testing.T, members string) *Batch {
	root, err := schema.ParseType("struct<" + members + ">")
	if err != nil {
		t.Fatal(err)
	}
	return NewBatch(root.Fields)
}

// appendRandom adds a value to a node, and returns it as JSON.
func appendRandom(r *rand.Rand, n *Node, rep uint8, nulls float64) string {
	if n.Nullable && r.Float64() < nulls {
		n.AppendNull(rep)
		return "null"
	}
	var parts []string
	switch n.Type.Kind {
	case schema.Struct:
		for _, member := range n.Children {
			parts = append(parts, `"`+member.Name+`":`+appendRandom(r, member, rep, nulls))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case schema.Array, schema.Map:
		for range r.IntN(3) {
			part := appendRandom(r, n.Children[0], rep, nulls)
			if n.Type.Kind == schema.Map {
				part = `"` + part + `":` + appendRandom(r, n.Children[1], rep, nulls)
			}
			parts, rep = append(parts, part), n.Rep+1
		}
		if parts == nil {
			n.AppendEmpty(rep)
		}
		if n.Type.Kind == schema.Map {
			return "{" + strings.Join(parts, ",") + "}"
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	v, number := n.Leaves[0], r.Int64N(1000)
	text := strconv.FormatInt(number, 10)
	v.AppendRep(rep)
	switch v.Storage {
	case Ints:
		v.Ints = append(v.Ints, number)
	case Floats:
		v.Floats = append(v.Floats, float64(number))
	case Wide:
		v.Wide = append(v.Wide, decimal128.FromI64(number))
	case Bytes:
		v.AppendBytes([]byte(text))
		if n.Def > 1 {
			return `"` + text + `"`
		}
	}
	return text
}

func rowsOf(b *Batch) (rows []string) {
	for row := range b.Rows {
		var line string
		for _, n := range b.Columns {
			text, present := n.Text(row)
			if !present {
				text = "null"
			}
			line += text + "|"
		}
		rows = append(rows, line)
	}
	return rows
}

func TestRowsSurviveRollbackDropAppendAndGather(t *testing.T) {
	const members = "n:long,s:string,f:double,w:decimal(30,0),deep:array<struct<a:array<string>,b:long>>,m:map<long,array<long>>,in:struct<x:long>"
	b := newBatch(t, members)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		b.Reset()
		var want []string
		expect := func(step string, got *Batch, want []string) {
			if !slices.Equal(rowsOf(got), want) {
				t.Fatalf("seed %d, after %s:\n got %q\nwant %q", seed, step, rowsOf(got), want)
			}
		}
		for range 2 {
			nulls := []float64{0, 0.05, 0.5}[r.IntN(3)]
			for range r.IntN(20) {
				line, columns := "", min(r.IntN(3*len(b.Columns)), len(b.Columns))
				for _, n := range b.Columns[:columns] {
					line += appendRandom(r, n, 0, nulls) + "|"
				}
				if columns < len(b.Columns) {
					b.Rollback()
					continue
				}
				b.EndRow()
				want = append(want, line)
			}
			expect("filling", b, want)
			dropped := r.Perm(b.Rows)[:r.IntN(1+b.Rows/2)]
			slices.Sort(dropped)
			b.Drop(dropped)
			for _, row := range slices.Backward(dropped) {
				want = slices.Delete(want, row, row+1)
			}
			expect("Drop", b, want)
		}
		other, all := newBatch(t, members), slices.Clone(want)
		appendAll := func() {
			for i, leaf := range other.Leaves {
				leaf.AppendRows(b.Leaves[i], 0, b.Rows)
			}
			other.Rows += b.Rows
		}
		appendAll()
		var chosen []int32
		for _, row := range r.Perm(b.Rows)[:b.Rows/2] {
			chosen, all = append(chosen, int32(row)), append(all, want[row])
		}
		for i, leaf := range other.Leaves {
			leaf.Gather(b.Leaves[i], chosen)
		}
		other.Rows += len(chosen)
		appendAll()
		expect("AppendRows and Gather", other, append(all, want...))
	}
}

func TestValuesAsText(t *testing.T) {
	b := newBatch(t, "a:boolean,b:decimal(5,3),c:date,d:timestamp,e:timestamp_ntz,f:float,g:double,h:binary")
	for i, value := range []int64{1, -5, -1, 1_500_000, -1} {
		b.Leaves[i].Ints = []int64{value}
	}
	b.Leaves[5].Floats, b.Leaves[6].Floats = []float64{float64(float32(0.1))}, []float64{math.Inf(-1)}
	b.Leaves[7].AppendBytes([]byte{0xff, 0})
	b.EndRow()
	want := "true|-0.005|1969-12-31|1970-01-01T00:00:01.5Z|1969-12-31T23:59:59.999999|0.1|-Infinity|0xff00|"
	if got := rowsOf(b)[0]; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
