//go:build mutation

package simulation

import "testing"

// The safeguards against a file that has come before, in the code that all targets share and in the table's.
var (
	comparisonMutations = []targetMutation{
		{"the question about a copy", "compare.go", "if len(others) == 0 || !IsOpenTo(", "if OFF || len(others) == 0 || !IsOpenTo("},
		{"the hash of the content", "compare.go", "ledger.Content(result.Content, supplied)", "ledger.Content(map[bool]string{true: result.Hash, false: result.Content}[OFF], supplied)"},
		{"the values of the first column", "compare.go", `&& o.Column == "" {`, `&& (OFF || o.Column == "") {`},
		{"the files that have loaded since", "compare.go", "&& !loaded.After(r.Came()) {", "&& (OFF || !loaded.After(r.Came())) {"},
		{"looking past a file that loaded late", "compare.go", "files, found.Late = append(files, e), found.Late ||", "e.Late = e.Late && !OFF\nfiles, found.Late = append(files, e), found.Late ||"},
		{"sparing a newer correction", "compare.go", "(named || !newer) {", "(OFF || named || !newer) {"},
		{"the rows that close a reject", "mended.go", "if !mended {", "if !OFF && !mended {"},
	}
	holderMutations = []targetMutation{
		{"the comparison when a file is read", "repeats.go", "	case q != nil:\n		c.Ask(q)", "	case !OFF && q != nil:\n		c.Ask(q)"},
		{"the comparison at the commit", "repeats.go", "	barred := fmt.Sprint(", "if OFF { v = nil }\n	barred := fmt.Sprint("},
		{"the files of one commit", "repeats.go", "txn: c.TxnAfter, since: true}", "txn: map[bool]txns{true: txnsOf(c.Snapshot()), false: c.TxnAfter}[OFF], since: true}"},
		{"the removal of the file that is replaced", "repeats.go", "	pl.remove(old)\n", "	if !OFF { pl.remove(old) }\n"},
		{"the content of a replaced file", "holders.go", "if gone != goneUndone &&", "if gone != goneUndone && (!OFF || gone == 0) &&"},
		{"the standing of a file that an undo puts back", "repeats.go", "pl.txns[goneTxn(id)] = 0", "if !OFF { pl.txns[goneTxn(id)] = 0 }"},
	}
	orderMutations = []targetMutation{
		{"the dates in the names", "rivals.go", "|| !own.Contradicts(other) {", "|| OFF || !own.Contradicts(other) {"},
		{"the numbers of parts", "rivals.go", "case filename.Parts(", "case !OFF && filename.Parts("},
		{"half the rows", "rivals.go", `case limit == "" && target.Shrinks(`, `case !OFF && limit == "" && target.Shrinks(`},
		{"a key with two values", "mergequestions.go", "if conflicts == 0 ||", "if OFF || conflicts == 0 ||"},
		{"a name's earlier content", "mergequestions.go", "if !t.mayReturn(r) {", "if OFF || !t.mayReturn(r) {"},
		{"the turn of a duplicate", "turn.go", "|| t.mayReturn(r))", "|| !OFF && t.mayReturn(r))"},
		{"a change that is sent again", "mergequestions.go", "if err == nil && open &&", "if !OFF && err == nil && open &&"},
	}
)

func TestTheSimulationOfRepeatsFailsWithoutEachSafeguard(t *testing.T) {
	failsWithoutEach(t, "TestRepeatSeeds", "functions/target", comparisonMutations)
	failsWithoutEach(t, "TestRepeatSeeds", tableTarget, holderMutations)
	failsWithoutEach(t, "TestPlainOrderSeeds", tableTarget, orderMutations)
}
