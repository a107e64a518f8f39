package delta

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/lakedrop/lakedrop/shared/delta/internal/merge"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The data file takes three batches to read, and the first version to close is in the second.
func TestAHistoryCopiesADataFileWhileItComparesItsRows(t *testing.T) {
	layout := schema.Layout{Fields: fields("id:long,shop:string,at:long,part:string,region:string,note:string"), PartitionBy: []string{"region"}}
	layout.Fields = append(layout.Fields, schema.Validity(layout.Fields[2].Type)...)
	change := func(id, at int, note string) sent {
		return sent{key: fmt.Sprint(id, "|a"), at: at, region: "north", note: note, deletes: note == "", file: at}
	}
	var first []sent
	for id := range 20_000 {
		first = append(first, change(id, 1, "x"))
	}
	inOrder := []sent{
		change(5, 2, "x"), change(9000, 2, "y"), change(9001, 2, "x"), change(17_000, 2, ""),
		change(18_000, 2, "y"), change(18_000, 3, "x"), change(19_000, 2, "x"), change(30_000, 2, "new"),
	}
	for name, c := range map[string]struct {
		more   []sent
		copied string
	}{
		"in order":            {nil, "{9000,17000,18000}"},
		"a late change":       {[]sent{change(7, 0, "y")}, ""},
		"a forecast is wrong": {[]sent{change(19_500, 2, "y"), change(19_500, 2, "x")}, "{9000,17000,18000,19500}"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			stage := func(n int, changes []sent) Merge {
				var lines []string
				for i := range changes {
					changes[i].line, lines = i, append(lines, changes[i].staged(true))
				}
				return Merge{
					Changes: schema.Changes{Keys: []string{"id", "shop"}, SequenceBy: schema.Names{"at", "part"}, History: true},
					Layout:  layout, Arrival: strconv.Itoa(n), Files: l.writeRows(staged.Layout(layout), lines...),
				}
			}
			all := slices.Concat(first, inOrder, c.more)
			must(l.merge(stage(1, all[:len(first)]), Budget{}))
			m := stage(2, all[len(first):])
			equal(t, "rows that the copy lacks", l.copiedAhead(m), c.copied)
			before := l.countDataFiles()
			must(l.merge(m, Budget{}))
			equal(t, "rows", l.rows(), modelOf(all, true))
			equal(t, "new files", l.countDataFiles()-before, 3) // The copy, the versions and the marks.
			check(l.undoMerge(m, l.snapshot().Version()))
			equal(t, "rows after an undo", l.rows(), modelOf(first, true))
		})
	}
}

// copiedAhead runs a merge without its commit.
func (l *lake) copiedAhead(m Merge) (without string) {
	must(l.table.Change(l.Context(), func(c *Change) error {
		must(c.Admit(m.Layout, false))
		job := must(c.mergeJob(l.Context(), m))
		job.Targets = c.liveTargets(l.Context(), job.Keys, map[string]File{})
		for _, made := range must(merge.Run(l.Context(), job)).Copies {
			without += made.Without.String()
		}
		return nil
	}))
	return without
}
