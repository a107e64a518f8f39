package delta

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// registerAppID names the txn whose version is the last table version up to which no commit has
// removed a file. It saves reading the whole log each time, and outlives the log's clean-up.
const registerAppID = "lakedrop-register"

// registeredTag tells the adds of Register from those of other writers.
const registeredTag = "lakedrop.registered"

// versionTag has the store's version of a registered file, as its add describes it.
const versionTag = "lakedrop.version"

// Found is a data file that lies in the table's folder, at a version of the store.
type Found struct {
	schema.DataFile
	Version string
}

// Describes reports whether a registered file's add is known to be about that version of it.
func (f File) Describes(version string) bool { return valueOf(f.action.Tags[versionTag]) == version }

// ErrRewritten means that another engine has, or may have, removed files from the table. Tombstones
// expire, so a file that the log does not name may then hold deleted or compacted rows.
var ErrRewritten = errors.New("cannot tell new files from those that another engine has removed or not committed")

// Register adds files that already lie in the table's folder. choose picks them, given the newest
// snapshot or nil if there is no table, and is asked again after each lost race. Its layout creates
// the table, or adds the columns that the table lacks.
//
// Register returns the table's version afterwards, or -1 if there is still no table. It commits
// nothing if choose picks no file, and fails with ErrRewritten rather than add a doubtful one.
func (t *Table) Register(ctx context.Context, choose Chooser) (version int64, err error) {
	return t.Change(ctx, func(c *Change) error {
		if err := c.addFound(choose); err != nil || len(c.adds) == 0 {
			return err
		}
		c.Txn(registerAppID, c.Version())
		return c.on.checkNothingRemoved(ctx)
	})
}

// Redescribe is Register for live files that it has added before, and that have been written again
// since. Their new adds replace the old. Those claim no change of data: the old rows cannot be taken
// back from a streaming reader, which would so get rows twice.
func (t *Table) Redescribe(ctx context.Context, choose Chooser) (version int64, err error) {
	return t.Change(ctx, func(c *Change) error {
		c.rearranges = true
		c.Name("COMPUTE STATS", nil)
		return c.addFound(choose)
	})
}

// Chooser picks files for a snapshot, and gives the layout that they fit.
type Chooser func(*Snapshot) (schema.Layout, []Found, error)

func (c *Change) addFound(choose Chooser) error {
	layout, files, err := choose(c.Snapshot())
	if err != nil || len(files) == 0 {
		return err
	}
	reason, err := c.Admit(layout, true)
	if err != nil {
		return err
	}
	if reason != "" {
		return c.on.log.refusal(errors.New(reason))
	}
	for _, f := range files {
		c.adds = append(c.adds, addition{DataFile: f.DataFile, tags: map[string]*string{registeredTag: new("true"), versionTag: &f.Version}})
	}
	return nil
}

func (s *Snapshot) checkNothingRemoved(ctx context.Context) error {
	first := int64(0)
	if state, found := s.txns.find(registerAppID); found {
		if state.version == s.version {
			return nil
		}
		// Starting at our own entry proves that clean-up has not reached the later ones, whose
		// places a late put might have filled.
		first = state.version
	}
	for version := first; version <= s.version; version++ {
		e, err := s.log.entry(ctx, version)
		switch {
		case errors.Is(err, errMissing):
			return fmt.Errorf("%s: %w: the log no longer shows what version %d did", s.log.table.URL(""), ErrRewritten, version)
		case err != nil:
			return err
		case e.removes:
			return fmt.Errorf("%s: %w: version %d removed or rewrote files", s.log.table.URL(""), ErrRewritten, version)
		}
	}
	return nil
}
