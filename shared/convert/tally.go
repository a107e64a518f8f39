package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// maxStoredBytes bounds the text of all of a file's stored rejects, and the next two that of one.
	maxStoredBytes = 32 << 20
	maxStoredRaw   = 64 << 10
	maxStoredValue = 1 << 10
	// maxCauses is how many different causes are counted.
	maxCauses = 1000
)

// tally counts a file's rows, in file order, and reports the first rejected ones.
type tally struct {
	// changes is set if the rows are staged for a merge, and described once it comes from a member with rows.
	changes            *schema.Changes
	described          bool
	report             func(Reject) error
	watch              func(*column.Batch)
	good, bad, skipped int64
	// all also counts the rows that Only leaves out.
	all      int64
	rejected RowSet
	strays   Strays
	// member is the one that is being read.
	member   string
	warnings []string
	// excess is by the path of each column or member that could not hold a number.
	excess map[string]value.Excess

	stored, storedBytes int
	// full tells workers that no more rejects need their text.
	full atomic.Bool

	// causes are in the order in which they first came; latest is the last to come.
	causes  []*causeCount
	byCause map[cause]*causeCount
	latest  *causeCount
}

// newTally starts a pass.
func (j *Job) newTally(report func(Reject) error) *tally {
	t := &tally{report: report, excess: map[string]value.Excess{}}
	if j.Watch != nil {
		t.watch = j.Watch()
	}
	return t
}

// cause is a problem, and the column that it is said of, if any.
type cause struct{ column, problem string }

func (c cause) String() string {
	if c.column == "" {
		return c.problem
	}
	return c.column + " " + c.problem
}

type causeCount struct {
	cause
	rows int64
}

func (t *tally) addFault(f *input.Fault) error {
	c := cause{column: f.Column, problem: string(f.Problem)}
	if !t.count(f.ID, c) {
		return nil
	}
	reason := c.problem
	if f.Column != "" {
		reason = f.Column + ": " + input.Quote(f.Value) + " " + c.problem
	}
	return t.store(f.Row, Reject{Column: f.Column, Value: input.Clip(f.Value, maxStoredValue), Reason: reason, Cause: c.String()})
}

func (t *tally) addBroken(b brokenRow) error {
	if !t.count(b.ID, cause{problem: b.Cause}) {
		return nil
	}
	return t.store(b.Row, Reject{Column: b.Column, Value: input.Clip([]byte(b.Value), maxStoredValue), Reason: b.Reason, Cause: b.Cause})
}

// count notes a rejected row, and says whether to store it.
func (t *tally) count(id int64, c cause) bool {
	t.bad++
	t.rejected.add(id)
	if t.latest == nil || t.latest.cause != c {
		t.latest = t.counterOf(c)
	}
	if t.latest != nil {
		t.latest.rows++
	}
	return !t.full.Load()
}

// counterOf is nil for a cause that is one too many.
func (t *tally) counterOf(c cause) *causeCount {
	if t.byCause[c] == nil && len(t.causes) < maxCauses {
		if t.byCause == nil {
			t.byCause = map[cause]*causeCount{}
		}
		t.byCause[c] = &causeCount{cause: c}
		t.causes = append(t.causes, t.byCause[c])
	}
	return t.byCause[c]
}

// topCauses counts the rows of the few commonest.
func (t *tally) topCauses() map[string]int64 {
	if len(t.causes) == 0 {
		return nil
	}
	top := map[string]int64{}
	for _, c := range slices.SortedStableFunc(slices.Values(t.causes), func(a, b *causeCount) int { return cmp.Compare(b.rows, a.rows) })[:min(len(t.causes), 4)] {
		top[c.String()] = c.rows
	}
	return top
}

func (t *tally) store(row input.Row, reject Reject) error {
	reject.Line, reject.Raw = row.Line, input.Clip(row.Raw, maxStoredRaw)
	return t.keep(reject)
}

func (t *tally) keep(reject Reject) error {
	t.stored++
	t.storedBytes += len(reject.Raw) + len(reject.Value) + len(reject.Reason)
	if t.stored == input.MaxStoredRejects || t.storedBytes >= maxStoredBytes {
		t.full.Store(true)
	}
	if t.report == nil {
		return nil
	}
	return t.report(reject)
}

// unstored warns if some rejected rows were only counted.
func (t *tally) unstored() []string {
	if int64(t.stored) == t.bad {
		return nil
	}
	return []string{fmt.Sprintf("only the first %d of %d rejected rows are listed: the limit on stored rejected rows is %d, or %d MiB",
		t.stored, t.bad, input.MaxStoredRejects, maxStoredBytes>>20)}
}

func isUnstored(warning string) bool {
	return strings.Contains(warning, "the limit on stored rejected rows")
}

func (t *tally) commonest() string {
	if len(t.causes) == 0 {
		return ""
	}
	most := t.causes[0]
	for _, c := range t.causes {
		// Sharing a line only follows from another cause, which is the one to mend.
		if c.String() != besideRejected && (c.rows > most.rows || most.String() == besideRejected) {
			most = c
		}
	}
	unit := "row"
	if strings.HasPrefix(most.String(), "the row ") {
		unit = "case"
	}
	if most.rows != 1 {
		unit += "s"
	}
	return fmt.Sprintf("in %d %s, %s", most.rows, unit, most.cause)
}

// Miscount says why a file of so many rows is refused under its control file's count, or gives "".
func Miscount(counted, rows int64) string {
	if counted == rows {
		return ""
	}
	return fmt.Sprintf("the control file counts %d rows, but the file has %d: send both files again", counted, rows)
}

// checkCount refuses a file that has not the rows that are expected, if any are.
func (t *tally) checkCount(expected *int64) error {
	if expected == nil || *expected == t.all {
		return nil
	}
	return input.Refuse("%s", Miscount(*expected, t.all))
}
