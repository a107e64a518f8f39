package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// removal is the rows that a commit takes out.
type removal struct {
	// whole are data files that go as they are.
	whole []delta.File
	// shared are files that lakedrop has joined, and that keep the rows of all but these origins.
	shared  []delta.File
	origins map[string]bool
	// searched are files that another engine has written, and that keep the rows with any other _file_id.
	searched []delta.File
	ids      []ledger.ID
	// rows counts those to go. Of them, presumed are in searched files unless another engine has deleted some.
	rows, presumed int64

	// deleted says that another engine has taken some of the rows out already.
	deleted bool
	// replaced says that a later file has.
	replaced bool
	// unknown says that the log no longer shows whether either has.
	unknown bool
}

func (r *removal) empty() bool { return len(r.whole)+len(r.shared)+len(r.searched) == 0 }

func (r *removal) takeWhole(file delta.File) {
	r.whole, r.rows = append(r.whole, file), r.rows+liveRows(file)
}

// eachLive visits the table's live files.
func (p *planner) eachLive(ctx context.Context, visit func(delta.File)) error {
	if p.snapshot == nil {
		return nil
	}
	for file, err := range p.snapshot.Files(ctx) {
		if err != nil {
			return err
		}
		if !file.Removed {
			visit(file)
		}
	}
	return nil
}

// find locates a holding's rows from the log alone. It refuses if any may remain that it cannot tell from others.
func (p *planner) find(ctx context.Context, h *holding) (*removal, error) {
	found := &removal{origins: h.origins, ids: slices.Concat(h.ids, h.former)}
	if len(found.ids) == 0 {
		return found, nil
	}
	var stored int64
	err := p.eachLive(ctx, func(file delta.File) {
		rows, some, all := originsOf(file, h.origins)
		stored, found.deleted = stored+rows, found.deleted || some && file.DeletedRows > 0
		if all {
			found.takeWhole(file)
		} else if some {
			found.shared, found.rows = append(found.shared, file), found.rows+rows
		}
	})
	if err != nil || stored >= h.rows && !h.rewound {
		return found, err
	}
	return found, p.findRewritten(ctx, h, found)
}

// findRewritten adds the files that other engines have made of a holding's.
func (p *planner) findRewritten(ctx context.Context, h *holding, found *removal) error {
	trail, err := p.follow(ctx, h)
	if err != nil {
		return err
	}
	found.origins = maps.Clone(h.origins)
	maps.Copy(found.origins, trail.pure)
	*found = removal{
		origins: found.origins, ids: found.ids, unknown: trail.lost,
		replaced: !h.rewound && (trail.replaced || trail.merged > 0), deleted: found.deleted || trail.deleted || h.rewound,
	}
	err = p.eachLive(ctx, func(file delta.File) {
		file = file.Knowing(trail.tagged)
		switch rows, some, all := originsOf(file, found.origins); {
		case all:
			found.takeWhole(file)
		case trail.mayHold(file, found.origins):
			found.searched = append(found.searched, file)
		case some:
			found.shared, found.rows = append(found.shared, file), found.rows+rows
		}
	})
	switch {
	case err != nil:
		return err
	case len(found.searched) == 0:
		found.deleted = found.deleted || found.rows < h.rows
	case h.unmarked:
		cause := fmt.Sprintf("version %d (%s) has written the rows of %s into data files together with others", trail.mixedAt, trail.mixedBy, spell(h.ids))
		if trail.lost {
			cause = fmt.Sprintf("the data files of %s are not all in the table, the log no longer shows where their rows went", spell(h.ids))
		}
		return target.Refuse("%s, and they have no %s to find them by: set file_id: true and a new table.url, and rebuild the table with "+
			"lakedrop reload --flow %s --since DATE", cause, config.FileIDColumn, p.Name)
	default:
		found.presumed = max(h.rows-found.rows, 0)
		found.rows += found.presumed
	}
	return nil
}

// countSearched reads the searched files, for the number of rows that they really have.
func (p *planner) countSearched(ctx context.Context, r *removal) error {
	workers, memory := p.Budget()
	rows, err := p.snapshot.CountWhere(ctx, r.searched, config.FileIDColumn, texts(r.ids), delta.Budget{Workers: workers, Memory: memory})
	r.rows, r.presumed = r.rows-r.presumed+rows, 0
	return err
}

