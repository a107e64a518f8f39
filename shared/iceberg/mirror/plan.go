package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
)

const (
	// keptSnapshots bounds a metadata file, which each commit writes whole.
	keptSnapshots = 32
	// mostCommits is how far behind the metadata may be and still catch up. Past that it starts afresh from the live files.
	mostCommits = 1000

	// commitKey, in a summary, has the fingerprint of the Delta commit, and removedAtKey the earliest time of
	// removal among the files that the snapshot has dropped.
	commitKey    = "lakedrop.delta-commit"
	removedAtKey = "lakedrop.removed-at"
)

// plan writes the manifests of the next version, and returns that. It returns nil if there is nothing to do.
func (p *pass) plan(ctx context.Context) (*head, error) {
	if err := p.checkHead(ctx); err != nil {
		return nil, err
	}
	continues := p.head != nil && p.head.onLog
	if continues {
		ahead := p.head.Current().DeltaVersion() - p.on.Version()
		// The metadata of a folder that was moved or copied names the files in the old place.
		if continues = p.head.Location == p.location(); ahead > 0 || ahead == 0 && continues {
			return p.expiry(), nil
		}
	}
	shape, err := shapeOf(p.on)
	if err != nil {
		return nil, err
	}
	var changed *change
	if continues && shape.extends(&p.head.Metadata) {
		if changed, err = p.changeSince(ctx, p.head.Current().DeltaVersion()); err != nil {
			return nil, err
		}
	}
	return p.advance(ctx, shape, changed)
}

func (p *pass) location() string { return p.table.Portable() + "/" + iceberg.Home }

// checkHead finds out whether the head is of this log, or of one that the folder had before.
func (p *pass) checkHead(ctx context.Context) error {
	if p.head == nil || p.head.onLog {
		return nil
	}
	current := p.head.Current()
	if current.DeltaVersion() < 0 {
		return stopped("another engine has written to it through Iceberg, which the Delta log knows nothing of: "+
			"save those rows, and delete the folder %s, which is then made again", p.table.URL(iceberg.Home))
	}
	fingerprint, err := p.on.Fingerprint(ctx, current.DeltaVersion())
	if errors.Is(err, delta.ErrCleanedUp) {
		return nil
	}
	p.head.onLog = err == nil && fingerprint == current.Summary[commitKey] && p.on.ID() == current.Summary[iceberg.DeltaTableKey]
	return err
}

// change is what some commits have done together.
type change struct {
	// adds are live afterwards. Earlier entries of the keys in drops are not.
	adds  map[string]delta.File
	drops map[string]bool
	// removedAt is in milliseconds.
	removedAt  int64
	dataChange bool
}

// changeSince returns nil if the log has moved on too far.
func (p *pass) changeSince(ctx context.Context, version int64) (*change, error) {
	if p.on.Version()-version > mostCommits {
		return nil, nil
	}
	c := &change{adds: map[string]delta.File{}, drops: map[string]bool{}, removedAt: math.MaxInt64}
	for ; version < p.on.Version(); version += parallelRequests {
		entries := make([]delta.Entry, min(parallelRequests, p.on.Version()-version))
		var reads errgroup.Group
		for i := range entries {
			reads.Go(func() (err error) {
				entries[i], err = p.on.Entry(ctx, version+1+int64(i))
				return err
			})
		}
		if err := reads.Wait(); errors.Is(err, delta.ErrCleanedUp) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, e := range entries {
			c.apply(e)
		}
	}
	return c, nil
}

// apply takes the removes first, since a file that a commit also adds stays live.
func (c *change) apply(e delta.Entry) {
	c.dataChange = c.dataChange || e.DataChange
	for _, f := range e.Removes {
		delete(c.adds, f.Key)
		c.drops[f.Key], c.removedAt = true, min(c.removedAt, f.RemovedAt.UnixMilli())
	}
	for _, f := range e.Adds {
		c.adds[f.Key] = f
		// A live file is added again to give it new statistics: by other engines, and by register if it was rewritten or touched.
		if !e.Ours || !e.DataChange {
			c.drops[f.Key] = true
		}
	}
}

