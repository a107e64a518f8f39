package flow

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Survey sums up the flow's history, by its own rule of which file replaces which.
func (f *Flow) Survey(ctx context.Context, since time.Time) (*ledger.Survey, error) {
	survey, err := f.Ledger.Survey(ctx, since)
	if err == nil && f.ReplacesWhole() {
		err = f.Ledger.CloseReplaced(ctx, survey)
	}
	return survey, err
}

// ReplacesWhole reports whether a file takes the place of all the rows of older ones.
func (f *Flow) ReplacesWhole() bool {
	return f.Ordered() && (f.Table.Mode == config.Replace || f.Table.Corrects())
}
