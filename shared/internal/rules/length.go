package rules

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// stringType matches a part of a type that is a string, perhaps after a member's name, and captures its length.
var stringType = lazy.Compile(`(?i)(?:^|:)\s*(?:string|(?:var)?char\((\d+)\))\s*$`)

// addLengths covers CHAR(n) and VARCHAR(n) in a node and all inside it. first is the place of its
// first leaf in a batch.
func (s *Set) addLengths(node *column.Node, name string, first int) error {
	if sized := node.SizedType(); sized != "" {
		var leaves []int
		for i, leaf := range node.Leaves {
			if leaf.Type.Kind == schema.String {
				leaves = append(leaves, first+i)
			}
		}
		limits := stringLengths(sized)
		if len(limits) != len(leaves) {
			return fmt.Errorf("the lengths in column %s cannot be checked: %s does not describe its type, %s", name, sized, node.Type)
		}
		for i, limit := range limits {
			if limit >= 0 {
				s.addLength(name, leaves[i], limit)
			}
		}
	}
	for _, child := range node.Children {
		if err := s.addLengths(child, name+"."+child.Name, first); err != nil {
			return err
		}
		first += len(child.Leaves)
	}
	return nil
}

// stringLengths gives the limit on each string in a type, in the order of its leaves, or -1 for none.
func stringLengths(sized string) (limits []int) {
	for part := range strings.FieldsFuncSeq(sized, func(c rune) bool { return strings.ContainsRune("<,>", c) }) {
		if match := stringType.FindStringSubmatch(part); match != nil {
			limit, err := strconv.Atoi(match[1])
			if err != nil {
				limit = -1
			}
			limits = append(limits, limit)
		}
	}
	return limits
}

func (s *Set) addLength(name string, leaf, limit int) {
	problem := fmt.Sprintf("is longer than the table's limit of %d characters", limit)
	s.rules = append(s.rules, func(b *column.Batch, found *findings) {
		v, row, i := b.Leaves[leaf], -1, -1
		for entry := range v.Len() {
			if v.MaxRep == 0 || v.Rep[entry] == 0 {
				row++
			}
			if v.DefAt(entry) < v.MaxDef {
				continue
			}
			if i++; utf8.RuneCount(v.BytesAt(i)) > limit && !found.has(row) {
				found.add(badValue(row, name, v.Text(i), problem))
			}
		}
	})
}
