package table

import (
	"context"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// ensureProperties gives the table the flow's properties before a commit. The function that it
// returns does so afterwards, if that commit is to create the table.
func (t *Target) ensureProperties(ctx context.Context, table *delta.Table, r *ledger.Record) (afterwards func(), err error) {
	if t.Table == nil || t.Table.URL != r.Load.Table || len(t.Table.Properties) == 0 {
		return func() {}, nil
	}
	before, err := table.Ensure(ctx, t.Table.Properties)
	return func() {
		if before == nil {
			_, err := table.Ensure(ctx, t.Table.Properties)
			t.Warn(ctx, "the table's properties are left for a later commit", err)
		}
	}, err
}

// examineUpkeep is doctor's check of compact and vacuum.
func (t *Target) examineUpkeep(s *delta.Snapshot) error {
	const retention = "delta.deletedFileRetentionDuration"
	if err := s.Allows(delta.Rearrange); err != nil && t.Table.Compact {
		return target.Fixable(err, "lift that with the engine that set it, or remove compact: true")
	}
	// A retention that the flow sets itself has been checked with the configuration.
	if now := time.Now(); t.Table.Vacuum && t.Table.Properties[retention] == "" && s.RetainedSince(now).After(now.Add(-7*24*time.Hour)) {
		return target.Fixable(fmt.Errorf("the table's %s %w", retention, delta.ErrShortRetention), "raise it under table.properties, or remove vacuum: true")
	}
	return nil
}
