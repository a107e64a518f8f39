// Package merge matches a change file's keys against a table's data files, and writes the rows that
// the file inserts and updates. What passes its budget of memory, it sorts in temporary files.
package merge

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

var (
	// ErrKeyTwice means that the table has several rows for a key of the file.
	ErrKeyTwice = errors.New("the table holds a key twice")

	errOverBudget = errors.New("the keys need too much memory")
)

// Targets lists those of a table's live files of whose key columns wanted accepts the ranges.
type Targets func(wanted func([]rewrite.Range) bool) ([]rewrite.Source, error)

// Job is one merge.
type Job struct {
	Table rewrite.Table
	// Changes are the file's rows in order. Without the action column, each is an upsert.
	Changes []rewrite.Pick
	// StagedFor are the columns that they were staged for. It is nil if Changes are the table's own files.
	StagedFor      []schema.Field
	Keys, Sequence []schema.Field
	// Lacks are the columns that no row gives, and Keeps those that some do not.
	Lacks, Keeps schema.Names
	// Derived is as in schema.Changes.
	Derived map[string]int
	Past    Past
	// History keeps every version of a row. A change in the Incidental columns opens none.
	History    bool
	Incidental schema.Names
	// Snapshot, unless nil, has the one sequence at which Changes are all that is current.
	Snapshot *column.Vector
	// Memory is nil if nothing is remembered. Arrival is the origin of the rows and marks that are written.
	Memory  *Memory
	Arrival string
	Targets Targets
	// Outranks, unless nil, says whether the rows of an origin win where sequences are equal.
	// It is called from any goroutine.
	Outranks func(origin string) (bool, error)
	// Apart writes inserted and updated rows to files of their own.
	Apart bool
}

// Match is what becomes of those rows of a data file whose keys the change file has.
type Match struct{ Updated, Deleted, Kept *rewrite.Rows }

// Result is a merge that is ready for its commit.
type Result struct {
	// Matches is by the data file's key.
	Matches map[string]Match
	// Files hold the inserted and the updated rows, unless UpdateFiles hold the latter apart.
	Files, UpdateFiles []schema.DataFile
	Marks              []MarkFile
	// Copies, by the data file's key, were made on the way. One is of use if it lacks just the rows that leave.
	Copies map[string]Copy
	Counts
	// Unsure names a column with a value that a record has left out. Nothing is then written.
	Unsure string
}

// Counts say what a file's changes have done. Of a key's changes, a merge counts the last and a history each.
type Counts struct {
	Inserted, Updated, Deleted int64
	// Outranked have lost to what the table has or remembers, and Absent were to delete what it lacks.
	Outranked, Absent int64
	// Unchanged have opened no version. Standing counts the current ones that a snapshot has met.
	Unchanged, Standing int64
}

// merger is a job under way.
type merger struct {
	Job
	Result
	targets []target
	// inserts and updates are the staged rows that go into the table.
	inserts, updates *rewrite.Rows
	marks            *markWriter
	// unmarked are the staged deletions that have no mark yet, and overtaken says that a match has met errOvertaken.
	unmarked  *rewrite.Rows
	overtaken bool
	// floor is the first column of the file's lowest sequence. Nothing below it can matter, but for the rows that it leaves.
	floor []byte
}

// target is a data file that may hold some of the keys.
type target struct {
	rewrite.Source
	Match
	// outranking caches the rows whose origin wins a tie.
	outranking *rewrite.Rows
	// wanted are the rows that a replay has yet to gather, and closing, unless nil, those that it expects to leave.
	wanted, closing *rewrite.Rows
}

// originOf names where a row came from.
func (t *target) originOf(row uint32) string {
	rest := int64(row)
	for _, run := range t.Runs {
		if run.Rows < 0 || rest < run.Rows {
			return run.Name
		}
		rest -= run.Rows
	}
	return ""
}

// Run matches the keys and writes the new rows. After an error no file remains but those in the result.
func Run(ctx context.Context, job Job) (_ Result, err error) {
	m := newMerger(job)
	defer func() { err = errors.Join(err, m.marks.abort()) }()
	if err = m.run(ctx); errors.Is(err, errOvertaken) {
		err, m = m.marks.abort(), newMerger(job)
		if m.overtaken = true; err == nil {
			err = m.run(ctx)
		}
	}
	if err == nil && m.Unsure == "" {
		m.Marks, err = m.marks.publish()
	}
	m.noteMatches()
	return m.Result, err
}

// Probe only matches the keys.
func Probe(ctx context.Context, job Job) (map[string]Match, error) {
	job.Memory = nil
	m := newMerger(job)
	rows, err := m.countRows()
	if err == nil {
		err = m.match(ctx, rows)
	}
	m.noteMatches()
	return m.Matches, err
}

func newMerger(job Job) *merger {
	m := &merger{Job: job, inserts: roaring.New(), updates: roaring.New(), unmarked: roaring.New()}
	m.Matches, m.Copies = map[string]Match{}, map[string]Copy{}
	m.marks = &markWriter{table: job.Table, about: MarkFile{Origin: job.Arrival}}
	if job.Snapshot != nil {
		m.floor = appendSequencePart(nil, job.Snapshot, 0)
	}
	return m
}

// budget is the memory for keys. The rest is for reading and writing.
func (m *merger) budget() int64 { return min(m.Table.Budget()/3, math.MaxInt32) }

func (m *merger) run(ctx context.Context) (err error) {
	rows, err := m.countRows()
	if err != nil {
		return err
	}
	// Whether the marks of kept values matter shows only once the floor is known.
	if m.replays() || m.Memory != nil && len(keptIn(m.Memory.Files)) > 0 {
		found, err := m.survey(ctx, rows)
		if err != nil {
			return err
		}
		if m.replays() {
			return m.replay(ctx, found)
		}
	}
	if err := m.match(ctx, rows); err != nil {
		return err
	}
	if err := m.afterMatch(ctx); err != nil {
		return err
	}
	out, err := newOutput(ctx, m.Job, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.abort()) }()
	return m.write(ctx, out, patch{})
}

func (m *merger) countRows() (rows int64, _ error) {
	var total int64
	for _, pick := range m.Changes {
		total += pick.Rows
		if pick.Only != nil {
			rows += int64(pick.Only.GetCardinality())
		} else {
			rows += pick.Rows
		}
	}
	if total > math.MaxUint32 {
		return 0, &Refusal{fmt.Sprintf("the file has more than %d rows, the limit for one merge: split it", uint32(math.MaxUint32))}
	}
	return rows, nil
}

func (m *merger) match(ctx context.Context, rows int64) error {
	if err := m.matchInMemory(ctx, rows); !errors.Is(err, errOverBudget) {
		return err
	}
	return m.join(ctx, rows)
}

func (m *merger) noteMatches() {
	for _, t := range m.targets {
		if !t.Updated.IsEmpty() || !t.Deleted.IsEmpty() || !t.Kept.IsEmpty() {
			m.Matches[t.Key] = t.Match
		}
	}
}
