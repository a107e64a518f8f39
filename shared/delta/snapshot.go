package delta

import (
	"context"
	"fmt"
	"maps"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Snapshot is a table at one version, without its list of files. It never changes.
type Snapshot struct {
	definition
	log     log
	version int64
	txns    txnIndex
	derived *derived
	// head is the start of this version's log entry, or nil if only a checkpoint was there.
	head []byte
	// timestamp is this version's in-commit timestamp, if it has one.
	timestamp int64
	// ingestBound, in milliseconds, is no earlier than any Ingest. It is zero if there is none.
	ingestBound int64
	days        days
	// base is the version of the checkpoint that loading started from, or -1.
	base int64
	// unreadable names the checkpoints that loading passed over.
	unreadable []string
}

// Version is the number of the last commit that the snapshot includes.
func (s *Snapshot) Version() int64 { return s.version }

// Schema returns the columns, also of a table that lakedrop cannot write. They carry
// column-mapping metadata only if the mapping is turned on.
func (s *Snapshot) Schema() (fields []schema.Field, partitionBy []string) {
	return s.fields(), s.partitionBy()
}

// Layout says how to write data files for the table, or names the feature that forbids it.
func (s *Snapshot) Layout() (schema.Layout, error) {
	layout, err := s.layout()
	return layout, s.log.refusal(err)
}

// Extend returns the layout that the table would have with more columns, or more members in those that it has. They are
// nullable whatever added says, since the rows that are already there have no value for them.
func (s *Snapshot) Extend(added []schema.Field) (schema.Layout, error) {
	if _, err := s.Layout(); err != nil {
		return schema.Layout{}, err
	}
	extended, err := s.withColumns(s.mapColumns(added))
	if err != nil {
		return schema.Layout{}, s.log.refusal(err)
	}
	layout, err := extended.layout()
	return layout, s.log.refusal(err)
}

// apply returns the snapshot after e.
func (s *Snapshot) apply(e *entry) *Snapshot {
	next := *s
	next.version, next.head, next.timestamp = e.version, e.head, e.timestamp
	next.txns, next.ingestBound = s.txns.with(e.txns, e.version), s.ingestBoundAfter(e)
	next.days = s.days.with(e)
	if e.protocol != nil {
		next.protocol = e.protocol
	}
	if e.metadata != nil {
		next.metadata, next.columns = e.metadata, e.columns
	}
	if e.domains != nil {
		next.domains = orEmpty(maps.Clone(s.domains))
		for _, d := range e.domains {
			next.domains[d.Name] = d.Configuration
			if d.Removed {
				delete(next.domains, d.Name)
			}
		}
	}
	return &next
}

// stands reports whether the snapshot's own entry is still in the store: that is, the table has
// not been replaced, nor its log cleaned up this far. In any doubt it says no.
func (s *Snapshot) stands(ctx context.Context) bool {
	return s.head != nil && s.log.startsWith(ctx, s.version, s.head)
}

// checkStands follows a read of the file list, which must not have come from another table.
func (s *Snapshot) checkStands(ctx context.Context) error {
	if s.head == nil || s.stands(ctx) {
		return nil
	}
	return fmt.Errorf("version %d of the Delta log: %s was replaced or cannot be read", s.version, s.log.dir.URL(entryName(s.version)))
}
