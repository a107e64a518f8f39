// Package txn has the txn actions by which a table's log remembers files, whatever their mode. No other part of
// the log outlives checkpoints and other engines' rewrites without a change of protocol.
package txn

import (
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// The starts of the actions' ids.
const (
	// FreedPrefix is followed by the appId of rows that were undone. Its own txn stays, so that a
	// late retry of its commit adds nothing, and the same bytes then load under the next appId.
	FreedPrefix = "lakedrop.freed:"
	// ReplacedPrefix and the appId of some rows give 1 while another file stands in their place.
	ReplacedPrefix = "lakedrop.replaced:"
	// UndonePrefix is followed by a hash of an undone file's flow, path and version.
	UndonePrefix = "lakedrop.undone:"
	// TakeOverPrefix is followed by flow:family. Its version is the last commit in which that family took over rows.
	TakeOverPrefix = "lakedrop.takeover:"
	// MergePrefix is followed by flow:arrival:attempt:JSON. Its version is the merge's commit, or -1 once that is undone.
	MergePrefix = "lakedrop.merge:"
	// gonePrefix and a pointer give Undone or Replaced while that file is so, and otherwise 0.
	gonePrefix = "lakedrop.gone:"
)

// Why a file is gone.
const (
	Undone = iota + 1
	Replaced
)

// ReplacedReason is that of an attempt at a file that is gone.
const ReplacedReason = "a later file has replaced its rows"

// Versioned is the version of the txn by which a file in a group is known to flows that only add rows.
const Versioned = 0

// A group holds the files of one flow that can take each other's place. Its name is a letter for
// the way in which they do, a hash of what else decides that, and for corrections a hash of the name.
const (
	SnapshotGroup  = "s"
	PartitionGroup = "p"
	NameGroup      = "n"
	MergeGroup     = "m"
	// LoneGroup holds the events of one appended file.
	LoneGroup = "a"
)

// View looks up a txn action.
type View func(appID string) (version int64, found bool)

// Of takes a nil snapshot for a table that does not exist.
func Of(s *delta.Snapshot) View {
	if s == nil {
		return func(string) (int64, bool) { return 0, false }
	}
	return s.Txn
}

// Has reports whether there is such an action.
func (v View) Has(appID string) bool {
	_, found := v(appID)
	return found
}

// IsSet reports whether its version is above 0.
func (v View) IsSet(appID string) bool {
	version, _ := v(appID)
	return version > 0
}

// Gone is the id of the action that says why a file is gone.
func Gone(id ledger.ID) string { return gonePrefix + PointerTo(id).Prefix() }

// Live passes over the ids of loads that were undone, or replaced by another.
func (v View) Live(appID string) string {
	for v.Has(FreedPrefix+appID) || v.IsSet(ReplacedPrefix+appID) {
		appID = target.AppID(ledger.Digest(appID, "again"))
	}
	return appID
}

// OfFile is the id under which the attempt's whole file is known, or would be.
func (v View) OfFile(r *ledger.Record) string { return v.Live(target.AppID(r.Load.Identity)) }

// Frees gives the ids of the actions that let the rows of some attempts load again.
func (v View) Frees(loads []*ledger.Record) (ids []string) {
	for _, r := range loads {
		for _, appID := range []string{r.Load.AppID, v.OfFile(r)} {
			if v.Has(appID) {
				ids = append(ids, FreedPrefix+appID)
			}
		}
	}
	return ids
}
