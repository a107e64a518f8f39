package unity

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/store"
)

// place is the folder that the catalog has given a table. Reading asks for no right to write.
type place struct {
	id          string
	read, write store.Folder
}

// openPlace makes no request. credentials is the path at which the catalog hands them out.
func (m *managed) openPlace(ctx context.Context, location, credentials string) (store.Folder, error) {
	at, err := locate(location)
	if err != nil || !slices.Contains([]store.Scheme{store.Disk, store.S3, store.ADLS, store.GCS}, at.Scheme) {
		return store.Folder{}, fmt.Errorf("%w: the catalog keeps %s in a kind of store for which lakedrop takes no credentials", catalog.ErrRefused, m.api)
	}
	// The configuration may say how to reach the store, but its credentials have no part here.
	s := store.NewResolver(nil, m.Stores).SettingsFor(at)
	settings := store.Settings{
		URL: at.String(), Endpoint: s.Endpoint, Region: s.Region, StallAfter: s.StallAfter, SSE: s.SSE, KMSKey: s.KMSKey, RequesterPays: s.RequesterPays,
		Grantor: &grantor{api: m.api, path: credentials, at: at, turn: semaphore.NewWeighted(1)},
	}
	openers := m.Openers
	if at.Scheme == store.ADLS {
		// The Blob API needs no rename, for which a signature would have to be in a header too.
		openers = store.Openers{store.ADLS: m.Openers[store.Blob]}
	}
	// The store outlives the call that opens it.
	return store.NewResolver(openers, []store.Settings{settings}).FolderAt(context.WithoutCancel(ctx), at)
}

// grantor keeps the credentials for one place, and renews them when half of their time has passed.
type grantor struct {
	api  *api
	path string
	at   store.Location

	turn  *semaphore.Weighted
	held  store.Grant
	renew time.Time
}

// Grant implements store.Grantor.
func (g *grantor) Grant(ctx context.Context) (store.Grant, error) {
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return store.Grant{}, err
	}
	defer g.turn.Release(1)
	if time.Now().Before(g.renew) {
		return g.held, nil
	}
	fresh, err := g.fetch(ctx)
	if err == nil {
		g.held = fresh
	} else if catalog.Lasting(err) || !time.Now().Before(g.held.Expires) {
		return store.Grant{}, err
	}
	g.renew = time.Now().Add(time.Until(g.held.Expires) / 2)
	return g.held, nil
}

func (g *grantor) fetch(ctx context.Context) (store.Grant, error) {
	var reply struct {
		Credentials []struct {
			Prefix  string            `json:"prefix"`
			Expires int64             `json:"expiration-time-ms"`
			Config  map[string]string `json:"config"`
		} `json:"storage-credentials"`
	}
	if err := g.api.do(ctx, "get credentials for", http.MethodGet, g.path, nil, &reply); err != nil {
		return store.Grant{}, err
	}
	for _, c := range reply.Credentials {
		prefix, err := locate(c.Prefix)
		if _, covers := prefix.Rel(g.at); err != nil || !covers {
			continue
		}
		grant := store.Grant{
			AccessKeyID: c.Config["s3.access-key-id"], SecretAccessKey: c.Config["s3.secret-access-key"], SessionToken: c.Config["s3.session-token"],
			Signature: c.Config["azure.sas-token"], Token: c.Config["gcs.oauth-token"], Expires: time.UnixMilli(c.Expires),
		}
		if c.Expires == 0 {
			grant.Expires = time.Now().Add(time.Hour)
		}
		return grant, nil
	}
	return store.Grant{}, fmt.Errorf("%w: the catalog hands out no credentials for %s, where %s lies", store.ErrDenied, g.at, g.api)
}
