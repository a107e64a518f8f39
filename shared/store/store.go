// Package store is lakedrop's view of a disk, a bucket or a server: a few calls on whole objects,
// of which the conditional ones are the only coordination that the pipeline has.
//
// Back ends implement [Backend] and pass the suite in storetest. Everything else uses a [Folder].
package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/google/uuid"
)

// Callers branch on these classes with errors.Is, never on message text. Any other error from a
// write leaves the outcome open: the write may have landed.
var (
	// ErrNotFound means that the object is certainly absent. A refusal to say (403) is ErrDenied,
	// and a missing bucket or container is neither.
	ErrNotFound = errors.New("not found")
	// ErrExists means that a write under IfAbsent met an object. That object may be the caller's
	// own, from a request whose answer was lost.
	ErrExists = errors.New("already exists")
	// ErrChanged means that the object is no longer at the version that the caller named.
	ErrChanged = errors.New("changed since it was seen")
	// ErrDenied means that credentials or permissions are missing.
	ErrDenied = errors.New("permission denied")
)

// TempDir is the folder in which drafts wait, unless DraftOptions names another.
const TempDir = "_lakedrop_tmp"

// TempIn names a new temporary file in such a folder.
func TempIn(tempDir string) string { return tempDir + "/" + uuid.NewString() + ".tmp" }

// Object describes a file, or a directory in a listing that is not recursive.
type Object struct {
	// Key is slash-separated and not escaped. A directory's key ends in a slash.
	Key      string    `json:"key"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// Version is opaque, equal in Stat and List, and differs after any rewrite that the store can
	// tell apart. It is part of every arrival id, so a back end must never change its form.
	Version string `json:"version"`

	// Owner, Group and Permissions (such as rw-r--r--) are empty where the store has none.
	Owner       string `json:"-"`
	Group       string `json:"-"`
	Permissions string `json:"-"`
	// Replication is the number of copies that HDFS keeps, and zero in other stores.
	Replication int32 `json:"-"`
	// MaybeOpen marks a file that its writer may not have finished, as an empty one in Azure.
	MaybeOpen bool `json:"-"`
	// MayGrow marks a file that is seen while it is written, in a store that cannot tell when that has ended.
	MayGrow bool `json:"-"`
	// NoLink marks a name that a listing has seen to be no symbolic link.
	NoLink bool `json:"-"`
	// DatedByStart marks a file whose time is when its upload began, so that it may have appeared much later.
	DatedByStart bool `json:"-"`
}

// Condition guards a write. The zero value overwrites.
type Condition struct {
	// Absent fails the write with ErrExists if the key is taken. Of racing writers exactly one wins.
	Absent bool
	// Version fails the write with ErrChanged unless the object exists at that version.
	Version string
}

// IfAbsent is the condition under which facts and log entries are written.
func IfAbsent() Condition { return Condition{Absent: true} }

// IfVersion allows a write over that version only.
func IfVersion(version string) Condition { return Condition{Version: version} }

// IfStill allows a write only while the key is as it was seen: at that version, or for "" absent.
func IfStill(version string) Condition { return Condition{Absent: version == "", Version: version} }

// Check holds the version that a key has, or "" for no object, against the condition.
func (c Condition) Check(version string) error {
	switch {
	case c.Absent && version != "":
		return ErrExists
	case c.Version != "" && version != c.Version:
		return ErrChanged
	}
	return nil
}

// ReadOptions narrows a read. The zero value reads all of whatever is there.
type ReadOptions struct {
	// Version, if set, makes the call or a later Read fail with ErrChanged or ErrNotFound before
	// io.EOF rather than deliver a mix of versions.
	Version string
	Offset  int64
	// Length of zero reads to the end.
	Length int64
}

// ListOptions narrows a listing.
type ListOptions struct {
	// Recursive lists every file below the directory, and no directories.
	Recursive bool
	// After leaves out keys up to and including this one.
	After string
	// Skip names directories (by key, with the final slash) whose content is not wanted. It lets a
	// back end that walks a tree stay out of them; others may ignore it, since Folder filters too.
	Skip func(dir string) bool
}

// DraftOptions says where a draft waits.
type DraftOptions struct {
	// TempDir is the key of the directory for the temporary file, without a final slash.
	TempDir string
	// Named asks for a real temporary object even where an unfinished upload would serve, so that
	// another program can read it and a sealed draft holds no memory.
	Named bool
	// Mode is the folder's: see [Folder.WithMode].
	Mode Mode
}

// Draft is a file that nobody sees under its final name until it is published.
// It is used by one goroutine at a time, and its writes run under the context given to Create.
type Draft interface {
	io.Writer
	// Seal ends the writing, and returns the key of the temporary file, or "" if there is none.
	Seal(ctx context.Context) (tempKey string, err error)
	// Publish seals the draft and gives it its final name, durably and in one step. Whatever the
	// result, the temporary file is then gone, or the error says that it remains.
	Publish(ctx context.Context, when Condition) error
	// Discard removes the temporary file. After Publish or Discard it does nothing.
	Discard(ctx context.Context) error
}

// Backend is one bucket, container, server or file system. It is safe for concurrent use, and
// retries throttling and passing faults itself, within the context's deadline.
type Backend interface {
	// Stat describes a file. For "" or a key that ends in a slash it tells whether that directory
	// exists, which it always does in a store that has no directories.
	Stat(ctx context.Context, key string) (Object, error)
	// Read streams an object. A body that ends early is an error, never a plain io.EOF.
	Read(ctx context.Context, key string, o ReadOptions) (io.ReadCloser, error)
	// List yields what is in dir ("" or ending in a slash) in the byte order of the keys. A missing
	// directory is empty. An unreadable subdirectory or a link loop yields an error, and the
	// listing goes on; after any other error it ends.
	List(ctx context.Context, dir string, o ListOptions) iter.Seq2[Object, error]
	// Put writes a small object durably and in one step.
	Put(ctx context.Context, key string, data []byte, when Condition) error
	// Create opens a draft of key.
	Create(ctx context.Context, key string, o DraftOptions) (Draft, error)
	// Copy durably copies that version of from to the key to, if absent. It returns
	// errors.ErrUnsupported when the bytes have to pass through this process.
	Copy(ctx context.Context, from, version, to string) error
	// Delete removes an object; one that is already gone is no error. With a version, any other
	// version stays and the error is ErrChanged, and a file that is known to be open stays with ErrOpen.
	Delete(ctx context.Context, key, version string) error
	// Recover finishes, anywhere below dir, what a process that died in a Delete with a version
	// left half done. It does nothing in a store that has a conditional delete.
	Recover(ctx context.Context, dir string) error
}
