package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// arrive sends a file, and waits for its outcome.
func (m *versionsModel) arrive(day int, rows ...row) *sentFile {
	c := &content{data: []byte("id,qty,region\n"), rows: rows}
	for _, r := range rows {
		c.data = fmt.Appendf(c.data, "%d,%d,%s\n", r.id, r.qty, r.region)
	}
	same := func(f *sentFile) bool { return slices.Equal(f.content.rows, rows) }
	if earlier := find(m.sent, same); earlier != nil {
		c = earlier.content
	}
	f := &sentFile{sender: "a", day: day, sentAt: m.step, modified: time.Now(), content: c}
	m.drop(f)
	m.recoverByTimer()
	return f
}

func TestTheRestOfAFileReplacesOnlyAPartitionThatItHasWhole(t *testing.T) {
	east, rest, west := row{id: 1, qty: small, region: "east"}, row{id: 2, qty: medium, region: "east"}, row{id: 3, qty: small, region: "west"}
	otherEast, otherWest := row{id: 4, qty: small, region: "east"}, row{id: 5, qty: small, region: "west"}
	for _, c := range []struct {
		name string
		// story returns the partial file.
		story func(m *versionsModel) *sentFile
		want  []int64
	}{
		{"it stands", func(m *versionsModel) *sentFile { return m.arrive(1, east, rest, west) }, []int64{1, 2, 3}},
		{"it had no other rows there", func(m *versionsModel) *sentFile {
			m.arrive(1, otherEast)
			return m.arrive(2, rest, west)
		}, []int64{2, 3}},
		{"it had no other rows there, and is older", func(m *versionsModel) *sentFile {
			m.arrive(2, otherEast)
			return m.arrive(1, rest, west)
		}, []int64{3, 4}},
		{"it was replaced", func(m *versionsModel) *sentFile {
			f := m.arrive(1, east, rest, west)
			m.arrive(2, otherEast)
			return f
		}, []int64{3, 4}},
		{"it was passed over for a file that is undone", func(m *versionsModel) *sentFile {
			newer := m.arrive(2, otherEast)
			f := m.arrive(1, east, rest, west)
			m.request(newer, upload.Request{Action: ledger.Undo})
			m.recoverByTimer()
			return f
		}, []int64{3}},
		{"an equal file stood", func(m *versionsModel) *sentFile {
			m.arrive(1, east, rest, west)
			m.arrive(1, otherWest)
			return m.arrive(1, east, rest, west)
		}, []int64{1, 3}},
	} {
		for _, force := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", force ", force), func(t *testing.T) {
				result := inWorld(t, 1, func(w *world) {
					m := newVersionsModel(w, partitions)
					m.dated, m.partitioned, m.strict, w.onWrite = true, true, true, m.sawWrite
					m.configure()
					f := c.story(m)
					m.strict = false
					m.configure()
					m.request(f, upload.Request{Force: force})
					m.recoverByTimer()
					m.checkVersionsEnd()
					var got []int64
					for _, rows := range m.files {
						for _, r := range rows {
							got = append(got, r.id)
						}
					}
					if slices.Sort(got); !slices.Equal(got, c.want) {
						m.violate("the table has the rows %v, want %v", got, c.want)
					}
				})
				if len(result.violations) > 0 {
					t.Fatalf("%v\n%s", result.violations, result)
				}
			})
		}
	}
}
