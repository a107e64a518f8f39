package convert

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/rules"
)

const besideRejected = "the record shares its line with a rejected one, and a line is loaded or replayed whole"

// withNeighbours adds to the violations every good row that has the ID of a rejected one. A replay
// knows a row only by its ID, and would load such a row a second time.
func (w *worker) withNeighbours(violations []rules.Violation) []rules.Violation {
	if !w.rows.Shared || len(violations)+len(w.rows.Bad) == 0 {
		return violations
	}
	rejected, broken := map[int64]bool{}, map[int]bool{}
	for _, fault := range w.rows.Bad {
		rejected[fault.ID] = true
	}
	for _, v := range violations {
		rejected[w.rows.Good[v.Row].ID], broken[v.Row] = true, true
	}
	for i, row := range w.rows.Good {
		if rejected[row.ID] && !broken[i] {
			violations = append(violations, rules.Violation{Row: i, Reason: besideRejected, Cause: besideRejected})
		}
	}
	slices.SortFunc(violations, func(a, b rules.Violation) int { return a.Row - b.Row })
	return violations
}
