package flow

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Survey sums up the flow's history, by its own rule of which file replaces which.
func (f *Flow) Survey(ctx context.Context, since time.Time) (*ledger.Survey, error) {
	return f.Ledger.Survey(ctx, since, f.Table != nil && f.Table.Replaces())
}
