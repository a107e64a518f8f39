package schema

import (
	"encoding/json"
	"slices"
	"strings"
)

// Changes says how a file's staged rows are merged into a table. It is stored in records.
type Changes struct {
	// Keys and SequenceBy are spelled as the table's columns are.
	Keys       []string `json:"keys"`
	SequenceBy Names    `json:"sequence_by,omitempty"`
	// Lacks are the table's columns that the file does not have, which keep their value in an updated row.
	Lacks []string `json:"lacks,omitempty"`
	// Keeps are the other columns that some staged row does not give.
	Keeps []string `json:"keeps,omitempty"`
	// Beyond is what the rows say of a column that the table gets later, in the words of a staged row.
	Beyond byte `json:"beyond,omitempty"`
	// Derived has the columns that are not simply read from the file, each with the first place among those that it is made from.
	Derived map[string]int `json:"derived,omitempty"`
	// Restart says that the rows replace all that the table has, and that what it remembers is forgotten.
	Restart bool `json:"restart,omitempty"`
	// History says that every version of a row is kept. A change in the Incidental columns opens none.
	History    bool  `json:"history,omitempty"`
	Incidental Names `json:"incidental,omitempty"`
	// Snapshot, unless empty, is the sequence at which the rows are the whole data set, as a path's value is spelled.
	Snapshot string `json:"snapshot,omitempty"`
}

// Names are those of some columns. A single one is written without a list.
type Names []string

// Has ignores case, as Delta does.
func (n Names) Has(name string) bool {
	return slices.ContainsFunc(n, func(own string) bool { return strings.EqualFold(own, name) })
}

func (n Names) String() string { return strings.Join(n, ", ") }

// MarshalJSON implements json.Marshaler.
func (n Names) MarshalJSON() ([]byte, error) {
	if len(n) > 1 {
		return json.Marshal([]string(n))
	}
	return json.Marshal(n.String())
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Names) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, (*[]string)(n))
	}
	if *n = nil; one != "" {
		*n = Names{one}
	}
	return nil
}
