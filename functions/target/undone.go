package target

import (
	"context"
	"path/filepath"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// SkipCopyOfUndone skips an undone file that has come along with a copy of its source, and so has another
// version. It reads a day's records, so it is only for content that has been in the table before.
func (g Conversion) SkipCopyOfUndone(ctx context.Context, undone func(*ledger.Record) (bool, error)) (skipped bool, _ error) {
	r := g.Record
	if g.Source == nil || !filepath.IsAbs(r.Source.Folder) {
		return false, nil
	}
	records, err := g.Ledger.RecordsBeside(ctx, r.ID)
	for _, was := range records {
		// Some tools keep only the seconds of a time.
		if was.Hash != r.Hash || was.Source.Key != r.Source.Key || was.Source.Modified.Unix() != r.Source.Modified.Unix() {
			continue
		}
		if skipped, err = g.Origins.CopiedFrom(ctx, was.Source.Folder); skipped && err == nil {
			skipped, err = undone(was)
		}
		if err != nil {
			return false, err
		}
		if skipped {
			r.Verdict, r.Reason = ledger.Skipped, "it was undone before the source was copied; to load it after all, run lakedrop replay "+string(r.ID)
			break
		}
	}
	return skipped, err
}
