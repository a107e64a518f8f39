package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const records = "records"

// Record fixes everything about an attempt that a retry must not decide afresh: what was asked, what was
// read, what that came to, and the effect that it is to have. Once it is stored it never changes.
type Record struct {
	Key
	// Nonce tells the writer of a record whether the one that stands is its own.
	Nonce string
	Time  time.Time
	Request
	Move
	Before
	Result

	// Kind says which of Load, Delivery and Split is set.
	Kind     Kind
	Load     *Load
	Delivery *Delivery
	Split    *Split
}

// Kind is what an attempt takes effect on.
type Kind string

// The kinds. A dismissal has no effect, and nor has the attempt at a file that was overwritten while it waited.
const (
	NoEffect     Kind = ""
	KindTable    Kind = "table"
	KindDatabase Kind = "database"
	KindCopy     Kind = "copy"
	KindOutputs  Kind = "outputs"
)

// Mode is how a load changes its table. An undo has the mode of what it takes back.
type Mode string

// The modes. Replace is for snapshots, partitions and corrections, whose files are versions of each other.
const (
	Append  Mode = "append"
	Replace Mode = "replace"
	Merge   Mode = "merge"
	History Mode = "history"
)

// ByKey reports whether a load stages its rows, to be matched with the table's.
func (m Mode) ByKey() bool { return m == Merge || m == History }

// Request is what an operator has said of an attempt. It is zero for a file that has simply arrived.
type Request struct {
	// Replay marks an attempt that reads a file again.
	Replay bool `json:"replay,omitempty"`
	// Action is set for more than a replay, and Force if the operator insisted.
	Action Action `json:"action,omitempty"`
	Force  bool   `json:"force,omitempty"`
	Given  Given  `json:"given,omitzero"`
}

// Before is what the flow knew of a file before an attempt.
type Before struct {
	// First is the name under which the flow first met the file, if that is not its Source.
	First *File `json:"first,omitempty"`
	// FirstRead is the time of the arrival's first attempt, if this is a later one.
	FirstRead time.Time `json:"first_read,omitzero"`
}

