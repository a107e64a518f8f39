package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	history = "history"
	// late points from the day on which an attempt was made to its history, when that is not the
	// day in its id: for a file that came with an old modification time, or a replay.
	late = "late"
)

// Outcome is what became of a file.
type Outcome string

// The outcomes.
const (
	Processed  Outcome = "processed"
	Partial    Outcome = "partial"
	Reject     Outcome = "reject"
	Duplicate  Outcome = "duplicate"
	Skipped    Outcome = "skipped"
	Superseded Outcome = "superseded"
)

// Loaded reports whether the outcome put the file's good rows, or its bytes, in their place.
func (o Outcome) Loaded() bool { return o == Processed || o == Partial }

// Folder is the one of the archive that takes files with this outcome.
func (o Outcome) Folder() string {
	if o == Dismissed {
		return string(Reject) // It has only waited, and never loaded.
	}
	if o == Partial || o == Reject {
		return string(o)
	}
	return string(Processed)
}

// RejectsSuffix follows an archived file's name in that of its rejected rows.
const RejectsSuffix = ".rejects.jsonl"

// Verdict judges a file by its rows. One with no good row is a reject even at 100%, since
// calling it partial would hide a total failure. fileRows is what the threshold is a share of:
// it is more than read when only the rest of a partial file was read.
func Verdict(threshold config.Threshold, rejected, read, fileRows int64) Outcome {
	switch {
	case rejected == 0:
		return Processed
	case rejected == read || !threshold.Allows(rejected, fileRows):
		return Reject
	default:
		return Partial
	}
}

// Entry is a line of history: what became of one attempt.
type Entry struct {
	ID           ID      `json:"id"`
	Flow         string  `json:"flow"`
	Source       string  `json:"source"`
	Outcome      Outcome `json:"outcome"`
	RowsRead     int64   `json:"rows_read"`
	RowsLoaded   int64   `json:"rows_loaded"`
	RowsRejected int64   `json:"rows_rejected"`
	RowsSkipped  int64   `json:"rows_skipped"`
	// TableVersion is the commit that holds the rows. It is nil if there is none, or it is not known.
	TableVersion *int64   `json:"table_version"`
	Reason       string   `json:"reason"`
	Warnings     []string `json:"warnings"`
	ArchivedTo   string   `json:"archived_to"`

	Attempt int `json:"attempt"`
	// Parts counts those of a delivery, whose Source is its manifest.
	Parts int `json:"parts,omitempty"`
	// Outputs has a line for each output that has had a share in the attempt, with its name in Output. The counts here are their sums.
	Outputs []Entry `json:"outputs,omitempty"`
	Output  string  `json:"output,omitempty"`
	// Action is what an operator asked of the file, unless that was a replay.
	Action Action `json:"action,omitempty"`
	// Time is when the file was read.
	Time time.Time `json:"time"`
	// RejectsAt is the URL of the rejected rows, as JSON Lines.
	RejectsAt string `json:"rejects_at,omitempty"`
	// Expired is when archive.retention deleted the archived copy, and all that the attempt had quoted of it.
	Expired time.Time `json:"expired,omitzero"`
	// DeliveredTo holds the URLs that a copy flow published.
	DeliveredTo []string `json:"delivered_to,omitempty"`
	// RowsRemoved counts the rows that the attempt took out of the table.
	RowsRemoved int64 `json:"rows_removed"`
	// These three are set for a merge.
	RowsInserted *int64 `json:"rows_inserted,omitempty"`
	RowsUpdated  *int64 `json:"rows_updated,omitempty"`
	RowsDeleted  *int64 `json:"rows_deleted,omitempty"`

	// Question is set if Reason is one. Given is what a command had said of the file.
	Question *question.Question `json:"question,omitempty"`
	Given    Given              `json:"given,omitzero"`
	// Alter has the changes of type, each as NAME=TYPE, that would let rejected rows in.
	Alter []string `json:"alter,omitempty"`
	// Repeats is the file that an answer to the question would replace.
	Repeats ID `json:"repeats,omitempty"`
	// Closes names the open rejects of its name that a loaded file has taken the place of. Nil stands for
	// all earlier ones, as where each file replaces the last, and in what earlier releases wrote.
	Closes []ID `json:"closes,omitzero"`
}

