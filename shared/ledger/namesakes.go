package ledger

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

const partials = "partials"

// mostUnmended is how many of a name's open rejects are noted.
const mostUnmended = 32

// Namesakes is a note of the files of one name that its table knows nothing of. Losing it only leaves a reject open.
type Namesakes struct {
	// Unmended are the last ones that are rejected or partial, oldest first.
	Unmended []ID `json:"unmended,omitempty"`
	// Copied is the content digest of the last one, if that had loaded under another name.
	Copied string `json:"copied,omitempty"`
}

func namesakesKey(source string) string { return Digest(source) + ".json" }

// Namesakes returns the note of a source's URL.
func (l *Ledger) Namesakes(ctx context.Context, source string) (Namesakes, error) {
	return getNote[Namesakes](ctx, l.folder(partials), namesakesKey(source))
}

// noteNamesake brings the note up to date with an outcome. For a file that simply loads it makes no request.
func (l *Ledger) noteNamesake(ctx context.Context, r *Record, e Entry) error {
	unmended := e.Outcome == Reject || e.Outcome == Partial
	copied := r.Load != nil && r.Load.Fingerprint != nil &&
		(e.Outcome == Duplicate && r.FirstName().Key != r.Source.Key || e.Question != nil && e.Question.Key == question.Duplicates)
	if e.Void() || !unmended && !copied && !r.FollowsCopy && len(e.Closes) == 0 && (r.Attempt == 1 || e.Outcome == Duplicate) {
		return nil
	}
	was, err := l.Namesakes(ctx, e.Source)
	if err != nil {
		return err
	}
	note := was
	note.Unmended = slices.DeleteFunc(slices.Clone(was.Unmended), func(id ID) bool { return id == r.ID || slices.Contains(e.Closes, id) })
	if unmended {
		note.Unmended = append(note.Unmended[max(len(note.Unmended)+1-mostUnmended, 0):], r.ID)
	}
	if copied {
		note.Copied = r.Load.Fingerprint.Content
	} else if e.Outcome.Loaded() {
		note.Copied = ""
	}
	if note.Copied == was.Copied && slices.Equal(note.Unmended, was.Unmended) {
		return nil
	}
	l.cache.take(subject{partials, namesakesKey(e.Source)})
	return put(ctx, l.folder(partials), namesakesKey(e.Source), note, store.Condition{})
}
