package delta

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/delta/internal/merge"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// feed is a table keyed by two columns and partitioned by another. Its staged rows end in the action.
var feed = schema.Layout{Fields: fields("id:long,shop:string,at:long,region:string,note:string"), PartitionBy: []string{"region"}}

func (l *lake) stageMerge(arrival string, lacks []string, rows ...string) Merge {
	changes := schema.Changes{Keys: []string{"id", "shop"}, SequenceBy: schema.Names{"at"}, Lacks: lacks}
	return Merge{Changes: changes, Layout: feed, Arrival: arrival, Files: l.writeRows(staged.Layout(feed), rows...)}
}

func (l *lake) merge(m Merge, b Budget) (merged Merged, err error) {
	_, err = l.table.Change(l.Context(), func(c *Change) error {
		equal(l, "misfit", must(c.Admit(m.Layout, false)), "")
		c.Limit(b)
		merged, err = c.Merge(l.Context(), m)
		return err
	})
	return merged, err
}

func (l *lake) undoMerge(m Merge, versions ...int64) error {
	_, err := l.table.Change(l.Context(), func(c *Change) error {
		_, _, err := c.UndoMerge(l.Context(), m, versions)
		return err
	})
	return err
}

func TestMergeOpensOnlyFilesThatMayMatch(t *testing.T) {
	l := newLake(t)
	l.arrive("low", feed, "1|a|1|north|x", "9|a|1|north|x")
	l.arrive("middle", feed, "10|a|1|north|x", "19|a|1|north|x")
	l.arrive("high", feed, "20|a|1|north|x", "29|a|1|north|x")
	l.remove(l.liveFiles()[1].Key)
	equal(t, "counts", must(l.merge(l.stageMerge("m", nil, "9|a|2|south|y|0", "25|a|2|south|y|0"), Budget{})), Merged{Counts: merge.Counts{Inserted: 1, Updated: 1}})
	equal(t, "commit", []any{l.last().Operation, len(l.last().Removes)}, []any{"MERGE", 1})
}

func TestMergeAfterALostRace(t *testing.T) {
	for name, c := range map[string]struct {
		winner    func(*lake)
		want      []string
		dataFiles int
	}{
		"other keys": {func(l *lake) { l.arrive("b", feed, "3|a|1|north|b") }, []string{"1|a|2|north|m", "2|a|2|north|m", "3|a|1|north|b"}, 4},
		"its key":    {func(l *lake) { l.arrive("b", feed, "2|a|3|north|b") }, []string{"1|a|2|north|m", "2|a|3|north|b"}, 4},
		"its file":   {func(l *lake) { must(l.compact()) }, []string{"1|a|2|north|m", "2|a|2|north|m"}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.arrive("a", feed, "1|a|1|north|a")
			m := l.stageMerge("m", nil, "1|a|2|north|m|0", "2|a|2|north|m|0")
			l.spy.onPut = func(put func() error) error { c.winner(l.other()); return put() }
			must(l.merge(m, Budget{}))
			equal(t, "rows and files", []any{l.rows(), l.countDataFiles()}, []any{c.want, c.dataFiles})
		})
	}
}

func TestMergeGuessesNothing(t *testing.T) {
	l := newLake(t)
	l.arrive("a", feed, "1|a|1|north|x", "2|a|1|north|x", "NULL|a|1|north|x")
	l.arrive("b", feed, "1|a|1|south|y")
	_, err := l.merge(l.stageMerge("m", nil, "1|a|2|north|m|0"), Budget{})
	isError(t, err, ErrKeyTwice)
	failsWith(t, err, `id = "1", shop = "a"`)
	equal(t, "version and files", []any{l.snapshot().Version(), l.countDataFiles()}, []any{1, 3})

	tie := l.stageMerge("tie", nil, "2|a|1|north|tie|0")
	tie.Outranks = func(origin string) (bool, error) { return origin == "a", nil }
	equal(t, "a tie", must(l.merge(tie, Budget{})), Merged{Counts: merge.Counts{Outranked: 1}})

	deletion := l.stageMerge("deletion", nil, "2|a|2|NULL|NULL|1")
	must(l.merge(deletion, Budget{}))
	l.arrive("again", feed, "2|a|1|north|again")
	isError(t, l.undoMerge(deletion, 2), ErrBuiltOn)
	update := l.stageMerge("update", nil, "2|a|2|north|u|0")
	must(l.merge(update, Budget{}))
	must(l.merge(l.stageMerge("later", nil, "2|a|3|NULL|NULL|1"), Budget{}))
	isError(t, l.undoMerge(update, 4), ErrBuiltOn)
}
