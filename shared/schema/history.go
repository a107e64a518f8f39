package schema

// The columns that say when a version of a row was valid.
const (
	ValidFrom = "_valid_from"
	ValidTo   = "_valid_to"
	IsCurrent = "_is_current"
)

// HistoryColumns lists them.
var HistoryColumns = Names{ValidFrom, ValidTo, IsCurrent}

// historyMark is on IsCurrent where lakedrop fills it, and not a sender.
const historyMark = "lakedrop.history"

// Validity gives their fields, for a sequence of that type.
func Validity(sequence Type) []Field {
	return []Field{
		{Name: ValidFrom, Type: sequence, Nullable: true}, {Name: ValidTo, Type: sequence, Nullable: true},
		Field{Name: IsCurrent, Type: Type{Kind: Boolean}}.With(historyMark, true),
	}
}

// IsHistory reports whether mode: history has made a table.
func IsHistory(fields []Field) bool {
	i := Index(fields, IsCurrent)
	return i >= 0 && fields[i].Metadata[historyMark] != nil
}
