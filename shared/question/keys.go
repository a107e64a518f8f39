package question

import "slices"

// Key names a question after the setting that answers it.
type Key string

// The questions about how a file is read. Their settings are under format, but for Format, which is a column's, and Formulas, which can only be accepted.
const (
	Comment        Key = "comment"
	DateOrder      Key = "date_order"
	DecimalMark    Key = "decimal_mark"
	Delimiter      Key = "delimiter"
	Encoding       Key = "encoding"
	Escape         Key = "escape"
	ExcelText      Key = "excel_text"
	Format         Key = "format"
	Formulas       Key = "formulas"
	Header         Key = "header"
	NullValues     Key = "null_values"
	Positions      Key = "positions"
	Quote          Key = "quote"
	Records        Key = "records"
	ShortRows      Key = "short_rows"
	SkipFooter     Key = "skip_footer"
	SkipRows       Key = "skip_rows"
	SubMicrosecond Key = "sub_microsecond"
	ThousandsMark  Key = "thousands_mark"
	Timezone       Key = "timezone"
)

// The questions about what a file does to its table. Their settings are under table or database.
const (
	AbsentKeys     Key = "absent_keys"
	DroppedRows    Key = "dropped_rows"
	Duplicates     Key = "duplicates"
	MaxShrink      Key = "max_shrink"
	MissingColumns Key = "missing_columns"
	NewColumns     Key = "new_columns"
	OrderBy        Key = "order_by"
	Resend         Key = "resend"
	SequenceBy     Key = "sequence_by"
)

// Manifest is the question about a file that is one part of several. Its setting is under source.
const Manifest Key = "manifest"

// Restart is the question about a change feed that has started again. A flag of replay answers it.
const Restart Key = "restart"

// Keys lists every question.
var Keys = []Key{
	Comment, DateOrder, DecimalMark, Delimiter, Encoding, Escape, ExcelText, Format, Formulas, Header, NullValues, Positions, Quote, Records,
	ShortRows, SkipFooter, SkipRows, SubMicrosecond, ThousandsMark, Timezone,
	AbsentKeys, DroppedRows, Duplicates, MaxShrink, MissingColumns, NewColumns, OrderBy, Resend, SequenceBy,
	Manifest, Restart,
}

// Decided holds the questions that are not to be asked, because their key is written out or accepted.
type Decided []Key

// Has reports whether any of the questions has been decided.
func (d Decided) Has(keys ...Key) bool {
	return slices.ContainsFunc(keys, func(key Key) bool { return slices.Contains(d, key) })
}

// With returns d and keys together, and leaves d as it is.
func (d Decided) With(keys ...Key) Decided {
	all := slices.Concat(d, keys)
	slices.Sort(all)
	return slices.Compact(all)
}
