package journal

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// trail is where the commits since the first of the expected rows have taken them.
type trail struct {
	// pure names the files that other engines made of those rows alone, and mixed those that may hold some among others.
	pure, mixed map[string]bool
	mixedAt     int64
	mixedBy     string
	// tagged has the origins of the files that held any, by the name that each would have without its tags.
	tagged  map[string][]delta.Origin
	lineage delta.Lineage
	// lost says that the log does not show the whole way.
	lost bool
	// deleted and replaced are as in a Removal.
	deleted, replaced bool
	// merged counts the rows that merges have updated or deleted, and that their undo would bring back.
	merged int64
}

// mayHold reports whether a file may have some of the rows, besides those of known origins.
func (t *trail) mayHold(file delta.File, known map[string]bool) bool {
	return slices.ContainsFunc(file.Origins(), func(o delta.Origin) bool {
		return t.mixed[o.Name] || t.lost && !known[o.Name] && strings.HasPrefix(o.Name, "#")
	})
}

// share is how much of a data file is of the expected rows.
type share int

const (
	none share = iota
	some
	all
)

// follow reads the commits since the first of the expected rows.
func (p *Planner) follow(ctx context.Context, x *Expected) (*trail, error) {
	t := &trail{pure: map[string]bool{}, mixed: map[string]bool{}, tagged: map[string][]delta.Origin{}}
	var err error
	if t.lineage, err = p.Snapshot.Lineage(ctx, x.since); err != nil {
		return nil, err
	}
	shares := map[string]share{}
	const together = 32
	for first := max(x.since, 0); first <= p.Snapshot.Version(); first += together {
		entries := make([]delta.Entry, min(together, p.Snapshot.Version()-first+1))
		err := p.Each(len(entries), func(i int) (err error) {
			entries[i], err = p.Snapshot.Entry(ctx, first+int64(i))
			return err
		})
		if errors.Is(err, delta.ErrCleanedUp) {
			return &trail{lost: true}, nil
		} else if err != nil {
			return nil, err
		}
		for i, e := range entries {
			for _, files := range [][]delta.File{e.Adds, e.Removes} {
				for k := range files {
					files[k] = files[k].Knowing(t.tagged)
				}
			}
			version, was := first+int64(i), *t
			t.see(e, version, x, shares)
			t.countMerged(e, x)
			if t.lineage.TakenBack(version) {
				// Its files may come back, but what it did to the rows is void.
				brought := e.Ours && e.DataChange && slices.ContainsFunc(e.Adds, func(f delta.File) bool { return shares[f.Key] == all })
				t.replaced, t.merged, t.deleted = was.replaced, was.merged, was.deleted || brought
			}
		}
	}
	t.lost = len(shares) == 0 && x.rows > 0
	return t, nil
}

// see takes in one commit. shares holds, by key, the data files so far that have any of the rows.
func (t *trail) see(e delta.Entry, version int64, x *Expected, shares map[string]share) {
	// Compactions and deletes keep rows in their partition, and bring in none from outside the files that they remove.
	faithful := !e.Redefines && (!e.DataChange || e.Operation == "DELETE")
	place := func(file delta.File) string {
		if faithful {
			return partitionText(file)
		}
		return ""
	}
	touched, impure, removed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, file := range e.Removes {
		at, held := place(file), shares[file.Key]
		touched[at], impure[at] = touched[at] || held != none, impure[at] || held != all
		removed[file.Key] = true
		if held != none && e.DataChange && (e.Ours || e.Operation != "RESTORE") {
			t.replaced, t.deleted = t.replaced || e.Ours && held == all, t.deleted || !e.Ours
		}
	}
	// A remove need not name its partition.
	unplaced := slices.ContainsFunc(e.Removes, func(f delta.File) bool { return f.Partition == nil })
	anyTouched, anyImpure := slices.Contains(slices.Collect(maps.Values(touched)), true), slices.Contains(slices.Collect(maps.Values(impure)), true)
	for _, file := range e.Adds {
		at, name := place(file), delta.OriginOfKey(file.Key)
		// Engines spell some partition values differently, so an add that matches no remove may come from any.
		_, placed := touched[at]
		anywhere := unplaced || !placed
		derived := (touched[at] || anywhere && anyTouched) && !e.Ours && e.Operation != "RESTORE" && !removed[file.Key]
		switch {
		case !derived:
		case faithful && !impure[at] && (!anywhere || !anyImpure):
			t.pure[name], shares[file.Key] = true, all
		default:
			t.mixed[name], shares[file.Key] = true, some
			t.mixedAt, t.mixedBy = version, e.Operation
		}
		if held := t.shareOf(file, x); held != none && !derived {
			shares[file.Key], t.replaced = held, t.replaced && (!e.Ours || e.Operation != "RESTORE")
			// The file goes by this name if another engine's checkpoint has dropped its tags.
			t.pure[name], t.mixed[name] = held == all, held == some
			if origins := file.Origins(); origins[0].Name != name {
				t.tagged[name] = origins
			}
		}
	}
}

// countMerged goes by rows, since a merge takes some of a data file's and keeps the others.
// Once it has, other commits count too, so that the RESTORE of one is not taken for that of the merge.
func (t *trail) countMerged(e delta.Entry, x *Expected) {
	if !e.Ours || e.Operation != "MERGE" && t.merged == 0 {
		return
	}
	held := func(files []delta.File) (rows int64) {
		for _, file := range files {
			for _, o := range file.Origins() {
				if x.origins[o.Name] || t.pure[o.Name] {
					rows += max(o.Rows, 0)
				}
			}
		}
		return rows
	}
	if taken := held(e.Removes) - held(e.Adds); e.DataChange && (taken > 0 || e.Operation == "RESTORE") {
		t.merged = max(t.merged+taken, 0)
	}
}

// shareOf tells from a file's origins.
func (t *trail) shareOf(file delta.File, x *Expected) share {
	origins, held, ours := file.Origins(), none, 0
	for _, o := range origins {
		if x.origins[o.Name] || t.pure[o.Name] {
			held, ours = some, ours+1
		} else if t.mixed[o.Name] {
			held = some
		}
	}
	if ours == len(origins) {
		return all
	}
	return held
}

func partitionText(file delta.File) string {
	var parts []string
	for _, name := range sortedKeys(file.Partition) {
		if value := file.Partition[name]; value != nil {
			parts = append(parts, name, *value)
		}
	}
	return ledger.Digest(parts...)
}
