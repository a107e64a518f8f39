//go:build mutation

package simulation

// The safeguards against a file that has come before, in the code that all targets share and in the table's.
var (
	comparisonMutations = []mutation{
		{2, "the question about a copy", "compare.go", "if len(others) == 0 || !IsOpenTo(", "if OFF || len(others) == 0 || !IsOpenTo("},
		{2, "the hash of the content", "compare.go", "ledger.Content(result.Content, supplied)", "ledger.Content(map[bool]string{true: result.Hash, false: result.Content}[OFF], supplied)"},
		{2, "the values of the first column", "compare.go", `&& o.Column == "" {`, `&& (OFF || o.Column == "") {`},
		{rareTurn, "the files that have loaded since", "compare.go", "&& !loaded.After(r.Came()) {", "&& (OFF || !loaded.After(r.Came())) {"},
		{rareTurn, "looking past a file that loaded late", "compare.go", "files, found.Late = append(files, e), found.Late ||", "e.Late = e.Late && !OFF\nfiles, found.Late = append(files, e), found.Late ||"},
		{rareTurn, "sparing a newer correction", "compare.go", "(named || !newer) {", "(OFF || named || !newer) {"},
		{2, "the rows that close a reject", "mended.go", "} else if is {", "} else if OFF || is {"},
	}
	holderMutations = []mutation{
		{2, "the comparison when a file is read", "table/mode/file.go", "	case q != nil:\n		f.Ask(q)", "	case !OFF && q != nil:\n		f.Ask(q)"},
		{13, "the comparison at the commit", "table/appending/repeats.go", "	barred := fmt.Sprint(", "if OFF { veto = nil }\n	barred := fmt.Sprint("},
		{13, "the files of one commit", "table/appending/repeats.go", "past.Txns, past.Since = after, true", "past.Since = true\nif !OFF { past.Txns = after }"},
		{2, "the removal of the file that is replaced", "table/journal/reload.go", "	pl.Remove(old)\n	pl.displace", "	if !OFF { pl.Remove(old) }\n	pl.displace"},
		{2, "the content of a replaced file", "table/journal/past.go", "if !yield(p.resolve(", "if (!OFF || gone == 0) && !yield(p.resolve("},
		{27, "the standing of a file that an undo puts back", "table/journal/undo.go", "pl.Txns[txn.Gone(id)] = 0", "if !OFF { pl.Txns[txn.Gone(id)] = 0 }"},
	}
	orderMutations = []mutation{
		{2, "the dates in the names", "order.go", "|| !own.Contradicts(other) {", "|| OFF || !own.Contradicts(other) {"},
		{10, "the numbers of parts", "versions.go", "&& filename.Parts(", "&& !OFF && filename.Parts("},
		{12, "half the rows", "versions.go", `case limit == "" && Shrinks(`, `case !OFF && limit == "" && Shrinks(`},
		{7, "a key with two values", "keyed/questions.go", "if conflicts == 0 ||", "if OFF || conflicts == 0 ||"},
		{9, "a name's earlier content", "keyed/questions.go", "if !f.mayReturn(r) {", "if OFF || !f.mayReturn(r) {"},
		{9, "the turn of a duplicate", "keyed/line.go", "|| f.mayReturn(r))", "|| !OFF && f.mayReturn(r))"},
		{1, "a change that is sent again", "keyed/questions.go", "if open &&", "if !OFF && open &&"},
	}
)
