package target

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Sequencer is a target whose files may have to wait for older ones.
type Sequencer interface {
	// Place gives a file's place among the others without reading it. It is false if files need not wait.
	Place(file ledger.File) (ledger.Order, bool)
	// Held says for which file each staged one waits. It writes nothing.
	Held(ctx context.Context, source Inbox) (map[ledger.ID]Wait, error)
}

// Inbox is a Queue that can look into the flow's source.
type Inbox interface {
	// Unread returns the files in the source that have neither a marker nor history.
	Unread(ctx context.Context) ([]ledger.File, error)
}

// Wait is what holds a file up.
type Wait struct {
	// Reason names the older file. Remedy is empty unless that needs somebody's help.
	Reason, Remedy string
	// Rejected is that file, if it was rejected.
	Rejected ledger.ID
}
