package table

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// mostZeros bounds the partition columns whose zeros are paired, since each doubles a file's scopes.
const mostZeros = 4

// twins returns the scopes that make up a file's partition, always in one order. That is its own,
// unless it has a floating-point zero: 0 and -0 are equal, but stored journals have a scope for each.
// So a file takes both, and each still has a true stack of versions.
func (s scoping) twins(file schema.DataFile) []string {
	spellings := [][]string{s.values(file)}
	for i, field := range s.partitions {
		value, kind := spellings[0][i], field.Type.Kind
		if value != "0" && value != "-0" || kind != schema.Float && kind != schema.Double || len(spellings) == 1<<mostZeros {
			continue
		}
		for _, values := range spellings {
			negative := slices.Clone(values)
			values[i], negative[i] = "0", "-0"
			spellings = append(spellings, negative)
		}
	}
	scopes := make([]string, len(spellings))
	for i, values := range spellings {
		scopes[i] = scopeOf(values)
	}
	return scopes
}

func scopeOf(values []string) string { return ledger.Digest(values...)[:16] }
