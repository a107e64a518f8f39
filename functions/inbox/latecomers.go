package inbox

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// longestUpload is how far behind the mark a file that is dated by its start is still looked for.
const longestUpload = 7 * 24 * time.Hour

// withLatecomers is tracking by timestamps, and by history for two kinds of file: those whose upload may
// have ended after the mark had passed the time at which it began, and those that an earlier listing
// has seen, while an unfinished file holds the mark back.
func (s *scan) withLatecomers(ctx context.Context, mark *watermark) func(store.Object) error {
	ended, sent, listed := s.flow.Ledger.Ended(), mark.bookmark.Sent, mark.bookmark.Listed
	unlessEnded := func(object store.Object) error {
		attempts, err := ended.Attempts(ctx, ledger.File{Folder: s.source.URL(""), Object: object}.ID())
		if attempts > 0 || err != nil {
			return err
		}
		return s.offer(ctx, object)
	}
	mark.send = func(object store.Object) error {
		if mark.bookmark.Held && !object.Modified.After(listed) {
			return unlessEnded(object)
		}
		return s.offer(ctx, object)
	}
	return func(object store.Object) error {
		if !object.DatedByStart || object.Modified.After(sent) || sent.Sub(object.Modified) > longestUpload {
			return mark.see(object)
		}
		return unlessEnded(object)
	}
}
