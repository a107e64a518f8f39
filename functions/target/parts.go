package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/store"
)

// open gives the file or the parts that an attempt reads.
func (e Env) open(ctx context.Context, m ledger.Move) (file convert.File, err error) {
	if !m.IsDelivery() {
		return Input(ctx, e.Stores, m.Input())
	}
	file.Object.Size, file.Parts = m.Size(), make([]convert.Part, len(m.Parts))
	for i, part := range m.Parts {
		file.Parts[i] = convert.Part{Name: part.Source.URL(), Path: part.Source.Key}
		if file.Parts[i].File, err = Input(ctx, e.Stores, part.Input()); err != nil {
			return file, err
		}
	}
	return file, nil
}

// PartsOf returns those of the last attempt at an arrival that had all its parts, or nil.
func PartsOf(records []*ledger.Record) []ledger.Move {
	for _, r := range slices.Backward(records) {
		if len(r.Parts) > 0 && r.Flaw == "" {
			return slices.Clone(r.Parts)
		}
	}
	return nil
}

// FindParts returns the parts of a delivery, each with From at a copy of it unless it is still where it arrived.
// If one is nowhere, the error is store.ErrNotFound.
func (e Env) FindParts(ctx context.Context, records []*ledger.Record) ([]ledger.Move, error) {
	parts := PartsOf(records)
	return parts, e.Each(len(parts), func(i int) error {
		found, err := e.findPart(ctx, records, i, parts[i].Source)
		if parts[i].From = &found; found.URL() == parts[i].Source.URL() {
			parts[i].From = nil
		}
		return err
	})
}

// findPart looks in the archive twice, as the part may be on its way there.
func (e Env) findPart(ctx context.Context, records []*ledger.Record, number int, source ledger.File) (ledger.File, error) {
	var likely, others []ledger.File
	for _, r := range slices.Backward(records) {
		if r.Archive == "" || number >= len(r.Parts) || r.Parts[number].Source.Key != source.Key {
			continue
		}
		for _, outcome := range []ledger.Outcome{ledger.Processed, ledger.Partial, ledger.Reject} {
			file := ledger.File{Folder: e.Origins.Locate(ctx, r.Archive), Object: store.Object{Key: string(outcome) + "/" + r.Parts[number].ArchiveName}}
			if others = append(others, file); outcome == r.Verdict {
				likely = append(likely, file)
			}
		}
	}
	moved := source
	moved.Folder = e.Origins.Locate(ctx, source.Folder)
	for _, place := range slices.Concat(likely, []ledger.File{moved, e.Ledger.KeptPart(records[0].ID, number)}, others) {
		folder, err := e.Stores.Folder(ctx, place.Folder)
		if err != nil {
			return place, err
		}
		object, found, err := folder.Find(ctx, place.Key)
		if err != nil || found && object.Size == source.Size && (place.Version == "" || place.Version == object.Version) {
			return ledger.File{Folder: place.Folder, Object: object}, err
		}
	}
	return source, fmt.Errorf("its part %s was not archived, and has changed or gone since: %w", source.URL(), store.ErrNotFound)
}

// readParts is readCopy for a delivery. Its second try is for parts that were archived while they were read.
func (e Env) readParts(ctx context.Context, records []*ledger.Record, read func(convert.File) error) error {
	var tried []ledger.Move
	for range 2 {
		parts, err := e.FindParts(ctx, records)
		if err == nil && slices.EqualFunc(parts, tried, func(a, b ledger.Move) bool { return a.Input().URL() == b.Input().URL() }) {
			break
		}
		var file convert.File
		if tried = parts; err == nil {
			file, err = e.open(ctx, ledger.Move{Parts: parts})
		}
		if err == nil {
			err = read(file)
		}
		if !errors.Is(err, repeat.ErrUnreadable) && !repeat.Unreadable(err) {
			return err
		}
	}
	return repeat.ErrUnreadable
}
