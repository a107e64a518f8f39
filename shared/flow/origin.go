package flow

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Origins knows the paths under which a flow has met its source and its files. On a disk, one file can have many.
type Origins struct {
	flow   *config.Flow
	ledger *ledger.Ledger
	set    *Set

	mu sync.Mutex
	// places are those of today's source, today's path first. They are nil until looked up.
	places []ledger.Place
	saved  bool
	// unnamed holds the files that were read before first names were kept, by day and then by content.
	unnamed map[string]map[string]ledger.File

	// starting guards start, which is nil until it is settled.
	starting *semaphore.Weighted
	start    *ledger.Start
}

// SourcePaths returns the path at which the flow's source first was, and the other paths at which
// it has been before today's. On a disk these differ once the folder is moved or reached through a link.
func (o *Origins) SourcePaths(ctx context.Context) (home string, earlier []string, err error) {
	places, err := o.sourcePlaces(ctx, false)
	if len(places) == 0 {
		return o.flow.Source.URL, nil, err
	}
	for _, place := range places[1:] {
		earlier = append(earlier, place.Folder)
	}
	return places[0].Home, earlier, err
}

// RememberSource notes where the source is, so that it is known again after a move.
func (o *Origins) RememberSource(ctx context.Context) error {
	_, err := o.sourcePlaces(ctx, true)
	return err
}

func (o *Origins) sourcePlaces(ctx context.Context, save bool) (_ []ledger.Place, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.places == nil && o.flow.Source != nil && filepath.IsAbs(o.flow.Source.URL) {
		if o.places, o.saved, err = o.findPlaces(ctx); err != nil {
			return nil, err
		}
	}
	if save && !o.saved {
		// Today's comes last, since finding it ends the search.
		for _, place := range slices.Backward(o.places) {
			if err := o.ledger.AddPlace(ctx, place); err != nil {
				return nil, err
			}
		}
		o.saved = o.places != nil
	}
	return o.places, nil
}

// findPlaces takes today's source for an earlier one if it is the same directory, or if it lies
// beside the work area as that did, as after a move to another disk.
func (o *Origins) findPlaces(ctx context.Context) (places []ledger.Place, saved bool, err error) {
	today := ledger.Place{Folder: o.flow.Source.URL, Home: o.flow.Source.URL, FromWork: wayFrom(o.set.work.URL(""), o.flow.Source.URL)}
	if today.Directory, err = o.directoryAt(ctx, today.Folder); err != nil {
		return nil, false, err
	}
	known, err := o.ledger.Places(ctx)
	if err == nil && len(known) == 0 {
		known, err = o.placeInRecords(ctx, today)
	} else if i := slices.IndexFunc(known, func(p ledger.Place) bool { return p.Folder == today.Folder }); i >= 0 {
		today, saved = known[i], true
	}
	if err != nil {
		return nil, false, err
	}
	if i := slices.IndexFunc(known, func(p ledger.Place) bool {
		return p.Folder == today.Folder || p.Directory != "" && p.Directory == today.Directory || p.FromWork != "" && p.FromWork == today.FromWork
	}); i >= 0 && !saved {
		today.Home, today.NamedSince = known[i].Home, known[i].NamedSince
	}
	known = slices.DeleteFunc(known, func(p ledger.Place) bool { return p.Home != today.Home || p.Folder == today.Folder })
	return slices.Insert(known, 0, today), saved, nil
}

// placeInRecords finds where the source was for a version that noted no places.
func (o *Origins) placeInRecords(ctx context.Context, today ledger.Place) ([]ledger.Place, error) {
	last, err := o.ledger.LatestRecord(ctx)
	if last == nil {
		return nil, err
	}
	was := ledger.Place{Folder: last.Source.Folder, Home: last.Source.Folder, NamedSince: time.Now().UTC()}
	// A record does not say where the work area was, but it says where the file went.
	if way := wayFrom(last.Destination(), was.Folder); way != "" && way == wayFrom(o.flow.Destination(), today.Folder) {
		was.FromWork = today.FromWork
	}
	was.Directory, err = o.directoryAt(ctx, was.Folder)
	return []ledger.Place{was}, err
}

