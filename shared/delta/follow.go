package delta

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/store"
)

// This file is for what follows a table's log from outside, as its Iceberg metadata does.

const (
	// fieldIDsProperty has every lakedrop give the table's new data files field ids, whatever its configuration.
	fieldIDsProperty = "lakedrop.fieldIds"
	// fieldIDsTag marks a data file that has them.
	fieldIDsTag = "lakedrop.fieldIds"
)

// Known returns the newest snapshot that the process has seen, without any request, or nil.
func (t *Table) Known() *Snapshot { return t.warm.Load() }

// ID tells the table from one that has had its folder before.
func (s *Snapshot) ID() string { return s.metadata.ID }

// WritesFieldIDs reports whether a flow with Iceberg metadata has ever loaded the table.
func (s *Snapshot) WritesFieldIDs() bool { return s.enabled(fieldIDsProperty) }

// Fingerprint tells a version's commit from any other that has had its number. It fails with ErrCleanedUp if the
// log has no such entry, unless that is the snapshot's own.
func (s *Snapshot) Fingerprint(ctx context.Context, version int64) (string, error) {
	head := s.head
	if version != s.version {
		body, err := s.log.dir.Read(ctx, entryName(version), store.ReadOptions{Length: headSize})
		if errors.Is(err, store.ErrNotFound) {
			return "", ErrCleanedUp
		} else if err != nil {
			return "", err
		}
		defer body.Close()
		if head, err = io.ReadAll(body); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%016x", xxh3.Hash(head)), nil
}
