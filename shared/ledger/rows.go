package ledger

import (
	"github.com/lakedrop/lakedrop/shared/store"
)

const stagedRows = "rows"

// Rows is the folder in which checked rows wait for a target that has no folder of its own.
func (l *Ledger) Rows() store.Folder { return l.folder(stagedRows) }
