package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// endOfTime, in milliseconds, is the lastUpdated of a txn that no engine's retention drops.
const endOfTime = 253402300799000

// ErrConflict means that the table has changed in a way that a plan made on an earlier snapshot did not foresee.
var ErrConflict = errors.New("another commit has changed the same files")

// Change is one try at the log entry that follows a snapshot: adds, removes and txn actions. Its
// gates and preconditions are checked when the plan has returned, so nothing is written if one fails.
type Change struct {
	// on is the snapshot; for a table that does not exist yet, an empty one at version -1.
	on *Snapshot
	// definition is the table's as it will be after the entry, and current its layout once known.
	definition
	current *schema.Layout
	txns    []txn
	// versions indexes txns.
	versions map[string]int64
	adds     []addition
	removes  []File
	// restores are removed files that come back.
	restores []File
	// rearranges says that the change leaves the table's rows as they are.
	rearranges bool
	// properties are those that the change sets.
	properties map[string]string
	// operation and parameters name the commit, unless they are left to what it does.
	operation  string
	parameters map[string]string
	// counts, if set, are the commit's metrics.
	counts map[string]int64
	// rewrites says that rows are copied from the table's own files, so that its feed needs changeFiles.
	rewrites    bool
	changeFiles []schema.DataFile
	// markFiles are the keys of the new files that its txn actions name.
	markFiles []string
	budget    Budget
	scratch   *scratch
	dryRun    bool
}

// addition is a new data file.
type addition struct {
	schema.DataFile
	tags map[string]*string
	// fed says that its part in the change data feed is written.
	fed bool
}

// DryRun plans and checks a change as Change does, and writes nothing.
func (t *Table) DryRun(ctx context.Context, plan func(*Change) error) error {
	s, err := t.tip(ctx)
	if err != nil {
		return err
	}
	c := &Change{on: s, definition: s.definition, dryRun: true}
	if err := plan(c); err != nil || c.empty() {
		return err
	}
	return c.check(ctx)
}

// Snapshot is the state that the change builds on, or nil if there is no table yet.
func (c *Change) Snapshot() *Snapshot {
	if c.on.version < 0 {
		return nil
	}
	return c.on
}

// Version is the version that the change will have if this try lands.
func (c *Change) Version() int64 { return c.on.version + 1 }

// Columns counts those that the table will have.
func (c *Change) Columns() int { return len(c.columns) }

func (c *Change) empty() bool {
	return len(c.txns)+len(c.adds)+len(c.removes)+len(c.restores) == 0 && c.metadata == c.on.metadata
}

// Discard takes all that has been planned out of the change again.
func (c *Change) Discard() {
	*c = Change{on: c.on, definition: c.on.definition, budget: c.budget, scratch: c.scratch, dryRun: c.dryRun}
}

// Add adds new data files, whose layout Admit has accepted. arrival, unless empty, is kept as their Origins.
func (c *Change) Add(files []schema.DataFile, arrival string) {
	var tags map[string]*string
	if arrival != "" {
		tags = map[string]*string{arrivalTag: &arrival}
	}
	c.addTagged(files, tags)
}

func (c *Change) addTagged(files []schema.DataFile, tags map[string]*string) {
	for _, f := range files {
		c.adds = append(c.adds, addition{DataFile: f, tags: tags})
	}
}

// Remove takes out a file that a Snapshot has listed. Unless it is still live, with the same
// deletion vector, the change fails with ErrConflict.
func (c *Change) Remove(f File) { c.removes = append(c.removes, f) }

// Restore brings back a file that a Snapshot has listed, with its statistics, tags and deletion vector.
// The change fails with ErrGone if its bytes are gone, and with ErrConflict if it is live.
func (c *Change) Restore(f File) { c.restores = append(c.restores, f) }

// Txn sets an application's version, until the table's retention of txn actions has passed.
func (c *Change) Txn(appID string, version int64) { c.setTxn(txn{AppID: appID, Version: version}) }

// LastingTxn sets an application's version for good.
func (c *Change) LastingTxn(appID string, version int64) {
	c.setTxn(txn{AppID: appID, Version: version, LastUpdated: new(int64(endOfTime))})
}

