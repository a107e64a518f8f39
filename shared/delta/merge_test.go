package delta

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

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

type feedRow struct {
	key          string
	at           int
	region, note string
	action       int
}

func (r feedRow) String() string { return fmt.Sprintf("%s|%d|%s|%s", r.key, r.at, r.region, r.note) }

// mergeIntoMap is the rule, for one file.
func mergeIntoMap(table map[string]feedRow, rows []feedRow, lacks []string) (m Merged) {
	winners := map[string]feedRow{}
	for _, row := range rows {
		if best, found := winners[row.key]; !found || row.at >= best.at {
			winners[row.key] = row
		}
	}
	for key, row := range winners {
		old, found := table[key]
		switch {
		case row.action == staged.Applied:
			continue
		case !found && row.action == staged.Delete:
			m.Absent++
			continue
		case found && row.at < old.at:
			m.Outranked++
			continue
		case row.action == staged.Delete:
			delete(table, key)
			m.Deleted++
			continue
		case found:
			m.Updated++
		default:
			old = row // What is staged in a column that the file lacks is the table's default.
			m.Inserted++
		}
		if slices.Contains(lacks, "region") {
			row.region = old.region
		}
		if slices.Contains(lacks, "note") {
			row.note = old.note
		}
		table[key] = row
	}
	return m
}

func spellMap(table map[string]feedRow) (rows []string) {
	for row := range maps.Values(table) {
		rows = append(rows, row.String())
	}
	return sorted(rows)
}

// Small budgets force the keys and the kept values into temporary files. At the end each merge is taken back, newest first.
func TestMergesAgreeWithAMapAndCanBeUndone(t *testing.T) {
	for seed := range uint64(12) {
		random, l, table := rand.New(rand.NewPCG(seed, 0)), newLake(t), map[string]feedRow{}
		var merges []Merge
		var versions []int64
		var before [][]string
		for n := range 6 {
			lacks := [][]string{nil, nil, {"note"}, {"region", "note"}}[random.IntN(4)]
			rows, lines := make([]feedRow, 1+random.IntN(150)), []string{}
			first := random.IntN(100)
			for i := range rows {
				rows[i] = feedRow{
					key: fmt.Sprint(first+random.IntN(60)-50, "|", []string{"a", "ab", ""}[random.IntN(3)]), at: n + random.IntN(4),
					region: []string{"north", "south", "NULL"}[random.IntN(3)], note: strings.Repeat("x", random.IntN(40)) + fmt.Sprint(n, i),
					action: []int{staged.Upsert, staged.Upsert, staged.Upsert, staged.Upsert, staged.Delete, staged.Applied}[random.IntN(6)],
				}
				lines = append(lines, fmt.Sprint(rows[i], "|", rows[i].action))
			}
			m, was := l.stageMerge(fmt.Sprint("file", n), lacks, lines...), spellMap(table)
			got := must(l.merge(m, Budget{Memory: []int64{0, 20_000, 2_000}[seed%3]}))
			equal(t, fmt.Sprint("counts of seed ", seed), got, mergeIntoMap(table, rows, lacks))
			equal(t, fmt.Sprint("rows of seed ", seed), l.rows(), spellMap(table))
			if got.Inserted+got.Updated+got.Deleted > 0 {
				equal(t, "counts in the log", l.last().Metrics["numTargetRowsUpdated"], got.Updated)
				merges, versions, before = append(merges, m), append(versions, l.snapshot().Version()), append(before, was)
			}
			if random.IntN(2) == 0 {
				must(l.compact())
			}
		}
		for i, m := range slices.Backward(merges) {
			check(l.undoMerge(m, versions[i]))
			equal(t, fmt.Sprint("rows after an undo, seed ", seed), l.rows(), before[i])
		}
	}
}

func TestMergeOpensOnlyFilesThatMayMatch(t *testing.T) {
	l := newLake(t)
	l.arrive("low", feed, "1|a|1|north|x", "9|a|1|north|x")
	l.arrive("middle", feed, "10|a|1|north|x", "19|a|1|north|x")
	l.arrive("high", feed, "20|a|1|north|x", "29|a|1|north|x")
	l.remove(l.liveFiles()[1].Key)
	equal(t, "counts", must(l.merge(l.stageMerge("m", nil, "9|a|2|south|y|0", "25|a|2|south|y|0"), Budget{})), Merged{Inserted: 1, Updated: 1})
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
	equal(t, "a tie", must(l.merge(tie, Budget{})), Merged{Outranked: 1})

	deletion := l.stageMerge("deletion", nil, "2|a|2|NULL|NULL|1")
	must(l.merge(deletion, Budget{}))
	l.arrive("again", feed, "2|a|1|north|again")
	isError(t, l.undoMerge(deletion, 2), ErrBuiltOn)
	update := l.stageMerge("update", nil, "2|a|2|north|u|0")
	must(l.merge(update, Budget{}))
	must(l.merge(l.stageMerge("later", nil, "2|a|3|NULL|NULL|1"), Budget{}))
	isError(t, l.undoMerge(update, 4), ErrBuiltOn)
}
