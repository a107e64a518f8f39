package catalog

import (
	"context"
	"fmt"
	"maps"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Lobbies is the folder of the work area for what a table needs until its catalog has it.
const Lobbies = "v1/lobby"

// Managed is what the back end of a managed table is made from.
type Managed struct {
	Catalog config.Catalog
	// Openers and Stores lead to the place that the catalog names.
	Openers store.Openers
	Stores  []store.Settings
	// Lobby is a folder in Work, the work area, for data files that are written before there is a table.
	Work, Lobby store.Folder
}

var openManaged func(Managed) store.Backend

// RegisterManager is called by the package of the catalog that manages tables. open makes no request.
func RegisterManager(open func(Managed) store.Backend) { openManaged = open }

// Resolver opens the folders of a configuration, among them those of its managed tables.
func Resolver(openers store.Openers, cfg *config.Config) *store.Resolver {
	plain, all := store.NewResolver(openers, cfg.Stores), store.Openers{}
	maps.Copy(all, openers)
	all[store.Unity] = func(ctx context.Context, at store.Location, _ store.Settings) (store.Backend, error) {
		owner := cfg.Manager(at.String())
		switch {
		case owner == nil:
			return nil, fmt.Errorf("%w: no flow of the configuration has this managed table", ErrRefused)
		case openManaged == nil:
			return nil, errUnlinked(owner.Type)
		}
		work, err := plain.Folder(ctx, cfg.Work)
		if err != nil {
			return nil, err
		}
		return openManaged(Managed{*owner, openers, cfg.Stores, work, work.Sub(Lobbies + "/" + lobbyName(at))}), nil
	}
	return store.NewResolver(all, cfg.Stores)
}

// lobbyName is part of the stored format.
func lobbyName(at store.Location) string { return fmt.Sprintf("%016x", xxh3.HashString(at.String())) }