func (c *Change) setTxn(t txn) {
	c.txns, c.versions = append(c.txns, t), orEmpty(c.versions)
	c.versions[t.AppID] = t.Version
}

// TxnAfter is [Snapshot.Txn] for the table as it will be after the change so far.
func (c *Change) TxnAfter(appID string) (version int64, found bool) {
	if version, found = c.versions[appID]; found || c.on.version < 0 {
		return version, found
	}
	return c.on.Txn(appID)
}

// Name gives the commit an operation and parameters for DESCRIBE HISTORY, and marks it as no blind append.
// Without it the commit is a WRITE, DELETE, RESTORE, OPTIMIZE or SET TBLPROPERTIES, by what it does.
func (c *Change) Name(operation string, parameters map[string]string) {
	c.operation, c.parameters = operation, parameters
}

// Creates reports whether the change makes the table.
func (c *Change) Creates() bool { return c.on.version < 0 && c.metadata != nil }

// SetProperties sets those of the table's properties that differ. For a new table it follows Admit.
func (c *Change) SetProperties(properties map[string]string) error {
	if c.metadata == nil {
		return fmt.Errorf("%w at %s", ErrNoTable, c.on.log.table.URL(""))
	}
	changed, d := *c.metadata, c.definition
	changed.Configuration = maps.Clone(changed.Configuration)
	maps.Copy(changed.Configuration, properties)
	if maps.Equal(changed.Configuration, c.metadata.Configuration) {
		return nil
	}
	d.metadata = &changed
	d, err := d.withFeed()
	if err != nil {
		return c.on.log.refusal(err)
	}
	layout, err := d.layout()
	if err != nil {
		return c.on.log.refusal(err)
	}
	c.definition, c.current, c.properties = d, &layout, orEmpty(c.properties)
	maps.Copy(c.properties, properties)
	return nil
}

// Gone says which of the files is no longer as it was written, or returns "".
func (c *Change) Gone(ctx context.Context, files []schema.DataFile) (reason string, err error) {
	reasons, err := c.on.log.findGone(ctx, files)
	return reasons[0], err
}

// lastTxns keeps the last action of each application, since an entry may hold only one.
func (c *Change) lastTxns() []txn {
	seen := make(map[string]bool, len(c.txns))
	var kept []txn
	for _, t := range slices.Backward(c.txns) {
		if !seen[t.AppID] {
			seen[t.AppID], kept = true, append(kept, t)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Admit makes the table ready for files written for a layout, creating it or adding columns. If it
// gives a reason why they do not fit, it has changed nothing.
func (c *Change) Admit(written schema.Layout, mayAdd bool) (reason string, err error) {
	if reason, err = c.fit(written, mayAdd); reason != "" || err != nil {
		return reason, err
	}
	return "", c.remember(written)
}

func (c *Change) fit(written schema.Layout, mayAdd bool) (reason string, err error) {
	if c.metadata == nil {
		created, err := newDefinition(written)
		return c.adopt(created, err, written)
	}
	if err := c.checkWritable(); err != nil {
		return "", err
	}
	d, reason := c.asIfWidened(written)
	if reason != "" {
		return reason, nil
	}
	current := *c.current
	if d.metadata != c.metadata {
		current.Fields = d.fields()
	}
	added, reason := d.misfit(current, written, mayAdd)
	if reason != "" || len(added) == 0 && d.metadata == c.metadata {
		return reason, nil
	}
	extended, err := d.withColumns(added)
	return c.adopt(extended, err, written)
}

// checkWritable takes the table, if there is one, through the gate.
func (c *Change) checkWritable() error {
	if c.metadata == nil || c.current != nil {
		return nil
	}
	layout, err := c.on.Layout()
	c.current = &layout
	return err
}

func (c *Change) adopt(d definition, err error, written schema.Layout) (string, error) {
	if err != nil {
		return "", c.on.log.refusal(err)
	}
	layout, err := d.layout()
	if err != nil {
		return "", c.on.log.refusal(err)
	}
	// This fails for files that were written for a table with column mapping which has since gone.
	if _, reason := d.misfit(layout, written, false); reason != "" {
		return reason, nil
	}
	c.definition, c.current = d, &layout
	return "", nil
}
