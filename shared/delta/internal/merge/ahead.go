package merge

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
)

// A history reads all columns of a data file, to see which versions change, and would read them again to copy
// the other rows. Where changes come in order, the first reading can tell which rows will leave, and makes the copy too.
// Such a copy is used only if the replay then takes out those very rows, so a wrong forecast costs time and nothing else.

// forecastCost is the memory of a key in a forecast.
const forecastCost = 64

// Copy is a data file without some rows.
type Copy struct {
	Without *rewrite.Rows
	Outputs []rewrite.Output
}

// forecast has, by the hash of each key of the change file, the one digest of all its changes, or else differs.
// It is nil if there is no telling.
type forecast map[uint64]uint64

// differs is the digest of no row, since those are odd.
const differs = 0

func (r *replay) newForecast(rows int64) forecast {
	if !r.History || r.Snapshot != nil || len(r.Keeps) > 0 || rows > r.budget()/forecastCost {
		return nil
	}
	return make(forecast, rows)
}

func (f *forecast) add(hash uint64, action int, digest uint64) {
	switch before, found := (*f)[hash]; {
	case *f == nil || action == staged.Applied:
		*f = nil
	case action == staged.Delete || found && before != digest:
		(*f)[hash] = differs
	default:
		(*f)[hash] = digest
	}
}

// lacks reports whether the change file is known not to have a key.
func (f forecast) lacks(hash uint64) bool {
	_, found := f[hash]
	return f != nil && !found
}

// copyAhead gathers the rest of the rows of those targets that are sure to lose one, while it copies them.
func (r *replay) copyAhead(ctx context.Context) error {
	var jobs []rewrite.Job
	var copied []*target
	for i := range r.targets {
		if t := &r.targets[i]; t.closing != nil {
			copied, jobs = append(copied, t), append(jobs, rewrite.Job{
				Picks: []rewrite.Pick{{Source: t.Source, Without: t.closing}},
				Sift: func(reader *rewrite.Reader, b *column.Batch) ([]uint32, error) {
					closing, err := r.gatherRows(ctx, i, reader, b)
					t.closing.AddMany(closing)
					return closing, err
				},
			})
		}
	}
	outputs, err := r.Table.Copy(ctx, jobs)
	for i, t := range copied {
		r.Copies[t.Key] = Copy{Without: t.closing, Outputs: outputs[i]}
	}
	return err
}
