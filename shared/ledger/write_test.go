package ledger

import (
	"cmp"
	"testing"
	"time"
)

func TestOrder(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	paths := func(paths ...string) (orders []Order) {
		for _, path := range paths {
			orders = append(orders, Order{Path: path})
		}
		return orders
	}
	for name, ascending := range map[string][]Order{
		"paths":          paths("", "a", "a01", "a1", "a2", "a2.csv", "a2_v2.csv", "a2_v10.csv", "a10", "a99999999999999999999999", "b"),
		"ties":           {{Modified: early, Path: "b", Seen: late}, {Modified: late, Path: "a", Seen: early}, {Modified: late, Path: "a", Seen: late}},
		"dates":          {{By: "d", Value: "2025-12-31", Modified: late}, {By: "d", Value: "2026-01-01", Modified: early}},
		"times":          {{By: "t", Value: "2026-01-01T00:00:00Z"}, {By: "t", Value: "2026-01-01T00:00:00.25Z"}, {By: "t", Value: "2026-01-01T00:00:00.5Z"}},
		"numbers":        {{By: "n", Value: "-10", Numeric: true}, {By: "n", Value: "-9", Numeric: true}, {By: "n", Value: "1.10", Numeric: true}, {By: "n", Value: "1.9", Numeric: true}},
		"texts":          {{By: "v", Value: "1.9"}, {By: "v", Value: "1.10"}},
		"another column": {{By: "a", Value: "9", Modified: early}, {By: "b", Value: "1", Modified: late}},
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				if got := a.Compare(b); got != cmp.Compare(i, j) {
					t.Errorf("%s: %+v against %+v gives %d", name, a, b, got)
				}
			}
		}
	}
}
