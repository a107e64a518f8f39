package value

// This file is for files whose cells have types of their own, beside cells of text.

// ReadsNumbers reports whether the column's type is a number.
func (p *Parser) ReadsNumbers() bool { return p.outOfRange != "" }

// ForNumbers gives a parser for the column's cells that are stored as numbers. Those have no sign
// of a currency and no unit, and may count days or seconds as the column's format says.
func (p *Parser) ForNumbers() *Parser {
	d, format := p.dialect.WithPlainNumbers(), p.format
	// Beside 12.5%, a bare 0.125 would load a hundred times too small.
	if unit := d.column.Unit; unit != "%" && unit != "‰" {
		d = d.WithoutUnit()
	}
	d.column.Currency = ""
	if p.ReadsNumbers() {
		format = ""
	}
	other, _ := NewParser(p.typ, format, d) // The type and the format have made p.
	return other
}

// ForISO gives a parser for the column's cells that are stored as dates, whatever its format.
func (p *Parser) ForISO() *Parser {
	other, _ := NewParser(p.typ, "", p.dialect) // The type has made p.
	return other
}

// From1904 is the dialect of a workbook that counts its days so, as excel_serial then does.
func (d Dialect) From1904() *Dialect {
	d.from1904 = true
	return &d
}
