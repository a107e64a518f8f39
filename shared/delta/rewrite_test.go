package delta

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// writeRows writes data files from rows such as "1|a|NULL", for columns of strings and longs.
func (l *lake) writeRows(layout schema.Layout, rows ...string) []schema.DataFile {
	writer := must(datafile.New(l.Context(), l.folder, layout, datafile.Options{}))
	part := writer.NewPart()
	for _, row := range rows {
		cells := strings.Split(row, "|")
		for len(cells) < len(part.Batch.Leaves) {
			cells = append(cells, "NULL")
		}
		for i, text := range cells {
			var n int64
			switch v := part.Batch.Leaves[i]; {
			case text == "NULL":
				v.AppendNull(0)
			case v.Storage == column.Bytes:
				v.AppendBytes([]byte(text))
			default:
				must(fmt.Sscan(text, &n))
				v.Ints = append(v.Ints, n)
			}
		}
		part.Batch.EndRow()
	}
	check(writer.Append(part))
	return must(writer.Publish())
}

func (l *lake) arrive(name string, layout schema.Layout, rows ...string) {
	l.commit(Append{AppID: name, Arrival: name, Layout: layout, Files: l.writeRows(layout, rows...)})
}

func (l *lake) liveFiles() []File {
	return slices.DeleteFunc(l.files(), func(f File) bool { return f.Removed })
}

// rows reads the table, sorted.
func (l *lake) rows() (rows []string) {
	data := must(l.snapshot().dataFiles(l.table.log, KeepLog, Budget{}))
	for _, f := range l.liveFiles() {
		check(data.Scan(l.Context(), must(l.table.log.source(f)), data.Layout.Fields, func(r *rewrite.Reader, b *column.Batch) error {
			for row := range b.Rows {
				cells := make([]string, len(b.Columns))
				for i, node := range b.Columns {
					text, found := node.Text(row)
					if cells[i] = text; !found {
						cells[i] = "NULL"
					}
				}
				if !r.Hidden.Contains(r.First + uint32(row)) {
					rows = append(rows, strings.Join(cells, "|"))
				}
			}
			return nil
		}))
	}
	return sorted(rows)
}

func (l *lake) compact() (Compacted, error) {
	groups := map[string][]File{}
	for _, f := range slices.Backward(l.liveFiles()) {
		groups[jsonOf(orEmpty(f.Partition))] = append(groups[jsonOf(orEmpty(f.Partition))], f)
	}
	return l.table.Compact(l.Context(), l.snapshot(), slices.Collect(maps.Values(groups)), Budget{})
}

func (l *lake) countDataFiles() (count int) {
	for object, err := range l.folder.List(l.Context(), store.ListOptions{Recursive: true}) {
		if check(err); strings.Contains(object.Key, "part-") {
			count++
		}
	}
	return count
}

func is(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func TestArrivalsStayFindableThroughCompaction(t *testing.T) {
	l, layout := newLake(t), layoutOf("id:long,by:string")
	var many []string
	for id := range 40_000 {
		many = append(many, fmt.Sprint(100+id, "|b"))
	}
	l.arrive("a", layout, "1|a", "2|NULL")
	l.arrive("b", layout, many...)
	untagged := l.writeRows(layout, "3|c")
	l.commit(Append{AppID: "c", Layout: layout, Files: untagged})
	all, c := l.rows(), OriginOfKey(untagged[0].Key)

	equal(t, "compacted", must(l.compact()).Removed, 3)
	equal(t, "commit", []any{l.last().Operation, l.last().DataChange}, []any{"OPTIMIZE", false})
	l.checkpoint()
	equal(t, "origins", l.other().liveFiles()[0].Origins(), []Origin{{"a", 2}, {"b", 40_000}, {c, 1}})
	equal(t, "rows are the same", slices.Equal(l.rows(), all), true)

	check(l.change(func(c *Change) { equal(t, "removed", must(c.RemoveRows(t.Context(), l.liveFiles(), is("b"))), 40_000) }))
	equal(t, "rows", l.rows(), []string{"1|a", "2|NULL", "3|c"})
	equal(t, "origins", l.liveFiles()[0].Origins(), []Origin{{"a", 2}, {c, 1}})
	removed := l.last().Removes
	check(l.change(func(c *Change) { must(c.RemoveWhere(t.Context(), l.liveFiles(), "by", []string{"c", "a"})) }))
	equal(t, "rows", l.rows(), []string{"2|NULL"})
	check(l.change(func(c *Change) {
		must(c.RestoreRows(t.Context(), removed, is("b")))
		must(c.RestoreWhere(t.Context(), removed, "by", []string{"a", "c"}))
	}))
	equal(t, "rows are back", slices.Equal(l.rows(), all), true)

	l.remove(removed[0].Key)
	isError(t, l.table.DryRun(t.Context(), func(c *Change) error {
		_, err := c.RestoreRows(t.Context(), removed, is("b"))
		return err
	}), ErrGone)
}

func TestRewriteThatLosesLeavesNoFile(t *testing.T) {
	l, layout := newLake(t), layoutOf("id:long")
	l.arrive("a", layout, "1")
	l.arrive("b", layout, "2")
	l.spy.onPut = func(put func() error) error {
		rival := l.other()
		check(rival.change(func(c *Change) { must(c.RemoveRows(t.Context(), rival.liveFiles(), is("a"))) }))
		return put()
	}
	_, err := l.compact()
	isError(t, err, ErrConflict)
	equal(t, "rows and files", []any{l.rows(), l.countDataFiles()}, []any{[]string{"2"}, 2})

	l.arrive("c", layout, "3")
	l.spy.onPut = func(put func() error) error {
		l.other().arrive("d", layout, "4")
		return put()
	}
	must(l.compact())
	equal(t, "rows and files", []any{l.rows(), l.countDataFiles(), len(l.liveFiles())}, []any{[]string{"2", "3", "4"}, 5, 2})
}

// Each sample table reads the same in delta-rs after its files are joined, or is refused by name.
func TestCompactionOfOtherEnginesTables(t *testing.T) {
	root := t.TempDir()
	unpack(testenv.Data(t, "delta/tables.tar.gz"), root)
	var dirs []string
	for _, entry := range must(os.ReadDir(root)) {
		l := diskLake(t, filepath.Join(root, entry.Name()))
		if len(l.liveFiles()) == 0 {
			continue
		}
		before := l.snapshot().Version()
		if _, err := l.compact(); err != nil {
			failsWith(t, err, "it uses the feature")
			equal(t, "version", l.snapshot().Version(), before)
		} else if l.snapshot().property(mappingModeProperty) != "id" {
			dirs = append(dirs, filepath.Join(root, entry.Name()))
		}
	}
	equal(t, "enough tables", len(dirs) >= 15, true)
	equal(t, "tables that differ", string(testenv.Python(t, `
import sys, pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
def rows(table):
    return sorted(map(repr, pa.table(QueryBuilder().register("t", table).execute("select * from t").read_all()).to_pylist()))
for path in sys.argv[1:]:
    after = DeltaTable(path)
    if rows(after) != rows(DeltaTable(path, version=after.version() - 1)):
        print(path)
`, dirs...)), "")
}
