package sqltable

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// abandonedAfter is the age from which staged rows that no waiting record names are deleted. Should one come after all, its file is read again.
const abandonedAfter = time.Hour

// rowsFolder is where an attempt's rows wait. Those of an encrypted file are encrypted too, under the flow's own secret, for which seal stands.
func (t *Target) rowsFolder(r *ledger.Record) (_ store.Folder, seal string, err error) {
	folder, d := t.Ledger.Rows(), t.Format.Decrypt
	if d == nil || d.KeyFile+d.Key+d.Passphrase == "" {
		return folder, "", nil
	}
	var keys []byte
	if d.KeyFile != "" {
		if keys, err = os.ReadFile(d.KeyFile); err != nil {
			return folder, "", err
		}
	}
	const rounds = 100_000
	secret, err := pbkdf2.Key(sha256.New, string(keys)+d.Key+d.Passphrase, []byte(r.Nonce), rounds, sha256.Size)
	return folder.Enciphered(secret), fmt.Sprintf("%x", sha256.Sum256(secret)), err
}

// removeRows leaves to Tidy what it cannot delete.
func (t *Target) removeRows(ctx context.Context, r *ledger.Record) {
	files := r.Load.Files
	t.Warn(ctx, "staged files remain", t.Each(len(files), func(i int) error { return t.Ledger.Rows().Delete(ctx, files[i].Key, "") }))
}

// Tidy implements target.Tidier. It deletes the rows that killed calls have left.
func (t *Target) Tidy(ctx context.Context) error {
	folder, old := t.Ledger.Rows(), map[string]bool{}
	for object, err := range folder.List(ctx, store.ListOptions{Recursive: true}) {
		if err != nil {
			return err
		}
		if time.Since(object.Modified) > abandonedAfter {
			old[object.Key] = true
		}
	}
	if len(old) == 0 {
		return nil
	}
	for waiting, err := range t.Ledger.Markers(ctx, ledger.Staged) {
		var r *ledger.Record
		if err == nil {
			r, err = t.Ledger.Record(ctx, waiting.Key)
		}
		if err != nil {
			return err
		}
		if r != nil && r.Load != nil {
			for _, file := range r.Load.Files {
				delete(old, file.Key)
			}
		}
	}
	keys := slices.Collect(maps.Keys(old))
	return t.Each(len(keys), func(i int) error { return folder.Delete(ctx, keys[i], "") })
}
