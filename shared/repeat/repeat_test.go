package repeat

import (
	"context"
	"errors"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

var longs = []schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Long}}, {Name: "amount", Type: schema.Type{Kind: schema.Long}}}

// fileOf has n rows, whose two values are given for each.
func fileOf(t *testing.T, n int64, row func(i int64) (id, amount int64)) *File {
	f := &File{Rows: n, Ways: []Way{func(_ context.Context, start func() Visit) error {
		visit, batch := start(), column.NewBatch(longs)
		for i := range n {
			id, amount := row(i)
			batch.Leaves[0].Ints, batch.Leaves[1].Ints = append(batch.Leaves[0].Ints, id), append(batch.Leaves[1].Ints, amount)
			if batch.EndRow(); batch.Rows == 1000 || i == n-1 {
				visit(batch)
				batch.Reset()
			}
		}
		return nil
	}}}
	t.Cleanup(f.Close)
	return f
}

func TestFilesThatOutgrowMemoryAreComparedExactly(t *testing.T) {
	const n = mostHeld + 5000
	earlier := fileOf(t, n, func(i int64) (int64, int64) { return 3 * i, i })
	for name, c := range map[string]struct {
		row    func(int64) (int64, int64)
		shared int64
		column string
	}{
		"the next day's":      {func(i int64) (int64, int64) { return 3 * (n + i), i }, 0, ""},
		"one row again":       {func(i int64) (int64, int64) { return 3 * (n - 1 + i), n - 1 + i }, 1, ""},
		"every amount mended": {func(i int64) (int64, int64) { return 3 * i, -1 - i }, 0, "id"},
	} {
		o, err := Compare(t.Context(), longs, earlier, fileOf(t, n, c.row))
		if err != nil || o.Earlier != n || o.Later != n || o.Shared != c.shared || o.RepeatsRows() != (c.shared > 0) || o.Column != c.column {
			t.Errorf("%s: %+v, %v", name, o, err)
		}
	}
}

func TestAFailureOfTheStoreIsNotTakenForRowsThatAreGone(t *testing.T) {
	same := func(i int64) (int64, int64) { return 7 * i, i }
	outage := errors.New("the store is down")
	for cause, want := range map[error]error{store.ErrNotFound: nil, outage: outage} {
		earlier := fileOf(t, 10, same)
		whole := earlier.Ways[0]
		// The rows that a way gave before it failed do not count.
		earlier.Ways = []Way{func(ctx context.Context, start func() Visit) error { return errors.Join(whole(ctx, start), cause) }, whole}
		o, err := Compare(t.Context(), longs, earlier, fileOf(t, 10, same))
		if !errors.Is(err, want) || want == nil && (o.Earlier != 10 || o.Shared != 10) {
			t.Errorf("after %v: %+v, %v", cause, o, err)
		}
	}
}
