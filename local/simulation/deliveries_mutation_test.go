//go:build mutation

package simulation

// The safeguards of a delivery of many files, and of a file for several tables.
var (
	partMutations = []mutation{
		{9, "waiting for a missing part", "manifest/manifest.go", "		case object.Version == \"\":\n", "		case OFF && object.Version == \"\":\n		case object.Version == \"\":\n"},
		{1, "waiting for a new version of a part", "manifest/manifest.go", "case claimed[i] && named:", "case !OFF && claimed[i] && named:"},
		{20, "the claim of the oldest part", "manifest/claim.go", "} else if serves != plan.ID {", "} else if !OFF && serves != plan.ID {"},
		{34, "the look at the manifest after its parts", "manifest/claim.go", "manifest.Input()); !there {", "manifest.Input()); !there && (!OFF || err != nil) {"},
		{24, "taking up a plan", "list/sweep.go", "if !s.flow.HasManifests() {", "if OFF || !s.flow.HasManifests() {"},
		{1, "the columns that the parts agree on", "target/spread.go", "round.Layout, s.began = standing.Layout, standing.Time", "round.Layout, s.began = standing.Layout, standing.Time\nif OFF && round.Agreed { return ErrSpread }"},
		{6, "sparing the data files that racing calls share", "target/table/prepare.go", "	if c.shared {\n", "	if !OFF && c.shared {\n"},
	}
	slowManifestMutations = []mutation{
		{45, "waiting for a delivery that is taking its parts", "manifest/manifest.go", `other != "" || err != nil {`, `!OFF && other != "" || err != nil {`},
		{12, "the record of a plan", "manifest/claim.go", "record != nil || err != nil {", "!OFF && record != nil || err != nil {"},
	}
	outputMutations = []mutation{
		{1, "holding all outputs back", "target/outputs/prepare.go", "		if r.Verdict == ledger.Reject {\n", "		if !OFF && r.Verdict == ledger.Reject {\n"},
		{2, "leaving out an output that takes no stray line", "target/outputs/prepare.go", `return x.read.Load.Only != "" &&`, `return !OFF && x.read.Load.Only != "" &&`},
		{1, "waiting for every output", "target/outputs/apply.go", "if len(entries) < len(r.Split.Branches) {", "if len(entries) < len(r.Split.Branches) && (!OFF || len(entries) == 0) {"},
		{14, "waiting for an output that reads again", "target/outputs/apply.go", "ended == nil || ended.Outcome != ledger.Superseded {", "ended == nil || OFF || ended.Outcome != ledger.Superseded {"},
		{2, "the stray lines in a replay", "upload/outputs.go", `case strays != "" && own`, `case !OFF && strays != "" && own`},
		{4, "the files that an output's flow is still reading", "inbox/preview.go", "		f = f.Whole\n", "		if f = f.Whole; OFF { return nil, nil }\n"},
	}
)