// directoryAt is empty for a folder that is not there.
func (o *Origins) directoryAt(ctx context.Context, path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", nil
	}
	folder, err := o.set.Folder(ctx, path)
	if err != nil {
		return "", err
	}
	trace, err := folder.Trace(ctx, "")
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) || errors.Is(err, errors.ErrUnsupported) {
		return "", nil
	}
	return trace.File, err
}

// wayFrom is empty unless both are paths on a disk.
func wayFrom(from, to string) string {
	way, err := filepath.Rel(from, to)
	if err != nil || !filepath.IsAbs(from) {
		return ""
	}
	return way
}

// FirstName gives the file that has just been read the name under which the flow first met it with
// that content. So the duplicate key of a file on a disk is the same however it is reached or moved.
// A file whose path gives other values is another file. If the file has gone or changed since it was
// read, the error is store.ErrNotFound or store.ErrChanged. A rehearsal writes nothing.
func (o *Origins) FirstName(ctx context.Context, read ledger.Move, pathValues map[string]string, rehearsal bool) (ledger.File, error) {
	name, input := read.Source, read.Input()
	if read.IsDelivery() {
		// A manifest is known by its path alone, and need no longer be there.
		places, err := o.sourcePlaces(ctx, !rehearsal)
		if slices.ContainsFunc(places, func(p ledger.Place) bool { return p.Folder == name.Folder }) {
			name.Folder = places[0].Home
		}
		return name, err
	}
	folder, err := o.set.Folder(ctx, input.Folder)
	if err != nil {
		return name, err
	}
	trace, err := folder.Trace(ctx, input.Key)
	switch {
	case errors.Is(err, errors.ErrUnsupported) || err == nil && trace.File == "":
		return name, nil
	case err != nil:
		return name, err
	case trace.Version != input.Version:
		return name, store.ErrChanged
	}
	places, err := o.sourcePlaces(ctx, !rehearsal)
	if err != nil {
		return name, err
	}
	content := ledger.Content(read.Hash, pathValues)
	var namedSince time.Time
	if slices.ContainsFunc(places, func(p ledger.Place) bool { return p.Folder == name.Folder }) {
		name.Folder, namedSince = places[0].Home, places[0].NamedSince
	}

	// A file that was moved here before has passed its first name on to resends of it. Not so where
	// a name says what a file replaces: there a resend is meant for the name that it is sent under.
	byName := ledger.Digest(name.URL(), content)
	var first *ledger.File
	if !o.flow.Ordered() {
		first, err = o.ledger.FirstName(ctx, byName)
	}
	if first == nil && err == nil && o.flow.Archive == nil && len(pathValues) == 0 {
		first, err = o.nameInRecords(ctx, read, namedSince)
	}
	claim := o.ledger.ClaimName
	if rehearsal {
		claim = func(ctx context.Context, digest string, name ledger.File) (*ledger.File, error) {
			standing, err := o.ledger.FirstName(ctx, digest)
			return cmp.Or(standing, &name), err
		}
	}
	if err == nil {
		first, err = claim(ctx, ledger.Digest(trace.File, content), *cmp.Or(first, &name))
	}
	if err == nil && first.URL() != name.URL() {
		_, err = claim(ctx, byName, *first)
		name.Folder, name.Key = first.Folder, first.Key
	}
	return name, err
}

// nameInRecords finds a file that was read before first names were kept, and has stayed in the source.
func (o *Origins) nameInRecords(ctx context.Context, read ledger.Move, namedSince time.Time) (*ledger.File, error) {
	if !read.Source.Modified.Before(namedSince) {
		return nil, nil
	}
	day := read.Source.Modified.UTC().Format(time.DateOnly)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unnamed[day] == nil {
		records, err := o.ledger.RecordsBeside(ctx, read.Source.ID())
		if err != nil {
			return nil, err
		}
		if o.unnamed == nil {
			o.unnamed = map[string]map[string]ledger.File{}
		}
		o.unnamed[day] = map[string]ledger.File{}
		for _, r := range records {
			if r.Time.Before(namedSince) && r.Verdict.Loaded() {
				o.unnamed[day][r.Source.Version+r.Hash] = r.Source
			}
		}
	}
	if file, found := o.unnamed[day][read.Source.Version+read.Hash]; found {
		return &file, nil
	}
	return nil, nil
}