// Result is what the reading of a file came to.
type Result struct {
	// Verdict is the outcome, unless the commit or the publish finds otherwise.
	Verdict      Outcome  `json:"verdict"`
	Reason       string   `json:"reason,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	RowsRead     int64    `json:"rows_read"`
	RowsRejected int64    `json:"rows_rejected"`
	// RowsSkipped were left out by a setting. They are no part of RowsRead here, as they are in an Entry.
	RowsSkipped int64 `json:"rows_skipped,omitempty"`
	// Question is set if Reason is one.
	Question *question.Question `json:"question,omitempty"`
	// Alter and Closes are as in an Entry.
	Alter  []string `json:"alter,omitempty"`
	Closes []ID     `json:"closes,omitzero"`
	// FollowsCopy says that the last file of its name was a copy of another.
	FollowsCopy bool `json:"follows_copy,omitempty"`
}

// FirstName is the name by which duplicates and resends are told. On a disk it survives links, renames and moves.
func (r *Record) FirstName() File { return *cmp.Or(r.First, &r.Source) }

// Came is when the arrival was first read.
func (r *Record) Came() time.Time {
	if r.FirstRead.IsZero() {
		return r.Time
	}
	return r.FirstRead
}

// Destination is the URL of the table or the folder that the attempt wrote to.
func (r *Record) Destination() string {
	switch r.Kind {
	case NoEffect, KindOutputs:
		return ""
	case KindCopy:
		return r.Delivery.Target
	default:
		return r.Load.Table
	}
}

// Move is what the archive step needs of a record.
type Move struct {
	// Source is the file as it arrived.
	Source File `json:"source"`
	// From is the archived copy that a replay read in place of the source.
	From *File `json:"from,omitempty"`
	// Hash is of the content. It is empty if the file was refused before its end.
	Hash string `json:"hash,omitempty"`
	// Archive is the URL of the archive, if the flow has one, and ArchiveName the key below the outcome's folder.
	Archive     string `json:"archive,omitempty"`
	ArchiveName string `json:"archive_name,omitempty"`
	// Rejects names the rejected rows in the work area, if there are any.
	Rejects string `json:"rejects,omitempty"`
	// Control is set if the file has waited for one. Later attempts inherit it.
	Control *Control `json:"control,omitempty"`
	// Parts are the files of a delivery, which are read in place of Source. Hash then stands for all of them.
	Parts []Move `json:"parts,omitempty"`
	// Flaw says why a manifest is rejected unread.
	Flaw string `json:"flaw,omitempty"`
}

// Input is the file that the attempt reads.
func (m Move) Input() File {
	if m.From != nil {
		return *m.From
	}
	return m.Source
}

// Load is the part of a record that belongs to a table or a database.
type Load struct {
	Table string `json:"table"`
	Mode  Mode   `json:"mode"`
	// Identity is the hash of the duplicate key. Later attempts inherit it, so that a change of
	// the duplicates setting cannot load an arrival twice.
	Identity string `json:"identity,omitempty"`
	// AppID is the id of the txn: Identity, or an id of its own for the rest of a partial file.
	AppID       string            `json:"app_id,omitempty"`
	Layout      schema.Layout     `json:"layout,omitzero"`
	AddColumns  bool              `json:"add_columns,omitempty"`
	Files       []schema.DataFile `json:"files,omitempty"`
	ReadVersion int64             `json:"read_version"`
	// Fingerprint is nil if the file was refused, or was read by an earlier release.
	Fingerprint *Fingerprint `json:"fingerprint,omitempty"`
	Compared    Compared     `json:"compared,omitzero"`
	// Repeats is the one file of its name that the arrival was found to repeat, and Replaces the same if the attempt takes its place.
	Repeats  ID `json:"repeats,omitempty"`
	Replaces ID `json:"replaces,omitempty"`
	// Removed counts the rows of Replaces that a database's transaction has taken out.
	Removed int64 `json:"removed,omitempty"`
	// Withheld says that no rows were written, because the log had AppID already.
	Withheld bool `json:"withheld,omitempty"`
	// HasFileID says that the rows have a _file_id.
	HasFileID bool `json:"marked,omitempty"`
	// Write is set in a flow whose files may replace each other.
	Write *Write `json:"write,omitempty"`
	// Merge is set if Files are staged rows, which a merge takes into the table.
	Merge *schema.Changes `json:"merge,omitempty"`
	// Feed is set under format.cdc.
	Feed *FeedLoad `json:"feed,omitempty"`
	// ReadUnder is a hash of the settings that a reload or a merge read the file under.
	ReadUnder string `json:"reading,omitempty"`

	// Only is the set of rows that this attempt was limited to, and Rejected the set that a
	// partial one left out, both in convert.RowSet's text form. FileRows counts the whole file.
	Only     string `json:"only,omitempty"`
	Rejected string `json:"rejected,omitempty"`
	FileRows int64  `json:"file_rows"`
}

// Delivery is the part of a record that belongs to a copy flow.
type Delivery struct {
	Target   string `json:"target"`
	Conflict string `json:"conflict"`
	// NamedAt is the time that the name template saw. Later attempts inherit it, and so the names.
	NamedAt time.Time `json:"named_at"`
	Outputs []Output  `json:"outputs,omitempty"`
}

// Output is a file that a copy flow is to publish.
type Output struct {
	Key  string `json:"key"`
	Size int64  `json:"size"`
	Hash string `json:"hash"`
	// Replaces is the version of the target that it may overwrite. Empty means only if absent.
	Replaces string `json:"replaces,omitempty"`
}

// CreateRecord returns the record that stands for the attempt: r, or that of a racing upload.
func (l *Ledger) CreateRecord(ctx context.Context, r *Record) (*Record, error) {
	return whichStands(ctx, l.folder(records), r.dated(), r, putCached(ctx, l.cache, records, r.dated(), r, store.IfAbsent()))
}

// Record returns nil if the attempt has none.
func (l *Ledger) Record(ctx context.Context, key Key) (*Record, error) {
	return get[Record](ctx, l.folder(records), key.dated())
}

// Records returns the records of an arrival's attempts, oldest first.
func (l *Ledger) Records(ctx context.Context, id ID) ([]*Record, error) {
	var all []*Record
	for key := (Key{ID: id, Attempt: 1}); ; key = key.Next() {
		record, err := l.Record(ctx, key)
		if record == nil {
			return all, err
		}
		all = append(all, record)
	}
}
