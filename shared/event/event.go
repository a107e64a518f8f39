// Package event turns what the clouds deliver into the one kind of event that handlers know.
package event

import "github.com/lakedrop/lakedrop/shared/store"

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	// Created says that a complete file has appeared, by a write, a copy or a rename.
	Created Kind = "created"
	// DirectoryCreated says that a directory has been renamed into place, with whatever it holds.
	DirectoryCreated Kind = "directory_created"
	// Timer asks for a listing and a sweep.
	Timer Kind = "timer"
)

// Event is a hint to look at the store. It may come twice, late, out of order or never.
type Event struct {
	Kind Kind
	// At is the file or directory. A timer has none.
	At store.Location
	// Closed is set when the event says that the file's writer has finished.
	Closed Closed
}

// AnySize is the size of a file whose event gives none, as that of a rename does.
const AnySize = -1

// Closed is a writer's word that a file is finished. The zero value says nothing.
type Closed struct {
	Said bool
	// Size keeps a late event from speaking for a newer upload that is still under way.
	Size int64
}

// Covers reports whether the word holds for the file as it is now.
func (c Closed) Covers(object store.Object) bool {
	return c.Said && (c.Size == AnySize || c.Size == object.Size)
}
