package foresee

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// newestRead is how many of the newest files are read again, for the questions that leave no trace in history.
const newestRead = 5

// signs are the words of the warnings that format 2 has in its history, where there is a question today.
var signs = []struct {
	key   question.Key
	words string
}{
	{question.NewColumns, "ignored columns that the table does not have"},
	{question.MissingColumns, "columns missing from the file"},
	{question.Escape, "no escape was decoded"},
	{question.ExcelText, "which was kept whole"},
	{question.Quote, "rows may have vanished"},
	{question.Quote, "are all in quotes, which were kept"},
	{question.Comment, "if they are comments"},
	{question.Comment, "is not as wide as a row"},
	{question.ThousandsMark, "every fraction has three digits"},
	{question.Format, "is early in 1970"},
	{question.DateOrder, "day and month in both orders"},
	{question.Header, "was taken for the header"},
	{question.SkipRows, "has only text where the rows below"},
	{question.SkipFooter, "which is a good row"},
	{question.Records, "was read as one row"},
	{question.DroppedRows, "a trigger has dropped the others"},
}

// findInReading reads the newest files again, and the newest with each sign. Where that cannot be done, the sign has to do.
func (l *look) findInReading(ctx context.Context) error {
	read, seen := 0, map[string]bool{}
	for _, file := range slices.Backward(l.files) {
		if !file.Outcome.Loaded() {
			continue
		}
		warned := map[question.Key]string{}
		for _, sign := range signs {
			i := slices.IndexFunc(file.Warnings, func(warning string) bool { return strings.Contains(warning, sign.words) })
			if i >= 0 && !seen[sign.words] {
				warned[sign.key], seen[sign.words] = file.Warnings[i], true
			}
		}
		if read++; read > newestRead && len(warned) == 0 {
			continue
		}
		if err := l.readAgain(ctx, file, warned); err != nil {
			return err
		}
	}
	return nil
}

func (l *look) readAgain(ctx context.Context, file past, warned map[question.Key]string) error {
	asked, err := []*question.Question(nil), repeat.ErrUnreadable
	if file.record.Size() <= largestRead {
		asked, err = l.Questions(ctx, file.record)
	}
	unread := errors.Is(err, repeat.ErrUnreadable)
	if err != nil && !unread {
		return err
	}
	for _, q := range asked {
		if l.found[q.Key].Key == "" {
			l.keep(q.Key, file, q.Evidence, l.keeping(q.Key))
		}
	}
	for key, warning := range warned {
		// Only the database knows what its triggers do, and records may leave keys out.
		trusted := unread && file.record.Load.Fingerprint == nil && (key != question.MissingColumns || !l.isJSON(file))
		if (trusted || key == question.DroppedRows) && l.found[key].Key == "" {
			l.note(key, file, "it loaded with the warning: "+warning)
		}
	}
	return nil
}

func (l *look) isJSON(file past) bool {
	return strings.Contains(cmp.Or(l.Format.Type, strings.ToLower(convert.Ending(path.Base(file.Source)))), "json")
}
