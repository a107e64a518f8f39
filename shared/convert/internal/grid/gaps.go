package grid

import "github.com/lakedrop/lakedrop/shared/column"

// gaps is room to part a column's empty cells from the others. Which are empty cannot be predicted,
// and each would end a run.
type gaps struct {
	filled, empty [mostBlockRows]Cell
	levels        [mostBlockRows]uint8
}

// runOverGaps takes the first cells for as long as each is empty or plain, and counts them.
func (d *decoder) runOverGaps(f *field, v *column.Vector, cells []Cell) int {
	g, count := &d.gaps, 0
	for i, c := range cells {
		level := min(c.End-c.Start, 1)
		g.filled[count], g.empty[i-count], g.levels[i] = c, c, uint8(level)
		count += int(level)
	}
	filled := g.filled[:count]
	for i := 0; f.text && i < len(cells)-count; i++ {
		if !d.IsNull(f.dialect, g.empty[i], nil, true) {
			return 0
		}
	}
	v.FillDef()
	var taken int
	if f.text {
		taken = d.AppendTexts(v, filled[:d.Undecoded(filled)], f.dialect)
	} else {
		taken = f.parsers[Text].AppendRun(v, d.Data(), filled)
	}
	rows := len(cells)
	for left := count - taken; left > 0; {
		rows--
		left -= int(g.levels[rows])
	}
	v.Def, v.Nulls = append(v.Def, g.levels[:rows]...), v.Nulls+rows-taken
	return rows
}
