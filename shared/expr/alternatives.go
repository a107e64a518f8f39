package expr

import "slices"

// Alternatives binds those parts of a condition, between its outermost ORs, whose columns are all known. Where they
// hold, so does the condition. It gives nil if there are none, and the columns that the other parts name.
func (s Scope) Alternatives(sql string, known func(column string) bool) (_ *Expr, others []string, _ error) {
	n, err := parse(sql)
	if err != nil {
		return nil, nil, err
	}
	kept := slices.DeleteFunc(n.alternatives(), func(part *node) bool {
		names := part.inputs()
		if !slices.ContainsFunc(names, func(name string) bool { return !known(name) }) {
			return false
		}
		others = append(others, names...)
		return true
	})
	switch len(kept) {
	case 0:
		return nil, others, nil
	case 1:
		n = kept[0]
	default:
		n = &node{op: opOr, at: kept[0].at, args: kept}
	}
	e, err := s.bindNode(n, asCondition)
	return e, others, err
}

func (n *node) alternatives() (parts []*node) {
	if n.op != opOr {
		return []*node{n}
	}
	for _, arg := range n.args {
		parts = append(parts, arg.alternatives()...)
	}
	return parts
}
