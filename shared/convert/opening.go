package convert

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// A table's first file is tried with the types that its opening shows, which saves the pass for inference.
// That attempt stands only if nothing in the rest of the file would have changed them. Otherwise it is forgotten.

// The opening is a share of the stored bytes, or the least if that is more.
const openingShare, leastOpening = 32, 1 << 20

// openingToTry is nil unless the file is a first one, of a kind whose decoders notice what would change a type.
func (l *load) openingToTry() *input.Opening {
	isText := l.file.kind == config.CSV || l.file.kind == config.JSON || l.file.kind == config.JSONLines
	if !isText || l.Layout != nil || l.Sink != nil || l.Format.CDC != "" {
		return nil
	}
	return &input.Opening{Bytes: cmp.Or(l.openingSize, max(l.File.Object.Size/openingShare, leastOpening))}
}

// runFromOpening makes that attempt, and then any passes that are still needed.
func (l *load) runFromOpening(ctx context.Context) (Result, error) {
	result, err := l.runUntilRight(ctx)
	if !l.presumes() || !errors.Is(err, errAgain) && input.Reason(err) == "" {
		return result, err
	}
	l.opening = nil
	l.forget()
	return l.runUntilRight(ctx)
}

// presumes reports whether the new columns have their types from less than the whole file.
func (l *load) presumes() bool { return l.opening != nil && l.opening.Cut }

// surveyNew infers the new columns, from the opening if that is being tried and they are all the file's.
func (l *load) surveyNew(ctx context.Context) ([]schema.Field, error) {
	findings := l.file.Findings
	if l.known.Len() == 0 {
		findings.Opening = l.opening
	}
	fresh, err := l.match.survey(ctx, l.reader, l.Decided)
	findings.Opening = nil
	if err != nil || !l.presumes() {
		return fresh, err
	}
	unsteady := func(found input.Found) bool { return !found.Steady }
	if l.reader.Report().Malformed > 0 || slices.ContainsFunc(l.match.fresh, unsteady) {
		return nil, errAgain
	}
	l.hollow = map[string][]bool{}
	for i, field := range fresh {
		l.hollow[field.Name] = l.match.fresh[i].Hollow
	}
	return fresh, nil
}

// surprises reports whether a chunk's rows have anything that the opening did not lead to expect.
func (l *load) surprises(read *column.Batch, rows *input.Rows) bool {
	for _, node := range read.Columns {
		for i, hollow := range l.hollow[node.Name] {
			if hollow && len(node.Leaves[i].Bytes) > 0 {
				return true
			}
		}
	}
	return len(rows.Bad) > 0 || rows.Strays || rows.OtherKeys
}