// advance makes a snapshot of the Delta version. Without a change it starts afresh, and keeps no older snapshot,
// whose files the new columns' names and ids might misread.
func (p *pass) advance(ctx context.Context, shape *shape, changed *change) (*head, error) {
	next := p.successor()
	m := &next.Metadata
	m.LastSequenceNumber++
	snapshot := iceberg.Snapshot{ID: rand.Int64N(math.MaxInt64) + 1, SequenceNumber: m.LastSequenceNumber, Timestamp: m.LastUpdated}
	w := &writer{pass: p, shape: shape}
	schema, known := m.SchemaOf(shape.columns)
	if changed == nil {
		m.Snapshots, m.Schemas, known = nil, nil, false
	} else {
		snapshot.ParentID = m.CurrentSnapshotID
	}
	if !known {
		m.Schemas = append(m.Schemas, schema)
	}
	snapshot.SchemaID = schema.ID
	var err error
	if next.manifests, err = w.write(ctx, &snapshot, schema, changed); err != nil {
		return nil, err
	}
	fingerprint, err := p.on.Fingerprint(ctx, p.on.Version())
	maps.Copy(snapshot.Summary, map[string]string{
		iceberg.DeltaTableKey: p.on.ID(), iceberg.DeltaVersionKey: strconv.FormatInt(p.on.Version(), 10), commitKey: fingerprint,
	})
	m.Location, m.Properties, m.Specs = p.location(), shape.properties(), []iceberg.Spec{shape.spec}
	m.CurrentSchemaID, m.LastColumnID = schema.ID, max(m.LastColumnID, shape.lastID)
	m.LastPartitionID = firstPartitionID + len(shape.spec.Fields) - 1
	m.CurrentSnapshotID, m.Refs = snapshot.ID, map[string]iceberg.Ref{iceberg.MainBranch: {SnapshotID: snapshot.ID, Type: "branch"}}
	retain(m, p.unexpired(append(m.Snapshots, snapshot)))
	return next, err
}

// successor is the next version before anything has changed. It shares nothing that is then written to.
func (p *pass) successor() *head {
	next := &head{onLog: true}
	if p.head == nil {
		next.Metadata = iceberg.Metadata{FormatVersion: 2, UUID: uuid.NewString(), SortOrders: []json.RawMessage{[]byte(`{"order-id":0,"fields":[]}`)}}
	} else {
		next.Version, next.manifests = p.head.Version, p.head.manifests
	}
	next.Number, next.LastUpdated = next.Number+1, max(time.Now().UnixMilli(), next.LastUpdated+1)
	next.URL, next.Schemas, next.Snapshots = iceberg.URL(p.table, iceberg.FileName(next.Number)), slices.Clone(next.Schemas), slices.Clone(next.Snapshots)
	return next
}

// expiry is a version that only has fewer snapshots, or nil.
func (p *pass) expiry() *head {
	kept := p.unexpired(p.head.Snapshots)
	if len(kept) == len(p.head.Snapshots) {
		return nil
	}
	next := p.successor()
	retain(&next.Metadata, kept)
	return next
}

// unexpired leaves out the snapshots that name a file which any engine's vacuum may now delete.
func (p *pass) unexpired(snapshots []iceberg.Snapshot) []iceberg.Snapshot {
	snapshots = snapshots[max(len(snapshots)-keptSnapshots, 0):]
	cutoff := p.on.RetainedSince(time.Now()).UnixMilli()
	for i, s := range slices.Backward(snapshots) {
		if at, err := strconv.ParseInt(s.Summary[removedAtKey], 10, 64); err == nil && at <= cutoff {
			return snapshots[i:]
		}
	}
	return snapshots
}

// retain gives the metadata just those snapshots, and their schemas.
func retain(m *iceberg.Metadata, snapshots []iceberg.Snapshot) {
	m.Snapshots, m.SnapshotLog = snapshots, nil
	used := map[int]bool{}
	for _, s := range snapshots {
		m.SnapshotLog, used[s.SchemaID] = append(m.SnapshotLog, iceberg.Moment{SnapshotID: s.ID, Timestamp: s.Timestamp}), true
	}
	m.Schemas = slices.DeleteFunc(m.Schemas, func(s iceberg.Schema) bool { return !used[s.ID] })
}
