package parquet

// checkLevels verifies that the leaves below n describe one and the same nesting. Damage there
// would otherwise pass into the table, as a data file that no engine can read.
// entryDefs has, for each array or map round n, the definition level of its entries.
func checkLevels(n *node, leaves []values, entryDefs []int16) bool {
	if n.kind == "" {
		return leaves[n.first].repeatsSoundly(entryDefs)
	}
	def, rep := n.def, n.rep
	if n.repeats() {
		def, rep = def+1, rep+1
		entryDefs = append(entryDefs, def)
	}
	for i, child := range n.children {
		if !checkLevels(child, leaves, entryDefs) || i > 0 && !agree(&leaves[n.first], &leaves[child.first], def, rep) {
			return false
		}
	}
	return true
}

// repeatsSoundly reports whether every entry that continues an array follows one that is in it.
func (v *values) repeatsSoundly(entryDefs []int16) bool {
	for i, rep := range v.reps {
		if rep != 0 && (i == 0 || rep < 0 || int(rep) > len(entryDefs) || min(v.defs[i], v.defs[i-1]) < entryDefs[rep-1]) {
			return false
		}
	}
	return true
}

func (v *values) repAt(entry int) int16 {
	if len(v.reps) == 0 {
		return 0
	}
	return v.reps[entry]
}

// agree reports whether two leaves have the same entries, as far down as the levels def and rep.
func agree(a, b *values, def, rep int16) bool {
	next := func(v *values, i int) int {
		for i < len(v.defs) && v.repAt(i) > rep {
			i++
		}
		return i
	}
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		if i, j = next(a, i), next(b, j); i == len(a.defs) || j == len(b.defs) {
			return i == len(a.defs) && j == len(b.defs)
		}
		if a.repAt(i) != b.repAt(j) || min(a.defs[i], def) != min(b.defs[j], def) {
			return false
		}
	}
}
