package list

import (
	"context"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// dropReplaced deletes the work area's copies of the rejects that a later file has closed.
func (s *sweep) dropReplaced(ctx context.Context) error {
	f := s.flow
	if f.Source == nil || f.Archive != nil {
		return nil
	}
	ids, err := f.Ledger.Kept(ctx)
	if len(ids) == 0 {
		return err
	}
	survey, err := f.Survey(ctx, time.Now())
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id ledger.ID) bool {
		file, _ := survey.Of(id)
		return file.State != ledger.Replaced || s.underWay[id]
	})
	return f.Each(len(ids), func(i int) error { return f.DropKept(ctx, ids[i]) })
}
