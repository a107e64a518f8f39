//go:build mutation

package simulation

// versionMutations take out one safeguard each of the table target.
var versionMutations = []mutation{
	{5, "the order of files", "table/replacing/decide.go", "w.Order.Compare(p.Newest(top)) >= 0", "(OFF || w.Order.Compare(p.Newest(top)) >= 0)"},
	{rareTurn, "the mark of a duplicate", "table/journal/plan.go", "order.Compare(newest) > 0 {", "!OFF && order.Compare(newest) > 0 {"},
	{2, "the event of an attempt that is decided", "table/journal/plan.go", "p.Journal.decided(r); e != nil", "p.Journal.decided(r); !OFF && e != nil"},
	{6, "one event of a group in a commit", "table/journal/plan.go", "if groups[groupOf(r)] {", "if !OFF && groups[groupOf(r)] {"},
	{7, "take_over", "table/replacing/decide.go", "pl.TookOver && !p.Table.TakeOver", "pl.TookOver && !p.Table.TakeOver && !OFF"},
	{37, "max_shrink", "versions.go", "if r.Given.Accept.Has(question.MaxShrink) {", "if OFF || r.Given.Accept.Has(question.MaxShrink) {"},
	{rareTurn, "the rest of a replaced file", "table/replacing/decide.go", `continues := r.Load.Only != "" ||`, `continues := !OFF && r.Load.Only != "" ||`},
	{rareTurn, "passing over undone versions", "table/journal/journal.go", "n > 0 && stack[n-1].undone {", "n > 0 && stack[n-1].undone && (!OFF || n == len(stack)) {"},
	{rareTurn, "a new id after an undo", "table/txn/txn.go", "for v.Has(FreedPrefix+appID) ||", "for !OFF && v.Has(FreedPrefix+appID) ||"},
	{5, "following rows that were rewritten", "table/journal/find.go", "err != nil || stored >= x.rows", "err != nil || OFF || stored >= x.rows"},
	{7, "telling mixed files from pure ones", "table/journal/trail.go", "case faithful && !impure[at]", "case OFF || faithful && !impure[at]"},
	{21, "what a RESTORE has taken back", "table/journal/restored.go", "	if len(events) == 0 {", "	if OFF || len(events) == 0 {"},
	{rareTurn, "reload after a DELETE", "table/journal/reload.go", "case old.deleted:", "case !OFF && old.deleted:"},
	{rareTurn, "reload that rejects loaded rows", "table/journal/reload.go", "Len(); lost > 0", "Len(); !OFF && lost > 0"},
}

var mergeMutations = []mutation{
	{3, "waiting for an unfinished file", "keyed/line.go", "others[i] != nil && !passed(", "!OFF && others[i] != nil && !passed("},
	{12, "waiting for a rejected file", "keyed/line.go", "len(records) == 0 || dismissed", "OFF || len(records) == 0 || dismissed"},
	{80, "the place of a resent file", "keyed/line.go", "if !f.Write.InTurn() || r.Attempt > 1 {", "if OFF || !f.Write.InTurn() || r.Attempt > 1 {"},
	{4, "the newer file in a tie", "table/merging/merging.go", "	if did.Behind {", "	if !OFF && did.Behind {"},
	{2, "the txn of a merge", "table/merging/merging.go", `err != nil || result.Status == "" {`, `err != nil || OFF || result.Status == "" {`},
	{rareTurn, "the files that were behind", "table/merging/log.go", "counted && (n.appID == \"\" ||", "counted && (!OFF || !e.Behind) && (n.appID == \"\" ||"},
	{rareTurn, "leaving the line to the call that came first", "table/merging/turn.go", "outrun := t.Source != nil &&", "outrun := !OFF && t.Source != nil &&"},
	{10, "newer files making way for a rebuild", "table/merging/rebuild.go", "if len(places) > 0 && l.Table.OrderDecides() {", "if !OFF && len(places) > 0 && l.Table.OrderDecides() {"},
	{rareTurn, "undo after rows that lost", "table/merging/undo.go", "wrote && e.Outranked > 0", "!OFF && wrote && e.Outranked > 0"},
	{rareTurn, "undo after rows that lost to a deletion", "table/merging/undo.go", "|| e.Marked,", "|| !OFF && e.Marked,"},
}

// markMutations take out one safeguard each of what a table remembers, and of the order of a key's changes.
var markMutations = []mutation{
	{3, "remembering a deletion", "internal/merge/match.go", "m.unmarked.Remove(e.row)\n", "m.unmarked.Remove(e.row)\nif OFF { continue }\n"},
	{1, "keeping the marks that a commit names", "scratch.go", "range c.markFiles {", "range c.markFiles {\nif OFF { c.markFiles = nil; break }"},
	{5, "sparing marks in a vacuum", "vacuum.go", "v.needed.add(File{}, []string{f.Key})", "if !OFF { v.needed.add(File{}, []string{f.Key}) }"},
	{15, "the rows that changed nothing", "internal/merge/versions.go", "case !deletes && open != nil:", "case !OFF && !deletes && open != nil:"},
	{15, "the file that a closed version came from", "internal/merge/settle.go", "was == nil && rowOrigin == e.origin &&", "was == nil && (rowOrigin == e.origin || OFF && rowOrigin != \"\") &&"},
	{26, "the change that gave a kept value", "internal/merge/settle.go", "if gives || e.deletes() {", "if !OFF && gives || e.deletes() {"},
	{6, "mending a kept value", "internal/merge/settle.go", "e.mark, e.origin, e.kept = k, k.origin, slices.Clone(k.kept)", "e.mark, e.origin, e.kept = k, k.origin, slices.Clone(k.kept)\nif OFF { e.kept = nil }"},
}

// deletionMutations show only between commits, since a log that is sent twice mends them.
var deletionMutations = []mutation{
	{25, "the deletion of a key that is absent", "internal/merge/match.go", "\t\t\tm.Absent++\n", "\t\t\tm.Absent++\n\t\t\tif OFF { m.unmarked.Remove(e.row); continue }\n"},
	{rareTurn, "the newer file in a tie with a deletion", "internal/merge/match.go", "if order == 0 && m.Outranks != nil {", "if !OFF && order == 0 && m.Outranks != nil {"},
	{rareTurn, "the marks at a file's lowest sequence", "internal/merge/marks.go", "return bytes.Compare(f.Top, floor[:min(len(floor), topLength)]) < 0", "return OFF && bytes.Equal(f.Top, floor) || bytes.Compare(f.Top, floor[:min(len(floor), topLength)]) < 0"},
	{rareTurn, "planning again after another's marks", "merge.go", "movesMarks(e) ||", "!OFF && movesMarks(e) ||"},
}

// upkeepMutations take out one safeguard each of compaction and vacuum.
var upkeepMutations = []mutation{
	{3, "the check that joined files are still live", "precondition.go", "if f.listedBy != c.on {", "if !OFF && f.listedBy != c.on {"},
	{1, "the retention of removed files", "vacuum.go", "f.RemovedAt.Before(v.cutoff):", "(OFF || f.RemovedAt.Before(v.cutoff)):"},
	{3, "sparing files that wait for their commit", "orphans.go", "len(orphans) > 0 && !informed", "!OFF && len(orphans) > 0 && !informed"},
	{34, "the age of an orphan", "orphans.go", "if old && ownName", "if (OFF || old) && ownName"},
}
