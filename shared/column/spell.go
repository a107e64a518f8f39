package column

// SpellInto fills an empty vector of strings, which has the node's place, with the node's values as JSON.
func (n *Node) SpellInto(to *Vector) {
	first, at := n.Leaves[0], make([]Position, len(n.Leaves))
	for entries := first.Len(); int(at[0].Entry) < entries; {
		if to.MaxRep > 0 {
			to.AppendRep(first.Rep[at[0].Entry])
		}
		if def := first.DefAt(int(at[0].Entry)); def < n.Def {
			to.AppendNull(def)
			skip(nil, at)
			continue
		}
		to.Bytes = n.appendJSON(to.Bytes, at, false)
		to.AppendBytes(nil)
	}
}
