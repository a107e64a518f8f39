package json_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func randomType(random *rand.Rand, depth int) string {
	switch n := random.IntN(6); {
	case depth == 0 || n == 0:
		return []string{"long", "string", "boolean", "double"}[random.IntN(4)]
	case n <= 2:
		return "array<" + randomType(random, depth-1) + ">"
	case n == 3:
		return "map<string," + randomType(random, depth-1) + ">"
	}
	return "struct<a:" + randomType(random, depth-1) + ",b:" + randomType(random, depth-1) + ">"
}

func randomValue(random *rand.Rand, t schema.Type) any {
	if random.IntN(6) == 0 {
		return nil
	}
	elements, members := []any{}, map[string]any{}
	switch t.Kind {
	case schema.Long:
		return int64(random.Uint64())
	case schema.Double:
		return random.NormFloat64() * 1e9
	case schema.Boolean:
		return random.IntN(2) == 0
	case schema.String:
		return string([]rune("a\"\\\n\x00<ü😀\u2028")[random.IntN(10):])
	case schema.Array:
		for range random.IntN(4) {
			elements = append(elements, randomValue(random, *t.Elem))
		}
		return elements
	case schema.Map:
		for i := range random.IntN(4) {
			members[fmt.Sprint("k", i)] = randomValue(random, *t.Elem)
		}
	}
	for _, field := range t.Fields {
		members[field.Name] = randomValue(random, field.Type)
	}
	return members
}

const compare = `
import json, sys, pyarrow.parquet as pq
for dir in sys.argv[1:]:
    want = [json.loads(line) for line in open(dir + "/want.jsonl", "rb")]
    got = pq.read_table(dir + "/0.parquet").to_pylist(maps_as_pydicts="strict")
    if got != want:
        print(len(got), "rows for", len(want), [pair for pair in zip(got, want) if pair[0] != pair[1]][:1])
`

func TestNestedValuesReadBackEqualInPyarrow(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var dirs []string
	for range 40 {
		columns := "v:" + randomType(random, 4) + ",w:" + randomType(random, 2) + ",z:long"
		fields := lt.Fields(columns)
		var text, want strings.Builder
		for range 100 {
			row := map[string]any{"v": randomValue(random, fields[0].Type), "w": randomValue(random, fields[1].Type), "z": 1}
			if random.IntN(5) == 0 {
				row["z"] = "rejects the row when all else has been stored"
			} else {
				fmt.Fprintf(&want, "%s\n", lt.Must(json.Marshal(row)))
			}
			fmt.Fprintf(&text, "%s\n", lt.Must(json.Marshal(row)))
		}
		dir := load(t, "a.jsonl", text.String(), columns).Save()
		dirs = append(dirs, lt.Must(dir, os.WriteFile(filepath.Join(dir, "want.jsonl"), []byte(want.String()), 0o600)))
	}
	if differences := testenv.Python(t, compare, dirs...); len(differences) > 0 {
		t.Errorf("%s", differences)
	}
}
