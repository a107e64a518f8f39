package ledger

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/store"
)

const groupsName = "names.json"

// GroupIndex lists the arrivals that were read under other settings than today's. It is a
// note: it can be made again from the records.
type GroupIndex struct {
	// Setting is what it was made for, and Stamp the state of the table's log when it was last complete.
	Setting string `json:"setting"`
	Stamp   string `json:"stamp"`
	// Groups holds the group that each arrival would have today, or "" if it would have none.
	Groups map[ID]string `json:"groups"`
}

// GroupIndex returns the index for a setting, which is empty if there is none.
func (l *Ledger) GroupIndex(ctx context.Context, setting string) (GroupIndex, error) {
	index, err := get[GroupIndex](ctx, l.folder(state), groupsName)
	if index == nil || index.Setting != setting || index.Groups == nil {
		return GroupIndex{Setting: setting, Groups: map[ID]string{}}, err
	}
	return *index, nil
}

// SaveGroupIndex stores the index.
func (l *Ledger) SaveGroupIndex(ctx context.Context, index GroupIndex) error {
	return put(ctx, l.folder(state), groupsName, index, store.Condition{})
}
