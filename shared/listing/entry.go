// Package listing writes the files that a listing found, with their attributes, in one of seven formats.
package listing

import (
	"iter"
	"path"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Entry describes one file. An attribute that its store lacks is nil.
type Entry struct {
	Filename string `json:"filename" xml:"filename" avro:"filename"`
	// Path is the absolute directory, without scheme, bucket or server.
	Path  string  `json:"path" xml:"path" avro:"path"`
	Owner *string `json:"owner" xml:"owner" avro:"owner"`
	Group *string `json:"group" xml:"group" avro:"group"`
	// LastModified is in milliseconds since 1970.
	LastModified int64 `json:"last_modified" xml:"last_modified" avro:"last_modified"`
	Length       int64 `json:"length" xml:"length" avro:"length"`
	// Replication is HDFS's number of copies.
	Replication *int32 `json:"replication" xml:"replication" avro:"replication"`
	// Permissions look like rw-rw-r--.
	Permissions *string `json:"permissions" xml:"permissions" avro:"permissions"`
}

// NewEntry describes an object that a listing of source yielded.
func NewEntry(source store.Folder, o store.Object) Entry {
	at := source.Location()
	dir, name := path.Split(at.Join(o.Key).Key)
	at.Key = strings.TrimSuffix(dir, "/")
	dir = "/" + at.Key
	if at.Scheme == store.Disk {
		dir = at.String()
	}
	e := Entry{
		Filename: name, Path: dir, Owner: ifKnown(o.Owner), Group: ifKnown(o.Group),
		LastModified: o.Modified.UnixMilli(), Length: o.Size, Permissions: ifKnown(o.Permissions),
	}
	if at.Scheme == store.HDFS {
		e.Replication = &o.Replication
	}
	return e
}

func ifKnown(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// withText returns the entry with change applied to each attribute that is text.
func (e Entry) withText(change func(string) string) Entry {
	e.Filename, e.Path = change(e.Filename), change(e.Path)
	for _, attribute := range []**string{&e.Owner, &e.Group, &e.Permissions} {
		if *attribute != nil {
			*attribute = new(change(**attribute))
		}
	}
	return e
}

// Entries describes the objects that a listing of source yielded.
func Entries(source store.Folder, objects []store.Object) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, object := range objects {
			if !yield(NewEntry(source, object)) {
				return
			}
		}
	}
}
