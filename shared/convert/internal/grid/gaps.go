package grid

import "github.com/lakedrop/lakedrop/shared/column"

// gaps is room to part a column's null cells from the others. Which they are cannot be predicted,
// and each would end a run.
type gaps struct {
	filled, empty [mostBlockRows]Cell
	levels        [mostBlockRows]uint8
}

// runOverGaps takes the first cells for as long as each is null or plain, and counts them.
func (d *decoder) runOverGaps(f *field, v *column.Vector, cells []Cell) int {
	g, count, data := &d.gaps, 0, d.Data()
	for i, c := range cells {
		level := min(c.End-c.Start, 1)
		if text := data[c.Start:c.End]; f.wordNulls && f.dialect.IsNull(text) && d.IsNull(f.dialect, c, d.Text(c), false) {
			level = 0
		}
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
		taken = f.parsers[Text].AppendRun(v, data, filled)
	}
	rows := len(cells)
	for left := count - taken; left > 0; {
		rows--
		left -= int(g.levels[rows])
	}
	v.Def, v.Nulls = append(v.Def, g.levels[:rows]...), v.Nulls+rows-taken
	return rows
}
