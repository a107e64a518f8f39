package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// objectsSeen bounds the search of a source for a file to read.
	objectsSeen = 1000
	cleanUpTime = 5 * time.Second
	allAllowed  = "can list, read, write, put-if-absent, delete"
)

func tryWork(ctx context.Context, folder store.Folder) (string, error) {
	if err := ledger.CheckFormat(ctx, folder); err != nil {
		return "", err
	}
	return tryWriting(ctx, folder, store.TempDir)
}

func tryOutput(ctx context.Context, folder store.Folder, _ *config.Flow) (string, error) {
	return tryWriting(ctx, folder, store.TempDir)
}

// trial lets a target's own check try its folder.
func trial(folder store.Folder, settings []store.Settings) target.Trial {
	return target.Trial{Folder: folder, Settings: settings, Write: func(ctx context.Context, tempDir string) (string, bool, error) {
		access, err := tryWriting(ctx, folder, tempDir)
		return access, access == allAllowed, err
	}}
}

func trySource(ctx context.Context, folder store.Folder, f *config.Flow) (string, error) {
	if _, err := folder.Stat(ctx, ""); errors.Is(err, store.ErrNotFound) {
		return "", target.Fixable(errors.New("the folder does not exist"), "create it, or correct source.url")
	} else if err != nil {
		return "", err
	}
	can := []string{"list"}
	switch read, err := tryReading(ctx, folder, f.Source); {
	case err != nil:
		return "", err
	case read:
		can = append(can, "read")
	}
	if f.Archive != nil {
		if err := tryDeleting(ctx, folder); err != nil {
			return "", err
		}
		can = append(can, "delete")
	}
	detail := "can " + strings.Join(can, ", ")
	if !strings.Contains(detail, "read") {
		detail += "; no file was found to try reading"
	}
	return detail, nil
}

// tryReading reads the start of the first file that the flow would take, and reports whether there is one.
func tryReading(ctx context.Context, folder store.Folder, source *config.Source) (bool, error) {
	matcher, err := source.Matcher()
	if err != nil {
		return false, err
	}
	seen := 0
	for object, err := range folder.List(ctx, store.ListOptions{Recursive: source.Recursive, Skip: matcher.Skips}) {
		if seen++; err != nil || seen > objectsSeen {
			return false, err
		}
		if object.Size == 0 || strings.HasSuffix(object.Key, "/") || !matcher.Matches(object.Key) {
			continue
		}
		body, err := folder.Read(ctx, object.Key, store.ReadOptions{Length: 1})
		if errors.Is(err, store.ErrNotFound) {
			continue // A running flow has just archived it.
		}
		if err == nil {
			_, err = io.Copy(io.Discard, body)
			err = errors.Join(err, body.Close())
		}
		return true, err
	}
	return false, nil
}

// tryDeleting writes nothing to a bucket, where a source need not be writable and where deleting
// what is absent still takes the permission. Elsewhere the two permissions are one.
func tryDeleting(ctx context.Context, folder store.Folder) error {
	key := probeName()
	if hasDirectories(folder) {
		if err := folder.Put(ctx, key, nil, store.Condition{}); err != nil {
			return target.Fixable(unwritable(folder, err), "let the user who runs lakedrop remove files from the folder, or leave archive out so that they stay")
		}
	}
	return cleanUp(ctx, folder, key)
}

// tryWriting makes each kind of request on one object, where no flow looks and no folder has to be made.
func tryWriting(ctx context.Context, folder store.Folder, tempDir string) (detail string, err error) {
	key, detail := tempDir+"/"+probeName(), allAllowed
	if hasDirectories(folder) {
		existing, err := nearestExisting(ctx, folder)
		if err != nil {
			return "", err
		}
		if existing.Location() != folder.Location() {
			detail = "not there yet, and can be created"
		}
		folder, key = existing, probeName()
	}
	for _, err := range folder.List(ctx, store.ListOptions{}) {
		if err != nil {
			return "", err
		}
		break
	}
	content := []byte("lakedrop doctor")
	// The put can meet its own object, if an answer was lost; and one that failed may have landed.
	if err := folder.Put(ctx, key, content, store.IfAbsent()); err != nil && !errors.Is(err, store.ErrExists) {
		_ = cleanUp(ctx, folder, key) // It would only repeat the failure.
		return "", unwritable(folder, err)
	}
	return detail, errors.Join(tryObject(ctx, folder, key, content), cleanUp(ctx, folder, key))
}

func tryObject(ctx context.Context, folder store.Folder, key string, content []byte) error {
	const fix = "use a store that honours conditional writes: in this one, racing writers would overwrite each other"
	if err := folder.Put(ctx, key, []byte("overwritten"), store.IfAbsent()); err == nil {
		return target.Fixable(errors.New("the store ignores put-if-absent"), fix)
	} else if !errors.Is(err, store.ErrExists) {
		return err
	}
	read, err := folder.Get(ctx, key)
	if err == nil && !bytes.Equal(read, content) {
		return target.Fixable(errors.New("a write that was refused has changed the object"), fix)
	}
	return err
}

// unwritable names the folder at fault, in place of a disk's temporary names.
func unwritable(folder store.Folder, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in %s: %w", folder.URL(""), failure.Err)
	}
	return err
}

func cleanUp(ctx context.Context, folder store.Folder, key string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	return folder.Delete(ctx, key, "")
}

// probeName is a name that no flow lists, and that the sweep knows for a temporary file.
func probeName() string { return ".lakedrop-" + uuid.NewString() + ".tmp" }

func hasDirectories(folder store.Folder) bool {
	scheme := folder.Location().Scheme
	return scheme == store.Disk || scheme == store.SFTP || scheme == store.HDFS || scheme == store.ADLS
}

// nearestExisting returns the folder, or the one above it in which it would be created.
func nearestExisting(ctx context.Context, folder store.Folder) (store.Folder, error) {
	for {
		_, err := folder.Stat(ctx, "")
		if !errors.Is(err, store.ErrNotFound) || folder.Location().Key == "" {
			return folder, err
		}
		name := path.Base(folder.Location().Key)
		folder = folder.Parent()
		if _, err := folder.Stat(ctx, name); err == nil {
			return folder, target.Fixable(errors.New(folder.URL(name)+" is a file, where a folder is needed"), "move the file away, or correct the URL")
		}
	}
}
