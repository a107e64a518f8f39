package retention

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

var errDoubt = errors.New("so it is not deleted")

// archived is one thing that an attempt has put in the archive.
type archived struct {
	key string
	// size is -1, and hash empty, where they are not known.
	size int64
	hash string
}

// archivedBy lists an attempt's files below its archive. Each name has the arrival's id.
func archivedBy(r *ledger.Record, e *ledger.Entry) (files []archived) {
	if r.Archive == "" || e.Outcome == ledger.Superseded {
		return nil
	}
	folder := e.Outcome.Folder() + "/"
	if e.ArchivedTo != "" {
		files = append(files, archived{folder + r.ArchiveName, r.Source.Size, r.OwnHash()})
	}
	for _, part := range r.Parts {
		files = append(files, archived{folder + part.ArchiveName, part.Source.Size, part.Hash})
	}
	if e.RejectsAt != "" {
		files = append(files, archived{folder + r.ArchiveName + ledger.RejectsSuffix, -1, ""})
	}
	if c := r.Control; c != nil && r.From == nil {
		files = append(files, archived{folder + c.ArchiveName, c.File.Size, c.Hash})
	}
	return files
}

// removeArchived deletes an attempt's files, and none of them if one is in doubt. It looks only in today's
// archive: the history of a project that was copied names the original's.
func removeArchived(ctx context.Context, f *flow.Flow, r *ledger.Record, e *ledger.Entry) error {
	archive, err := f.Set.Folder(ctx, f.Archive.URL)
	if err != nil {
		return err
	}
	var found []store.Object
	for _, file := range archivedBy(r, e) {
		if path.Clean(file.key) != file.key || !strings.Contains(file.key, string(r.ID)) {
			return fmt.Errorf("its record names %s, which is no name that lakedrop gives, %w", archive.URL(file.key), errDoubt)
		}
		object, there, err := find(ctx, archive, file)
		if err != nil {
			return err
		}
		if there {
			found = append(found, object)
		}
	}
	if len(found) == 0 && e.ArchivedTo != "" && r.Archive != f.Archive.URL && f.Origins.Locate(ctx, r.Archive) != f.Archive.URL {
		return fmt.Errorf("it went to %s, which is no longer the flow's archive, %w", r.Archive, errDoubt)
	}
	for _, object := range found {
		if err := archive.Delete(ctx, object.Key, object.Version); err != nil {
			return err
		}
	}
	return nil
}

// find reads a file only on a disk. In a bucket that would cost a download, which a cold storage class refuses.
func find(ctx context.Context, archive store.Folder, file archived) (_ store.Object, there bool, _ error) {
	object, there, err := archive.Find(ctx, file.key)
	if !there {
		return object, false, err
	}
	if linked, err := throughLink(ctx, archive, file.key); err != nil {
		return object, false, err
	} else if linked {
		return object, false, fmt.Errorf("the way to %s leads through a link, %w", archive.URL(file.key), errDoubt)
	}
	if archive.Location().Scheme != store.Disk {
		file.hash = ""
	}
	same, err := ledger.Matches(ctx, archive, object, file.size, file.hash)
	if err == nil && !same && file.size >= 0 {
		err = fmt.Errorf("%s is no longer what arrived, %w", archive.URL(file.key), errDoubt)
	}
	return object, err == nil, err
}

func throughLink(ctx context.Context, archive store.Folder, key string) (bool, error) {
	root, err := archive.Trace(ctx, "")
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	file, err := archive.Trace(ctx, key)
	return file.Key != path.Join(root.Key, key), err
}
