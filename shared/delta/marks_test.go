package delta

import (
	"fmt"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestMarksAreFoldedAndLapse(t *testing.T) {
	l := newLake(t)
	var deletions []Merge
	for n := range 20 {
		deletions = append(deletions, l.stageMerge(fmt.Sprint(n), nil, fmt.Sprint(n, "|a|5|NULL|NULL|1")))
		must(l.merge(deletions[n], Budget{}))
	}
	equal(t, "files", len(must(l.snapshot().markFiles())), 6)
	check(l.undoMerge(deletions[3], 3))
	late := l.stageMerge("late", nil, "0|a|4|north|x|0", "3|a|4|north|x|0", "19|a|4|north|x|0")
	must(l.merge(late, Budget{}))
	equal(t, "rows", l.rows(), []string{"3|a|4|north|x"})

	time.Sleep(2 * time.Millisecond)
	next := l.stageMerge("next", nil, "3|a|9|north|y|0")
	next.Remember = time.Millisecond
	must(l.merge(next, Budget{}))
	equal(t, "files and lapse", []any{len(must(l.snapshot().markFiles())), l.snapshot().MarksLapsed()}, []any{0, true})
}

func TestARestartReplacesAllAndCanBeUndone(t *testing.T) {
	l := newLake(t)
	must(l.merge(l.stageMerge("a", nil, "1|a|8|north|a|0", "2|a|8|north|a|0", "3|a|8|NULL|NULL|1"), Budget{}))
	restart := l.stageMerge("b", nil, "1|a|1|south|b|0")
	restart.Restart = true
	equal(t, "deleted", must(l.merge(restart, Budget{})).Deleted, int64(2))
	late := l.stageMerge("c", nil, "3|a|2|south|c|0")
	must(l.merge(late, Budget{}))
	equal(t, "rows", l.rows(), []string{"1|a|1|south|b", "3|a|2|south|c"})
	equal(t, "columns that are fixed", len(must(l.snapshot().markedColumns())), 0)

	check(l.undoMerge(late, 2))
	check(l.undoMerge(restart, 1))
	must(l.merge(late, Budget{}))
	equal(t, "rows", l.rows(), []string{"1|a|8|north|a", "2|a|8|north|a"})
}

func TestChangesAboveAllMarksReadNone(t *testing.T) {
	l := newLake(t)
	must(l.merge(l.stageMerge("a", nil, "1|a|5|NULL|NULL|1"), Budget{}))
	l.remove(must(l.snapshot().markFiles())[0].Key)
	must(l.merge(l.stageMerge("b", nil, "1|a|6|north|b|0"), Budget{}))
	_, err := l.merge(l.stageMerge("c", nil, "2|a|5|north|c|0"), Budget{})
	failsWith(t, err, "is gone")
}

// Tables hold marks for good, so another hash or spelling would bring their deleted keys back.
func TestMarksAreSpelledAsTheyWereReleased(t *testing.T) {
	l := newLake(t)
	must(l.merge(l.stageMerge("a", nil, "-7|north|5|NULL|NULL|1"), Budget{}))
	f := must(l.snapshot().markFiles())[0]
	stored := append(fields("hash:long,check:long"), schema.Field{Name: "sequence", Type: schema.Type{Kind: schema.Binary}, Nullable: true})
	check(rewrite.Table{Folder: l.folder}.Scan(l.Context(), rewrite.Source{DataFile: f.DataFile}, stored, func(_ *rewrite.Reader, b *column.Batch) error {
		equal(t, "mark", fmt.Sprintf("%d %d %x %v", b.Leaves[0].Ints, b.Leaves[1].Ints, b.Leaves[2].Bytes, f.markShape),
			"[7000976140233027087] [2161826406791227146] 018000000000000005 {[0 1] [2] 1.0.false;4.0.false;1.0.false;}")
		return nil
	}))
}
