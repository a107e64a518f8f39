package schema

// The columns that say when a version of a row was valid.
const (
	ValidFrom = "_valid_from"
	ValidTo   = "_valid_to"
	IsCurrent = "_is_current"
)

// HistoryColumns lists them.
var HistoryColumns = Names{ValidFrom, ValidTo, IsCurrent}
