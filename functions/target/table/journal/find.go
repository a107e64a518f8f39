package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Removal is the rows that a commit takes out.
type Removal struct {
	// Whole are data files that go as they are.
	Whole []delta.File
	// shared are files that lakedrop has joined, and that keep the rows of all but these origins.
	shared  []delta.File
	origins map[string]bool
	// Searched are files that another engine has written, and that keep the rows with any other _file_id.
	Searched []delta.File
	ids      []ledger.ID
	// Rows counts those to go. Of them, presumed are in searched files unless another engine has deleted some.
	Rows, presumed int64

	// deleted says that another engine has taken some of the rows out already.
	deleted bool
	// replaced says that a later file has.
	replaced bool
	// unknown says that the log no longer shows whether either has.
	unknown bool
}

// Empty reports whether no data file has any.
func (r *Removal) Empty() bool { return len(r.Whole)+len(r.shared)+len(r.Searched) == 0 }

func (r *Removal) takeWhole(file delta.File) {
	r.Whole, r.Rows = append(r.Whole, file), r.Rows+LiveRows(file)
}

// labelled returns the live files with any of some labels.
func (p *Planner) labelled(ctx context.Context, index delta.Index, labels []string) ([]delta.File, error) {
	if p.Snapshot == nil {
		return nil, nil
	}
	return p.Snapshot.Labelled(ctx, index, labels...)
}

// Find locates the expected rows from the log alone. It refuses if any may remain that it cannot tell from others.
func (p *Planner) Find(ctx context.Context, x *Expected) (*Removal, error) {
	found := &Removal{origins: x.origins, ids: slices.Concat(x.IDs, x.former)}
	if len(found.ids) == 0 {
		return found, nil
	}
	var stored int64
	files, err := p.labelled(ctx, delta.ByOrigin(), slices.Collect(maps.Keys(x.origins)))
	for _, file := range files {
		rows, some, all := originsOf(file, x.origins)
		stored, found.deleted = stored+rows, found.deleted || some && file.DeletedRows > 0
		if all {
			found.takeWhole(file)
		} else if some {
			found.shared, found.Rows = append(found.shared, file), found.Rows+rows
		}
	}
	if err != nil || stored >= x.rows && !x.rewound {
		return found, err
	}
	return found, p.findRewritten(ctx, x, found)
}

// findRewritten adds the files that other engines have made of the expected rows.
func (p *Planner) findRewritten(ctx context.Context, x *Expected, found *Removal) error {
	trail, err := p.follow(ctx, x)
	if err != nil {
		return err
	}
	found.origins = maps.Clone(x.origins)
	maps.Copy(found.origins, trail.pure)
	*found = Removal{
		origins: found.origins, ids: found.ids, unknown: trail.lost,
		replaced: !x.rewound && (trail.replaced || trail.merged > 0), deleted: found.deleted || trail.deleted || x.rewound,
	}
	files, err := p.Snapshot.Live(ctx, func(file delta.File) bool {
		_, some, _ := originsOf(file.Knowing(trail.tagged), found.origins)
		return some || trail.mayHold(file.Knowing(trail.tagged), found.origins)
	})
	for _, file := range files {
		file = file.Knowing(trail.tagged)
		switch rows, some, all := originsOf(file, found.origins); {
		case all:
			found.takeWhole(file)
		case trail.mayHold(file, found.origins):
			found.Searched = append(found.Searched, file)
		case some:
			found.shared, found.Rows = append(found.shared, file), found.Rows+rows
		}
	}
	switch {
	case err != nil:
		return err
	case len(found.Searched) == 0:
		found.deleted = found.deleted || found.Rows < x.rows
	case x.lacksFileID:
		cause := fmt.Sprintf("version %d (%s) has written the rows of %s into data files together with others", trail.mixedAt, trail.mixedBy, spell(x.IDs))
		if trail.lost {
			cause = fmt.Sprintf("the data files of %s are not all in the table, the log no longer shows where their rows went", spell(x.IDs))
		}
		return target.Refuse("%s, and they have no %s to find them by: set file_id: true and a new table.url, and rebuild the table with "+
			"lakedrop reload --flow %s --since DATE", cause, config.FileIDColumn, p.Name)
	default:
		found.presumed = max(x.rows-found.Rows, 0)
		found.Rows += found.presumed
	}
	return nil
}

// CountSearched reads the searched files, for the number of rows that they really have.
func (p *Planner) CountSearched(ctx context.Context, r *Removal) error {
	rows, err := p.Snapshot.CountWhere(ctx, r.Searched, config.FileIDColumn, texts(r.ids), p.RowBudget())
	r.Rows, r.presumed = r.Rows-r.presumed+rows, 0
	return err
}

func spell(ids []ledger.ID) string {
	if len(ids) == 1 {
		return string(ids[0])
	}
	return fmt.Sprintf("%s and %s", ids[0], target.Count(len(ids)-1, "other file"))
}

// Clear returns all data files in some scopes, and whether any has rows that the group did not load.
func (p *Planner) Clear(ctx context.Context, scopes []string) (found *Removal, foreign bool, _ error) {
	found, standing := &Removal{}, newExpected()
	for _, scope := range scopes {
		if top := p.Journal.Top(scope); top != nil {
			standing.addVersions(top)
		}
	}
	files, err := p.labelled(ctx, p.Scoping().index(), scopes)
	var unknown []delta.File
	for _, file := range files {
		found.takeWhole(file)
		if file.Rows != 0 && slices.ContainsFunc(file.Origins(), func(o delta.Origin) bool { return !p.Journal.EverClaimed(ledger.ID(o.Name)) }) {
			unknown = append(unknown, file)
		}
	}
	if err != nil || len(unknown) == 0 || standing.Empty() {
		return found, len(unknown) > 0, err
	}
	// Another engine's compaction changes the files, and not whose the rows are.
	for _, id := range p.Journal.former() {
		standing.origins[string(id)] = true
	}
	trail, err := p.follow(ctx, standing)
	if err != nil {
		return nil, false, err
	}
	if trail.lost {
		return found, found.Rows != standing.rows, nil
	}
	return found, slices.ContainsFunc(unknown, func(file delta.File) bool { return trail.shareOf(file.Knowing(trail.tagged), standing) != all }), nil
}
