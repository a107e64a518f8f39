package target

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Sequencer is a target in which a file changes what the older ones have left, so that it may have to wait for them.
type Sequencer interface {
	// InTurn sorts files that have not been read into the order in which they apply. It returns nil if any will do.
	InTurn(files []ledger.File) []ledger.File
	// Held says for which file each staged one waits. It writes nothing.
	Held(ctx context.Context) (map[ledger.ID]Wait, error)
}

// Rebuilder is a Sequencer whose table can be made afresh from the files.
type Rebuilder interface {
	// Arrange plans the reload of the files that these attempts have loaded. It writes nothing.
	// With force, the table lacks those too that another engine's RESTORE has taken back.
	Arrange(ctx context.Context, loads []*ledger.Record, force bool) (Arrangement, error)
	// TakeBack removes a file's changes from the table, so that a reload can make them again.
	TakeBack(ctx context.Context, id ledger.ID) error
}

// Arrangement is the plan of a rebuild.
type Arrangement struct {
	// Newer are the files that have to be taken back, and Files all that the table lacks then, each in that order.
	Newer, Files []ledger.ID
	// Since is when the earliest of Files was first read.
	Since time.Time
}

// Wait is what holds a file up.
type Wait struct {
	// Reason names the older file. Remedy is empty unless that needs somebody's help.
	Reason, Remedy string
	// Rejected is that file, if it was rejected.
	Rejected ledger.ID
}