func spell(ids []ledger.ID) string {
	if len(ids) == 1 {
		return string(ids[0])
	}
	return fmt.Sprintf("%s and %s", ids[0], count(len(ids)-1, "other file"))
}

// trail is where the commits since a holding's first have taken its rows.
type trail struct {
	// pure names the files that other engines made of its rows alone, and mixed those that may hold some among others.
	pure, mixed map[string]bool
	mixedAt     int64
	mixedBy     string
	// tagged has the origins of the files that held any, by the name that each would have without its tags.
	tagged  map[string][]delta.Origin
	lineage delta.Lineage
	// lost says that the log does not show the whole way.
	lost bool
	// deleted and replaced are as in a removal.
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

// share is how much of a data file is a holding's.
type share int

const (
	none share = iota
	some
	all
)

// follow reads the commits since a holding's first.
func (p *planner) follow(ctx context.Context, h *holding) (*trail, error) {
	t := &trail{pure: map[string]bool{}, mixed: map[string]bool{}, tagged: map[string][]delta.Origin{}}
	var err error
	if t.lineage, err = p.snapshot.Lineage(ctx, h.since); err != nil {
		return nil, err
	}
	shares := map[string]share{}
	const together = 32
	for first := max(h.since, 0); first <= p.snapshot.Version(); first += together {
		entries := make([]delta.Entry, min(together, p.snapshot.Version()-first+1))
		err := p.Each(len(entries), func(i int) (err error) {
			entries[i], err = p.snapshot.Entry(ctx, first+int64(i))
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
			t.see(e, version, h, shares)
			t.countMerged(e, h)
			if t.lineage.TakenBack(version) {
				// Its files may come back, but what it did to the rows is void.
				brought := e.Ours && e.DataChange && slices.ContainsFunc(e.Adds, func(f delta.File) bool { return shares[f.Key] == all })
				t.replaced, t.merged, t.deleted = was.replaced, was.merged, was.deleted || brought
			}
		}
	}
	t.lost = len(shares) == 0 && h.rows > 0
	return t, nil
}

// see takes in one commit. shares holds, by key, the data files so far that have any of the rows.
func (t *trail) see(e delta.Entry, version int64, h *holding, shares map[string]share) {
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
		if held := t.shareOf(file, h); held != none && !derived {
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
func (t *trail) countMerged(e delta.Entry, h *holding) {
	if !e.Ours || e.Operation != "MERGE" && t.merged == 0 {
		return
	}
	held := func(files []delta.File) (rows int64) {
		for _, file := range files {
			for _, o := range file.Origins() {
				if h.origins[o.Name] || t.pure[o.Name] {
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
func (t *trail) shareOf(file delta.File, h *holding) share {
	origins, held, ours := file.Origins(), none, 0
	for _, o := range origins {
		if h.origins[o.Name] || t.pure[o.Name] {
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

// clear returns all data files in some scopes, and whether any has rows that the group did not load.
func (p *planner) clear(ctx context.Context, scopes map[string]int64) (found *removal, foreign bool, err error) {
	found, standing, ours := &removal{}, newHolding(), newHolding()
	for scope := range scopes {
		if top := p.journal.top(scope); top != nil {
			standing.addVersions(top)
		}
	}
	for _, e := range p.journal.events {
		ours.origins[string(e.id)] = ours.origins[string(e.id)] || len(e.Won) > 0
	}
	var unknown []delta.File
	scoping := p.scoping()
	err = p.eachLive(ctx, func(file delta.File) {
		if _, cleared := scopes[scoping.of(file.DataFile)]; cleared {
			found.takeWhole(file)
			if _, _, all := originsOf(file, ours.origins); !all && file.Rows != 0 {
				unknown = append(unknown, file)
			}
		}
	})
	if err != nil || len(unknown) == 0 || standing.empty() {
		return found, len(unknown) > 0, err
	}
	// Another engine's compaction changes the files, and not whose the rows are.
	standing.origins = ours.origins
	trail, err := p.follow(ctx, standing)
	if err != nil {
		return nil, false, err
	}
	if trail.lost {
		return found, found.rows != standing.rows, nil
	}
	return found, slices.ContainsFunc(unknown, func(file delta.File) bool { return trail.shareOf(file.Knowing(trail.tagged), ours) != all }), nil
}

func (p *planner) scoping() scoping {
	if p.snapshot == nil {
		return scoping{}
	}
	fields, partitionBy := p.snapshot.Schema()
	return scopingOf(groupOf(p.record), fields, partitionBy)
}
