package delta

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// sent is a line of a change file. A value of "?" is kept.
type sent struct {
	key          string
	at           int
	part         string
	region, note string
	deletes      bool
	file, line   int
}

func (s sent) staged(history bool) string {
	kept, cells := make([]byte, 6), []string{s.key, strconv.Itoa(s.at), s.part, s.region, s.note}
	for i, cell := range cells {
		if cell == "?" {
			cells[i], kept[i+1] = "NULL", staged.Keep
		}
	}
	if history {
		cells = append(cells, "NULL|NULL|1")
	}
	return strings.Join(cells, "|") + map[bool]string{false: "|0|", true: "|1|"}[s.deletes] + string(kept)
}

// modelOf applies all lines in the order of their sequences, whichever order they came in.
func modelOf(lines []sent, history bool) (rows []string) {
	lines = slices.Clone(lines)
	slices.SortFunc(lines, func(a, b sent) int {
		return cmp.Or(strings.Compare(a.key, b.key), a.at-b.at, strings.Compare(a.part, b.part), a.file-b.file, a.line-b.line)
	})
	var before, open *sent
	for i := range lines {
		s := &lines[i]
		was := sent{region: "NULL", note: "NULL"}
		if before != nil && before.key == s.key && !before.deletes {
			was = *before
		}
		s.region, s.note, before = strings.Replace(s.region, "?", was.region, 1), strings.Replace(s.note, "?", was.note, 1), s
		last := i+1 == len(lines) || lines[i+1].key != s.key
		if !last && lines[i+1].at == s.at && lines[i+1].part == s.part {
			continue
		}
		spell := func(s *sent) string { return fmt.Sprintf("%s|%d|%s|%s|%s", s.key, s.at, s.part, s.region, s.note) }
		if !history {
			if last && !s.deletes {
				rows = append(rows, spell(s))
			}
			continue
		}
		if open != nil && (s.deletes || s.region != open.region || s.note != open.note) {
			rows, open = append(rows, fmt.Sprintf("%s|%d|%d|false", spell(open), open.at, s.at)), nil
		}
		if open == nil && !s.deletes {
			open = s
		}
		if last && open != nil {
			rows, open = append(rows, fmt.Sprintf("%s|%d|NULL|true", spell(open), open.at)), nil
		}
	}
	return sorted(rows)
}

// scatteredFiles has ties between other values only if none is kept: a feed that keeps values has a position for each change.
func scatteredFiles(random *rand.Rand, keeps bool) [][]sent {
	files, used := make([][]sent, 12), map[string]sent{}
	pick := func(values ...string) string {
		if keeps && random.IntN(3) == 0 {
			return "?"
		}
		return values[random.IntN(len(values))]
	}
	for range 150 {
		s := sent{
			key: fmt.Sprint(random.IntN(5)-2, "|", []string{"a", ""}[random.IntN(2)]), at: random.IntN(12) - 3, part: []string{"", "a", "a\x00", "ab"}[random.IntN(4)],
			region: pick("north", "north", "NULL"), note: pick("x", "x", strings.Repeat("y", 40)), deletes: random.IntN(6) == 0,
		}
		if earlier, tied := used[fmt.Sprint(s.key, s.at, s.part)]; tied && keeps {
			s = earlier
		}
		s.file = min(max(s.at+3+random.IntN(7)-3, 0), len(files)-1)
		s.line, used[fmt.Sprint(s.key, s.at, s.part)] = len(files[s.file]), s
		files[s.file] = append(files[s.file], s)
	}
	return files
}

// Small budgets force all into temporary files. Some merges are taken back at once, and at the end all, newest first.
func TestChangesInAnyOrderEndAsInTheirOwn(t *testing.T) {
	for seed := range uint64(24) {
		random, l, history, keeps := rand.New(rand.NewPCG(seed, 0)), newLake(t), seed%2 == 1, seed%4 > 1
		layout := schema.Layout{Fields: fields("id:long,shop:string,at:long,part:string,region:string,note:string"), PartitionBy: []string{"region"}}
		changes := schema.Changes{Keys: []string{"shop", "id"}, SequenceBy: schema.Names{"at", "part"}, History: history}
		if history {
			layout.Fields = append(layout.Fields, schema.Validity(layout.Fields[2].Type)...)
		}
		files, order := scatteredFiles(random, keeps), random.Perm(12)
		if seed%5 == 0 {
			slices.Sort(order)
		}
		type step struct {
			Merge
			version int64
			applied int
		}
		var steps []step
		var applied []sent
		undo := func() {
			last := steps[len(steps)-1]
			check(l.undoMerge(last.Merge, last.version))
			steps, applied = steps[:len(steps)-1], applied[:last.applied]
			equal(t, fmt.Sprint("rows after an undo, seed ", seed), l.rows(), modelOf(applied, history))
		}
		for _, n := range order {
			m, lines := Merge{Changes: changes, Layout: layout, Arrival: strconv.Itoa(n)}, []string{}
			for _, s := range files[n] {
				lines = append(lines, s.staged(history))
				if s.region == "?" || s.note == "?" {
					m.Keeps = []string{"region", "note"}
				}
			}
			m.Files = l.writeRows(staged.Layout(layout), lines...)
			m.Outranks = func(origin string) (bool, error) { return must(strconv.Atoi(origin)) > n, nil }
			version := must(l.table.Change(l.Context(), func(c *Change) error {
				must(c.Admit(layout, false))
				c.Limit(Budget{Memory: []int64{0, 20_000, 2_000}[seed%3]})
				c.Txn("merges", c.Version())
				_, err := c.Merge(l.Context(), m)
				return err
			}))
			steps, applied = append(steps, step{m, version, len(applied)}), append(applied, files[n]...)
			equal(t, fmt.Sprint("rows of seed ", seed, " after file ", n), l.rows(), modelOf(applied, history))
			switch random.IntN(8) {
			case 0:
				undo()
			case 1:
				must(l.compact())
			}
		}
		for len(steps) > 0 && seed%3 == 0 {
			undo()
		}
	}
}
