package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// CheckStart fails for a file that Auto Loader or COPY INTO may have loaded before the flow began, unless
// source.start_after has settled that. A file that is newer than any such commit can be costs no request.
// A rehearsal writes nothing.
func (o *Origins) CheckStart(ctx context.Context, table *delta.Snapshot, modified time.Time, rehearsal bool) error {
	if o.flow.Source == nil || o.flow.Source.StartAfter != "" || !table.MayHaveIngested(modified) {
		return nil
	}
	start, err := o.findStart(ctx, table, rehearsal)
	if err != nil || start.By == "" || modified.After(start.Time) {
		return err
	}
	return fmt.Errorf("%s wrote to the table at %s, after this file had arrived, so its rows may be there already: "+
		"stop that job, and set source.start_after to a time after the newest file that it loaded and before the first that it did not, which leaves the older ones out; "+
		"or to %s, if it loaded none of this source's files", start.By, start.Time.Format(time.RFC3339), config.Beginning)
}

func (o *Origins) findStart(ctx context.Context, table *delta.Snapshot, rehearsal bool) (start *ledger.Start, err error) {
	// A burst of old files makes one search.
	if err := o.starting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer o.starting.Release(1)
	if o.start == nil {
		o.start, err = o.ledger.Start(ctx, o.flow.Table.URL)
	}
	if o.start != nil || err != nil {
		return o.start, err
	}
	began, err := o.ledger.FirstLoaded(ctx)
	if err != nil {
		return nil, err
	}
	ingest, err := table.LastIngest(ctx, began)
	start = new(ledger.Start)
	if ingest != nil {
		start.By, start.Time = ingest.By, ingest.Time
	}
	// Until the flow has begun, the other job may go on.
	if err != nil || rehearsal || ingest != nil && began.IsZero() {
		return start, err
	}
	o.start, err = o.ledger.NoteStart(ctx, o.flow.Table.URL, start)
	return o.start, err
}
