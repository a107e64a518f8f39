package simulation

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestPlainOrderSeeds(t *testing.T) {
	runSeeds(t, 120, func(seed uint64) report {
		return inWorld(t, seed, []func(*world){snapshotsStory, changesStory}[seed%2])
	}, []string{"asked order_by", "asked manifest", "asked max_shrink", "asked duplicates", "asked sequence_by", "send a stale change", "set order_by"})
}

// snapshot is a file of a flow that says only mode: replace.
type snapshot struct {
	day, part int
	short     bool
	rows      []row
}

// snapshotsStory sends dated snapshots in any order, or in parts, and some that have broken off.
func snapshotsStory(w *world) {
	p, files := newPlainFlow(w), map[*plainFile]*snapshot{}
	inParts, dated := w.chance(0.3), false
	var standing *snapshot
	p.afterCommit = func(rows []row) {
		f := find(p.sent, func(f *plainFile) bool { return slices.Equal(files[f].rows, rows) })
		switch now := files[f]; {
		case now == nil:
			w.violate("version %d has the rows %v, which are not those of one file", p.logVersion, rows)
		case standing != nil && (now.day < standing.day || now.day == standing.day && now.part != standing.part || now.short && !standing.short):
			w.violate("version %d has put %+v in place of %+v", p.logVersion, *now, *standing)
		default:
			standing = now
		}
	}
	p.sawLine = func(f *plainFile, line ledger.Entry) {
		s := files[f]
		if line.Outcome == ledger.Skipped && !f.withdrawn && (standing == nil || s.day > standing.day) {
			w.violate("%s is skipped, though it is the newest: %s", f.name, line.Reason)
		}
	}
	p.configure(", mode: replace")
	send := func() {
		s := &snapshot{day: 1 + w.rng.IntN(5), short: w.chance(0.2)}
		if inParts {
			s.day, s.part = 1, w.rng.IntN(3)
		}
		for range map[bool]int{false: 20, true: 2}[s.short] {
			s.rows = append(s.rows, row{id: w.newValue(), qty: small, region: "east"})
		}
		files[p.drop("send", fmt.Sprintf("c_2000-01-0%d_part-0000%d.csv", s.day, s.part), csvOf(s.rows), s.short)] = s
	}
	settle := func(f *plainFile) {
		if q := f.last().Question; q == nil || !offers(q, "table.order_by", config.FileDate) || !p.kept(f) {
			p.request(f, upload.Request{Action: ledger.Dismiss})
			return
		}
		if !dated {
			dated = true
			w.seen["set order_by"]++
			p.configure(", mode: replace, order_by: " + config.FileDate)
		}
		p.request(f, upload.Request{})
	}
	p.play(settle, &actor{pick(w, 1, 3, 20), 3 + w.rng.IntN(3), func() bool { return true }, send})
	for _, f := range p.sent {
		if s := files[f]; !s.short && !f.withdrawn && (standing == nil || standing.day < s.day) {
			w.violate("the table is older than %s, and no reject is open", f.name)
		}
	}
}

// change is a file of a flow that says only mode: merge and its key.
type change struct {
	rows []row
	// A stale one repeats a row that a later file has changed, and a twofold one has a key twice. Neither may
	// be applied unasked. One that returns goes back to its name's earlier content, and must not be passed over.
	stale, twofold, returns bool
}

// changesStory lets each file be read before the next is sent, so that none is overwritten and what each one means is known.
func changesStory(w *world) {
	p, files := newPlainFlow(w), map[*plainFile]*change{}
	forbidden := map[int64]bool{}
	p.afterCommit = func(rows []row) {
		if slices.ContainsFunc(rows, func(r row) bool { return forbidden[r.qty] }) {
			w.violate("version %d has %v, from a file that sets values back or has a key twice", p.logVersion, rows)
		}
	}
	p.sawLine = func(f *plainFile, line ledger.Entry) {
		c := files[f]
		if ordinary := !c.stale && !c.twofold && !c.returns; line.Attempt == 1 && ordinary != (line.Outcome == ledger.Processed) || line.Outcome == ledger.Duplicate {
			w.violate("%s, which is %+v, is %s: %s", f.id, *c, line.Outcome, line.Reason)
		}
		if c.returns && line.Outcome == ledger.Reject && line.Question.Key != question.Duplicates {
			w.violate("%s is asked the wrong question: %s", f.id, line.Reason)
		}
	}
	p.configure(", mode: merge, keys: [id]")
	var ordinary []*plainFile
	send := func() {
		name, c, what := pick(w, "a.csv", "b.csv"), &change{rows: []row{{id: int64(w.rng.IntN(2)), qty: w.newValue(), region: "east"}}}, "send"
		own := slices.DeleteFunc(slices.Clone(ordinary), func(f *plainFile) bool { return f.name != name })
		switch n := len(own); {
		case n > 1 && w.chance(0.4):
			c.rows, c.returns = files[own[n-2]].rows, true
		case n > 0 && own[n-1] != ordinary[len(ordinary)-1] && w.chance(0.6):
			c.rows[0].id = 2
			c.rows, c.stale, what = append(c.rows, files[own[n-1]].rows...), true, "send a stale change"
		case w.chance(0.15):
			c.rows, c.twofold = append([]row{{id: c.rows[0].id, qty: w.newValue(), region: "east"}}, c.rows...), true
		}
		if c.stale || c.twofold {
			forbidden[c.rows[0].qty], forbidden[c.rows[len(c.rows)-1].qty] = true, c.twofold
		}
		f := p.drop(what, name, csvOf(c.rows), *c)
		if files[f] = c; !c.stale && !c.twofold && !c.returns {
			ordinary = append(ordinary, f)
		}
	}
	// What is asked holds up the files behind it until the operator has dismissed it.
	ready := func() bool {
		if len(p.sent) == 0 {
			return true
		}
		f := p.sent[len(p.sent)-1]
		return f.last().Outcome == ledger.Dismissed || f.last().Outcome == ledger.Processed ||
			p.logVersion >= 0 && slices.Contains(ordinary, f) && w.version(workDir+"v1/staged/"+sideFlow+"/"+string(f.id)+".1.json") != ""
	}
	dismiss := func(f *plainFile) { p.request(f, upload.Request{Action: ledger.Dismiss}) }
	asked := func() *plainFile {
		return find(p.sent, func(f *plainFile) bool { return f.last().Outcome == ledger.Reject })
	}
	p.play(dismiss, &actor{20, 4 + w.rng.IntN(3), ready, send}, &actor{5, 8, func() bool { return asked() != nil }, func() { dismiss(asked()) }})
}
