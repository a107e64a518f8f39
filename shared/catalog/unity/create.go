package unity

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/store"
)

// staging is a place that the catalog has set aside. Each of several racing writers gets its own.
type staging struct {
	ID         string            `json:"table-id"`
	Location   string            `json:"location"`
	Protocol   protocol          `json:"required-protocol"`
	Properties map[string]string `json:"required-properties"`
}

// intentKey, in the lobby, holds the one request that racing writers all send. It names one reserved place, which
// can become a table only once, whereas the open-source server would accept two tables of one name that arrive together.
const intentKey = ".lakedrop-creation.json"

// staleIntent is the age at which a request that has never succeeded is given up.
const staleIntent = 10 * time.Minute

// Reserve implements delta.Catalog.
func (m *managed) Reserve(ctx context.Context) (delta.Reservation, error) {
	var staged staging
	intended, err := m.sendIntent(ctx)
	if intended && err == nil {
		err = store.ErrExists
	}
	if err == nil {
		err = m.api.ensureSchema(ctx, m.Work)
	}
	if err == nil {
		err = m.send(ctx, 0, func() error {
			return m.api.do(ctx, "get a place for", http.MethodPost, m.api.schemaPath()+"/staging-tables", map[string]string{"name": m.api.name}, &staged)
		})
	}
	if err != nil {
		if s, _ := m.refresh(ctx); s != nil && s.place != nil {
			err = store.ErrExists
		}
		return delta.Reservation{}, err
	}
	// A property without a value is left to the writer.
	maps.DeleteFunc(staged.Properties, func(_, value string) bool { return value == "" })
	create := func(ctx context.Context, p delta.Proposal) error { return m.create(ctx, staged, p) }
	return delta.Reservation{Protocol: delta.Protocol(staged.Protocol), Properties: staged.Properties, Create: create}, nil
}

func (m *managed) create(ctx context.Context, staged staging, p delta.Proposal) error {
	folder, err := m.openPlace(ctx, staged.Location, deltaPath+"/staging-tables/"+url.PathEscape(staged.ID)+"/credentials")
	if err != nil {
		return err
	}
	// The files stay in the lobby, since another writer may make the table first.
	copied, err := m.copyLobby(ctx, folder)
	for key := range p.Added {
		if err == nil && !slices.Contains(copied, key) {
			err = fmt.Errorf("the data file %s was removed before it was committed", key)
		}
	}
	if err == nil {
		err = folder.Put(ctx, entryKey(0), p.Entry, store.Condition{})
	}
	if err != nil {
		discard(ctx, folder, copied)
		return err
	}
	c := m.api.creation(managedType, staged.Location, p.After, p.Timestamp)
	c.Domains = domains(p)
	request, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := m.Lobby.Put(ctx, intentKey, request, store.IfAbsent()); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	_, failure := m.sendIntent(ctx)
	switch s, err := m.refresh(ctx); {
	case err != nil || s.place == nil:
		return cmp.Or(failure, err, fmt.Errorf("another process has given up creating %s", m.api))
	case s.place.id == staged.ID:
		discard(ctx, m.Lobby, append(copied, intentKey))
		return nil
	}
	discard(ctx, m.Lobby, []string{intentKey})
	discard(ctx, folder, copied)
	return store.ErrExists
}

// sendIntent sends the request that some writer has put in the lobby, and reports whether there is one.
func (m *managed) sendIntent(ctx context.Context) (intended bool, _ error) {
	object, intended, err := m.Lobby.Find(ctx, intentKey)
	if !intended {
		return false, err
	}
	request, err := m.Lobby.Get(ctx, intentKey)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	err = m.send(ctx, 0, func() error {
		return m.api.do(ctx, "create", http.MethodPost, m.api.schemaPath()+"/tables", json.RawMessage(request), nil)
	})
	if err == nil || catalog.Lasting(err) || time.Since(object.Modified) > staleIntent {
		_ = m.Lobby.Delete(ctx, intentKey, object.Version) // One that stays is refused, and deleted then.
	}
	return true, err
}

// discard deletes copies that nothing needs. One that stays does no harm.
func discard(ctx context.Context, folder store.Folder, keys []string) {
	for _, key := range keys {
		_ = folder.Delete(ctx, key, "")
	}
}

// copyLobby returns the keys of the files that it has copied, or found copied.
func (m *managed) copyLobby(ctx context.Context, to store.Folder) (copied []string, _ error) {
	temporary := func(dir string) bool { return dir == store.TempDir+"/" }
	for object, err := range m.Lobby.List(ctx, store.ListOptions{Recursive: true, Skip: temporary}) {
		if err != nil {
			return copied, err
		}
		if strings.HasPrefix(path.Base(object.Key), ".lakedrop-") {
			continue
		}
		switch err := to.Copy(ctx, m.Lobby, object.Key, "", object.Key); {
		case err == nil, errors.Is(err, store.ErrExists):
			copied = append(copied, object.Key)
		case !errors.Is(err, store.ErrNotFound):
			return copied, err
		}
	}
	return copied, nil
}

// emptyLobby moves to the table the files that were begun before it was made.
func (m *managed) emptyLobby(ctx context.Context, at *place) error {
	copied, err := m.copyLobby(ctx, at.write)
	discard(ctx, m.Lobby, copied)
	return err
}
