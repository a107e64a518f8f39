package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/functions/manifest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// largestTried keeps a check within its time.
const largestTried = 32 << 20

// tryWaiting reads the oldest small file that waits, as a run would. What depends on a file's columns or
// its time shows only then. That the file itself would be rejected is no fault of the flow.
func tryWaiting(ctx context.Context, f *flow.Flow) (string, error) {
	found, err := inbox.Preview(ctx, f)
	files := slices.DeleteFunc(found.Ready, func(object store.Object) bool { return object.Size > largestTried })
	if err != nil || len(files) == 0 {
		return "", err
	}
	oldest := slices.MinFunc(files, func(a, b store.Object) int { return a.Modified.Compare(b.Modified) })
	file := ledger.File{Folder: found.Source.URL(""), Object: oldest}
	if f.HasManifests() && !isSmallDelivery(ctx, f, file) {
		return "", nil
	}
	e, err := upload.Check(ctx, f, file, ledger.Given{}, func(ledger.RejectedRow) error { return nil })
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
		return "", nil // A running flow has just taken it.
	}
	if err != nil {
		return "", fmt.Errorf("%s would be blocked: %w", oldest.Key, err)
	}
	return fmt.Sprintf("%s would end as %s", oldest.Key, e.Outcome), nil
}

// isSmallDelivery is true in doubt, so that the check meets the failure.
func isSmallDelivery(ctx context.Context, f *flow.Flow, file ledger.File) bool {
	const mostParts = 100
	outlook, err := manifest.Look(ctx, f, ledger.Move{Source: file})
	if err != nil {
		return true
	}
	var size int64
	for _, part := range outlook.Parts {
		size += part.Size
	}
	return outlook.Verdict == "" && size <= largestTried && len(outlook.Parts) <= mostParts
}
