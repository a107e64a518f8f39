package delta

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// ExpiresTxns reports whether the table forgets txn actions after a time.
func (s *Snapshot) ExpiresTxns() bool { return s.txnCutoff(time.Now()) != math.MinInt64 }

// Restorable reports whether removed data files are still there, partitioned as the table is, and fit for its types.
func (s *Snapshot) Restorable(ctx context.Context, files []schema.DataFile) (bool, error) {
	if slices.ContainsFunc(files, func(f schema.DataFile) bool { return !s.partitionedLike(f) }) {
		return false, nil
	}
	if reasons, err := s.log.findGone(ctx, files); reasons[0] != "" || err != nil {
		return false, err
	}
	return s.stillFit(ctx, files)
}
