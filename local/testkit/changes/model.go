package changes

import (
	"cmp"
	"maps"
	"slices"
)

// Row is a row of a merged table.
type Row struct {
	Key, Seq int64
	Values
}

// Version is a row of a history. It is valid from the sequence From until before To, which is 0 while it is current.
type Version struct {
	Key, From, To int64
	Values
}

// Current reports whether the version is the one that its key has now.
func (v Version) Current() bool { return v.To == 0 }

// Table is what a merge of the files holds, by key. They may be any of a log's, in any order and repeated.
func Table(files []File) []Row {
	var rows []Row
	changes := standing(files)
	for i, c := range changes {
		last := i+1 == len(changes) || changes[i+1].Key != c.Key
		if last && c.Op != Delete {
			rows = append(rows, Row{Key: c.Key, Seq: c.Seq, Values: c.Values})
		}
	}
	return rows
}

// History is what a history of the files holds, by key and From.
// A deletion closes a version, and a change that leaves the values as they are opens none.
func History(files []File) []Version {
	var versions []Version
	for _, c := range standing(files) {
		if n := len(versions) - 1; n >= 0 && versions[n].Key == c.Key && versions[n].Current() {
			if c.Op != Delete && c.Values == versions[n].Values {
				continue
			}
			versions[n].To = c.Seq
		}
		if c.Op != Delete {
			versions = append(versions, Version{Key: c.Key, From: c.Seq, Values: c.Values})
		}
	}
	return versions
}

// standing is the changes by key and sequence. Of those that tie in both, the newest file's last line stands.
func standing(files []File) []Change {
	at := map[[2]int64]Change{}
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return a.Modified.Compare(b.Modified) }) {
		for _, c := range f.Changes {
			at[[2]int64{c.Key, c.Seq}] = c
		}
	}
	return slices.SortedFunc(maps.Values(at), func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Seq, b.Seq))
	})
}
