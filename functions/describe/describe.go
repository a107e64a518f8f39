// Package describe tells the command line and the deployment tools what a flow's target does and
// needs, so that they never ask which kind it is.
package describe

import (
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
)

type (
	// Description is what a target does and needs.
	Description = target.Description
	// Use is what a target does in a folder.
	Use = target.Use
	// Trial is what a description's check is given.
	Trial = target.Trial
	// FixableError is the failure of a check, with its remedy.
	FixableError = target.FixableError
)

// The uses of a folder.
const (
	Table        = target.Table
	WatchedTable = target.WatchedTable
	Copies       = target.Copies
)

// Target describes the target of a flow. It makes no request.
func Target(f *config.Flow) Description { return kinds.Describe(f) }
