package target

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Description is what the command line, the sweep and a deployment need to know of a target.
type Description struct {
	// Does completes "the flow …" in a message.
	Does string
	// Folders are those that it writes to.
	Folders []Folder
	// Delta is the URL of its Delta table, if it has one.
	Delta string
	// InPlace says that it is a Collector: its files are neither read for their rows, nor moved, nor replayed.
	InPlace bool
	// InfersColumns says that the first file decides a new table's columns.
	InfersColumns bool
	// Missing, for a target that is no Delta table, reports whether its table is certainly still to be created.
	Missing func(ctx context.Context, settings []store.Settings) bool
	// ResendAdds says that no file takes the place of an earlier one of its name by itself.
	ResendAdds bool
	// RejectsGoodFiles says that a reject may have its cause outside the file, such as a name that is taken.
	RejectsGoodFiles bool
	// Files are the local files that it needs wherever it runs.
	Files []File
	// Checks try all that it will need.
	Checks []Check
}

// Use is what a target does in a folder, and so which rights a deployment grants there.
type Use int

// The uses.
const (
	// Table is a Delta table that the flow writes data files and log entries to.
	Table Use = iota
	// WatchedTable is a Table whose new files also have to raise events.
	WatchedTable
	// Copies is a folder that the flow delivers files to.
	Copies
)

// Folder is a folder that a target writes to.
type Folder struct {
	URL string
	Use Use
	// TempDir is where its drafts wait, below URL.
	TempDir string
}

// File is a local file that a target needs.
type File struct {
	// What names it in a message.
	What, Path string
	Executable bool
	// Required says that the configuration cannot be loaded without it.
	Required bool
}

// Check tries one thing for doctor.
type Check struct {
	// URL is the folder to open for it, if any.
	Name, URL string
	// Try says what worked. It leaves nothing behind.
	Try func(ctx context.Context, on Trial) (string, error)
}

// Trial is what a Check is given.
type Trial struct {
	// Folder is the zero value for a check without a URL.
	Folder store.Folder
	// Settings are the entries of stores.
	Settings []store.Settings
	// Write makes each kind of request in the folder. It says what is allowed, and whether the folder exists.
	Write func(ctx context.Context, tempDir string) (access string, exists bool, err error)
}

// FixableError is the failure of a Check, with its remedy.
type FixableError struct {
	Err error
	Fix string
}

func (e FixableError) Error() string { return e.Err.Error() }

// Fixable gives a failure its remedy.
func Fixable(err error, fix string) error { return FixableError{Err: err, Fix: fix} }
