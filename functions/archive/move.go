package archive

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// move puts the version that was read in the archive, with its rejected rows beside it, and only
// then takes it out of the source. It notes the result in e.
func move(ctx context.Context, f *flow.Flow, m ledger.Move, e *ledger.Entry) error {
	input := m.Input()
	from, err := f.Set.Folder(ctx, input.Folder)
	if err != nil {
		return err
	}
	archive, err := f.Set.Folder(ctx, m.Archive)
	if err != nil {
		return err
	}
	archive = archive.WithMode(f.Permissions())
	key := e.Outcome.Folder() + "/" + m.ArchiveName

	archived := true
	if err = archive.Copy(ctx, from, input.Key, input.Version, key); refused(err) {
		archived, err = holds(ctx, archive, key, m)
	}
	if err != nil {
		return err
	}
	if err := moveParts(ctx, f, archive, m, e); err != nil {
		return err
	}
	if err := putRejects(ctx, f, archive, key, from, m, e); err != nil {
		return err
	}
	if err := moveControl(ctx, f, archive, m, e.Outcome); err != nil {
		return err
	}
	if archived && m.From == nil {
		archived, err = remove(ctx, from, archive, key, m)
		if errors.Is(err, store.ErrOpen) {
			err, e.Warnings = nil, append(e.Warnings, "it stays in the source, since a process has opened it for writing after it was read")
		}
		if err != nil {
			return err
		}
	}
	if archived {
		e.ArchivedTo = archive.URL(key)
	} else {
		e.Warnings = append(e.Warnings, "not archived: the source was changed or removed after it had been read")
	}
	return nil
}

// remove takes a file out of the source, and reports whether its copy under key still stands. Another
// version is a new arrival, and stays. So does a file that a writer has opened, and the error is store.ErrOpen.
func remove(ctx context.Context, from, archive store.Folder, key string, m ledger.Move) (archived bool, _ error) {
	stays := from.Delete(ctx, m.Source.Key, m.Source.Version)
	if !errors.Is(stays, store.ErrChanged) {
		return true, stays
	}
	if errors.Is(stays, store.ErrOpen) && archive.Location().Scheme == store.Disk {
		// A hard link would get whatever is written next. One that has already is found below.
		if err := archive.Detach(ctx, key, m.Source.Version); err != nil && !refused(err) {
			return false, err
		}
	}
	archived, err := holds(ctx, archive, key, m)
	if err == nil && errors.Is(stays, store.ErrOpen) {
		err = stays
	}
	return archived, err
}

// refused reports whether a copy failed because of what is, or is not, at either end.
func refused(err error) bool {
	return errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound)
}

// holds reports whether the archive has the file under key. Nobody else uses the name, so in a
// bucket it is enough that it exists. On a disk it may be a hard link that a sender has since
// rewritten in place; it is then only another name of the newer arrival, and is removed.
func holds(ctx context.Context, archive store.Folder, key string, m ledger.Move) (bool, error) {
	object, found, err := archive.Find(ctx, key)
	if !found || archive.Location().Scheme != store.Disk || object.Version == m.Input().Version {
		return found, err
	}
	if same, err := ledger.Matches(ctx, archive, object, m.Input().Size, m.OwnHash()); same || err != nil {
		return same, err
	}
	return false, archive.Delete(ctx, key, "")
}

// putRejects puts the rejected rows beside the file, or the reason if it was rejected as a whole.
func putRejects(ctx context.Context, f *flow.Flow, archive store.Folder, fileKey string, from store.Folder, m ledger.Move, e *ledger.Entry) (err error) {
	if e.RejectsAt == "" && e.Outcome != ledger.Reject {
		return nil
	}
	// The source may have gone by now, and its copy has no more permissions than it had.
	if from.Location().Scheme == store.Disk {
		like := fileKey
		if len(m.Parts) > 0 {
			like = e.Outcome.Folder() + "/" + m.Parts[0].ArchiveName
		}
		if archive, err = archive.Like(ctx, archive, like); err != nil {
			return err
		}
	}
	key := fileKey + ledger.RejectsSuffix
	if e.RejectsAt != "" {
		var rows store.Object
		if rows, err = f.Ledger.Rejects().Stat(ctx, m.Rejects); err == nil {
			err = archive.Copy(ctx, f.Ledger.Rejects(), rows.Key, rows.Version, key)
		}
	} else {
		var line []byte
		if line, err = json.Marshal(ledger.RejectedRow{ID: e.ID, Source: e.Source, Reason: e.Reason, Cause: e.Reason}); err == nil {
			err = archive.Put(ctx, key, append(line, '\n'), store.IfAbsent())
		}
	}
	if refused(err) {
		_, err = archive.Stat(ctx, key)
	}
	if errors.Is(err, store.ErrNotFound) {
		e.RejectsAt, e.Warnings = "", append(e.Warnings, "the rejected rows are no longer in the work area")
		return nil
	}
	e.RejectsAt = archive.URL(key)
	return err
}
