package inbox

import (
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// watermark is tracking by timestamps. Files with the newest time wait one listing, since more
// with that time may be on their way. Sending a file twice is harmless: upload knows it again.
type watermark struct {
	bookmark ledger.Bookmark
	pass     *ledger.Pass
	send     func(store.Object) error
	held     []store.Object
}

func (w *watermark) see(object store.Object) error {
	at, pass := object.Modified, w.pass
	switch {
	case !at.After(w.bookmark.Sent):
		return nil
	case at.After(pass.Began):
		// It would lift the mark over files that have since appeared in the part already listed.
		return nil
	case at.After(pass.Newest):
		if err := w.release(); err != nil {
			return err
		}
		pass.Newest, pass.Runnerup = at, pass.Newest
	case at.Before(pass.Newest):
		if at.After(pass.Runnerup) {
			pass.Runnerup = at
		}
		return w.send(object)
	}
	w.held = append(w.held, object)
	return nil
}

func (w *watermark) release() error {
	for _, object := range w.held {
		if err := w.send(object); err != nil {
			return err
		}
	}
	w.held = nil
	return nil
}

// end returns the bookmark after a listing that has reached the end of the source, or has been cut short.
func (w *watermark) end(finished bool) (ledger.Bookmark, error) {
	next, pass := w.bookmark, w.pass
	switch {
	case !finished || pass.Incomplete:
		// The mark cannot move over files that were not seen, and the rest of the pass will not meet these again.
		return next, w.release()
	case pass.Newest.IsZero():
		return next, nil
	case pass.Newest.Equal(next.Listed):
		next.Sent = pass.Newest
		return next, w.release()
	}
	next.Listed = pass.Newest
	if !pass.Runnerup.IsZero() {
		next.Sent = pass.Runnerup
	}
	return next, nil
}