// Key names the entry's attempt.
func (e Entry) Key() Key { return Key{ID: e.ID, Attempt: e.Attempt} }

// changesTable matches the warnings that are noted when a file is read, and come true only if it then loads.
var changesTable = lazy.Compile(`new (columns|fields), added to the table: |^column .* is widened from `)

// Entry is the line of history that the record leads to, given its outcome.
func (r *Record) Entry(flow string, outcome Outcome, reason string) Entry {
	loaded := outcome.Loaded()
	if outcome == Reject && r.LoadedNoMore() {
		// The rows that it loaded before are still in the table.
		outcome, reason = Partial, "no more rows could be loaded: "+reason
	}
	e := Entry{
		ID: r.ID, Attempt: r.Attempt, Flow: flow, Source: r.Source.URL(), Time: r.Time, Action: r.Action,
		Outcome: outcome, Reason: reason, RowsRead: r.RowsRead + r.RowsSkipped, RowsSkipped: r.RowsSkipped, Warnings: []string{},
	}
	e.Given, e.Parts = r.Given, len(r.Parts)
	if outcome == Reject && reason == r.Reason && r.Question != nil {
		e.Question = r.Question
		if r.Load != nil {
			e.Repeats = r.Load.Repeats
		}
	} else {
		e.Given.Flags = nil
	}
	if outcome != Duplicate && outcome != Superseded {
		e.RowsRejected, e.Warnings, e.Alter = r.RowsRejected, append(e.Warnings, r.Warnings...), r.Alter
	}
	if !loaded {
		e.Warnings = slices.DeleteFunc(e.Warnings, changesTable.MatchString)
	}
	if first := r.FirstName(); outcome == Duplicate && first.Key != r.Source.Key {
		e.Reason += "; its first name was " + first.Key
	}
	if outcome.Loaded() {
		e.RowsLoaded, e.Closes = r.RowsRead-r.RowsRejected, r.Closes
		if r.Load != nil {
			e.RowsRemoved = r.Load.Removed
		}
	}
	return e
}

// CreateHistory ends an attempt. It returns the entry that stands, and whether this call wrote it.
func (l *Ledger) CreateHistory(ctx context.Context, e Entry) (standing Entry, ours bool, err error) {
	key := e.Key()
	l.cache.take(subject{history, key.dated()})
	if day := e.Time.UTC().Format(dayLayout); day != e.ID.day() {
		if err := put(ctx, l.folder(late), day+"/"+key.fileName(), key, store.Condition{}); err != nil {
			return Entry{}, false, err
		}
	}
	created, err := create(ctx, l.folder(history), key.dated(), &e)
	if err != nil {
		return Entry{}, false, err
	}
	return *created, created == &e, nil
}

// History returns nil if the attempt has not ended.
func (l *Ledger) History(ctx context.Context, key Key) (*Entry, error) {
	e, err := get[Entry](ctx, l.folder(history), key.dated())
	if e != nil {
		// The flow may have been renamed, and its folders with it.
		e.Flow = l.flow
	}
	return e, err
}

// Ended tells which arrivals have history. It lists history a month at a time and remembers it,
// so that asking about every file of a source takes no request for each.
type Ended struct {
	ledger *Ledger
	months map[string]map[ID]int
}

// Ended returns an empty memory of the ledger's history, for one listing.
func (l *Ledger) Ended() *Ended { return &Ended{ledger: l, months: map[string]map[ID]int{}} }

// Attempts returns the number of the arrival's last attempt that has ended, or 0.
func (e *Ended) Attempts(ctx context.Context, id ID) (int, error) {
	month := id.day()[:len("200601")]
	if e.months[month] == nil {
		attempts := map[ID]int{}
		for found, err := range keys(ctx, e.ledger.folder(history), month, nil) {
			if err != nil {
				return 0, err
			}
			if found.key.ID.day()[:len(month)] != month {
				break
			}
			attempts[found.key.ID] = max(attempts[found.key.ID], found.key.Attempt)
		}
		e.months[month] = attempts
	}
	return e.months[month][id], nil
}
