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
	// Empty is set when the event says that the finished file has no bytes. Without it, an empty
	// file on ADLS may be one that its writer has only just opened.
	Empty bool
}
