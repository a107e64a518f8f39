package unity

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/store"
)

// managed is the store.Backend and the delta.Catalog of one managed table. Its keys start at the table.
//
// The catalog names a table's place only when it is created, which takes its columns, and so its first data files.
// Until then files are written to the Lobby, and each commit first moves what it finds there to the table.
type managed struct {
	catalog.Managed
	api *api

	// state is nil if the catalog has to be asked.
	state atomic.Pointer[state]
	// One request at a time sets it, so that it never goes back. asked counts them.
	turn  *semaphore.Weighted
	asked atomic.Int64
	place atomic.Pointer[place]
}

var _ delta.Catalog = (*managed)(nil)

// state is an answer of the catalog.
type state struct {
	number int64
	// place is nil, and latest -1, while there is no table.
	place   *place
	latest  int64
	commits []commit
}

func openManaged(m catalog.Managed) store.Backend {
	return &managed{Managed: m, api: newAPI(m.Catalog), turn: semaphore.NewWeighted(1)}
}

// loadManaged returns nil if the name is free.
func (a *api) loadManaged(ctx context.Context) (*table, error) {
	found, err := a.load(ctx)
	switch {
	case found == nil:
		return nil, err
	case found.Metadata.Type != managedType:
		return nil, catalog.Taken(a.String(), found.Metadata.Location)
	case found.Metadata.Properties["delta.feature.catalogManaged"] == "":
		return nil, fmt.Errorf("%w: %s takes no commits from other engines, as it lacks the feature catalogManaged: turn that on, or give the catalog another name",
			catalog.ErrRefused, a)
	}
	return found, nil
}

// current asks the catalog, unless the table is known to be there and to have that version.
func (m *managed) current(ctx context.Context, version int64) (*state, error) {
	if s := m.state.Load(); s != nil && s.latest >= version {
		return s, nil
	}
	return m.refresh(ctx)
}

// refresh returns the answer to a request that was sent after the call began.
func (m *managed) refresh(ctx context.Context) (*state, error) {
	before := m.asked.Load()
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.turn.Release(1)
	if s := m.state.Load(); s != nil && s.number > before {
		return s, nil
	}
	s := &state{number: m.asked.Add(1), latest: -1}
	found, err := m.api.loadManaged(ctx)
	if found != nil {
		s.latest, s.commits = found.Latest, found.Commits
		s.place, err = m.placeOf(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	m.state.Store(s)
	return s, nil
}

func (m *managed) placeOf(ctx context.Context, found *table) (p *place, err error) {
	if p = m.place.Load(); p != nil && p.id == found.Metadata.ID {
		return p, nil
	}
	p = &place{id: found.Metadata.ID}
	credentials := m.api.tablePath() + "/credentials?operation="
	if p.read, err = m.openPlace(ctx, found.Metadata.Location, credentials+"READ"); err != nil {
		return nil, err
	}
	if p.write, err = m.openPlace(ctx, found.Metadata.Location, credentials+"READ_WRITE"); err != nil {
		return nil, err
	}
	m.place.Store(p)
	return p, nil
}

// Place implements delta.Catalog.
func (m *managed) Place() store.Location {
	if p := m.place.Load(); p != nil {
		return p.read.Location()
	}
	return m.Lobby.Location()
}
