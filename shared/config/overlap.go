package config

import (
	"regexp/syntax"
	"slices"
	"unicode"
)

// inFolder is the state of a filter on names while it passes over the folders before the name.
const inFolder = -1

// automaton runs a source's filter over a path. It accepts all that the filter does and at times
// more, since it takes assertions such as \b for true and does not test the names of folders.
type automaton struct {
	program *syntax.Prog
	// nameOnly is set unless the filter sees the full path.
	nameOnly bool
}

// canShareFile reports whether some path below inner's source, which lies in outer's, may pass both
// filters. It searches the product of their automata.
func canShareFile(outer, inner *route) bool {
	below, _ := outer.from.Rel(inner.from)
	a, fromA := newAutomaton(outer.source, below)
	b, fromB := newAutomaton(inner.source, "")

	seen := map[[2]int]bool{}
	var pending [][2]int
	reach := func(inA, inB []int) {
		for _, x := range inA {
			for _, y := range inB {
				if pair := [2]int{x, y}; !seen[pair] {
					seen[pair], pending = true, append(pending, pair)
				}
			}
		}
	}
	for reach(fromA, fromB); len(pending) > 0; pending = pending[1:] {
		x, y := pending[0][0], pending[0][1]
		if a.accepts(x) && b.accepts(y) {
			return true
		}
		// Two sets of ranges meet only if one holds the start of a range of the other.
		for _, r := range slices.Concat([]rune{'/', '/' + 1}, a.rangeStarts(x), b.rangeStarts(y)) {
			reach(a.step(x, r), b.step(y, r))
		}
	}
	return false
}

// newAutomaton also returns the states that it may be in on entering dir, a folder below the source.
func newAutomaton(m *Matcher, dir string) (automaton, []int) {
	// The filter has been through both steps in regexp.Compile.
	parsed, _ := syntax.Parse(m.filter.String(), syntax.Perl)
	program, _ := syntax.Compile(parsed.Simplify())
	a := automaton{program: program, nameOnly: m.mode != FullPath}
	if a.nameOnly {
		return a, a.step(inFolder, '/')
	}
	var states []int
	for _, prefix := range spellings(m.at.Join(dir)) {
		current := a.closure(program.Start)
		for _, r := range prefix {
			var next []int
			for _, state := range current {
				next = append(next, a.step(state, r)...)
			}
			slices.Sort(next)
			current = slices.Compact(next)
		}
		states = append(states, current...)
	}
	return a, states
}

func (a automaton) accepts(state int) bool {
	return state != inFolder && a.program.Inst[state].Op == syntax.InstMatch
}

func (a automaton) step(state int, r rune) []int {
	switch {
	case state == inFolder && r == '/':
		return append(a.closure(a.program.Start), inFolder)
	case state == inFolder:
		return []int{inFolder}
	case a.accepts(state) || a.nameOnly && r == '/' || !a.program.Inst[state].MatchRune(r):
		return nil
	default:
		return a.closure(int(a.program.Inst[state].Out))
	}
}

// closure returns the states that read a rune or accept, and that start leads to without reading.
func (a automaton) closure(start int) []int {
	var states []int
	seen := map[int]bool{}
	for pending := []int{start}; len(pending) > 0; pending = pending[1:] {
		state := pending[0]
		if seen[state] {
			continue
		}
		seen[state] = true
		switch inst := a.program.Inst[state]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, int(inst.Out), int(inst.Arg))
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			pending = append(pending, int(inst.Out))
		case syntax.InstFail:
		default:
			states = append(states, state)
		}
	}
	return states
}

func (a automaton) rangeStarts(state int) []rune {
	if state == inFolder {
		return nil
	}
	var starts []rune
	ranges := a.program.Inst[state].Rune
	for i := 0; i < len(ranges); i += 2 {
		starts = append(starts, ranges[i])
	}
	if len(ranges) == 1 { // A lone rune may stand for all its cases.
		for r := unicode.SimpleFold(ranges[0]); r != ranges[0]; r = unicode.SimpleFold(r) {
			starts = append(starts, r)
		}
	}
	return starts
}
