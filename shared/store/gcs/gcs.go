// Package gcs is the store for Google Cloud Storage. A version is the object's generation.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

const pageSize = 1000

// resource is what the API says of an object.
type resource struct {
	Name        string
	Size        int64 `json:",string"`
	Generation  string
	TimeCreated time.Time
}

// describe passes over the time of the last update, which also moves when only metadata changes.
func (r resource) describe() store.Object {
	return store.Object{Key: r.Name, Size: r.Size, Modified: r.TimeCreated.UTC().Truncate(time.Second), Version: r.Generation}
}

func (b *backend) objects() string { return "/storage/v1/b/" + url.PathEscape(b.bucket) + "/o" }

func (b *backend) object(key string) string {
	return b.objects() + "/" + strings.ReplaceAll(url.QueryEscape(key), "+", "%20")
}

func generation(version string) string {
	if number, err := strconv.ParseInt(version, 10, 64); err != nil || number <= 0 {
		return "1" // Generations are microseconds since 1970, so this matches no object.
	}
	return version
}

func guard(when store.Condition) url.Values {
	switch {
	case when.Absent:
		return url.Values{"ifGenerationMatch": {"0"}}
	case when.Version != "":
		return url.Values{"ifGenerationMatch": {generation(when.Version)}}
	}
	return url.Values{}
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return store.Object{Key: key}, ctx.Err()
	}
	var found resource
	if err := b.call(ctx, request{method: http.MethodGet, path: b.object(key)}, &found); err != nil {
		return store.Object{}, b.explain(ctx, err, store.Condition{})
	}
	return found.describe(), nil
}

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	return transfer.Read(ctx, o, func(ctx context.Context, version string, offset, length int64) (io.ReadCloser, store.Object, error) {
		return b.fetch(ctx, key, version, offset, length)
	})
}

func (b *backend) fetch(ctx context.Context, key, version string, offset, length int64) (io.ReadCloser, store.Object, error) {
	query := guard(store.IfVersion(version))
	query.Set("alt", "media")
	// Unless gzip is accepted, an object stored with that encoding comes unpacked and whole.
	header := map[string]string{"Accept-Encoding": "gzip", "Range": fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)}
	var answer *http.Response
	err := b.send(ctx, request{method: http.MethodGet, path: "/download" + b.object(key), query: query, header: header}, func(response *http.Response) error {
		answer = response
		return nil
	})
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		object, err := b.Stat(ctx, key)
		if err == nil && object.Size > offset {
			err = store.ErrChanged
		}
		return http.NoBody, object, err
	}
	if err != nil {
		return nil, store.Object{}, b.explain(ctx, err, store.Condition{})
	}
	first, last, size := int64(0), int64(0), answer.ContentLength
	if span := answer.Header.Get("Content-Range"); span != "" {
		_, err = fmt.Sscanf(span, "bytes %d-%d/%d", &first, &last, &size)
	}
	stored := answer.Header.Get("X-Goog-Stored-Content-Encoding")
	recoded := stored != "" && (stored == "gzip") != (answer.Header.Get("Content-Encoding") == "gzip")
	if err != nil || size < 0 || first != offset && offset < size || recoded {
		_ = answer.Body.Close()
		return nil, store.Object{}, errors.New("the server did not answer with the range that was asked for")
	}
	return answer.Body, store.Object{Size: size, Version: answer.Header.Get("X-Goog-Generation")}, nil
}

func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		query := url.Values{
			"prefix": {dir}, "maxResults": {strconv.Itoa(pageSize)},
			"fields": {"nextPageToken,prefixes,items(name,size,generation,timeCreated)"},
		}
		if !o.Recursive {
			query.Set("delimiter", "/")
		}
		if o.After != "" {
			query.Set("startOffset", o.After)
		}
		for more := true; more; {
			objects, next, err := b.page(ctx, query)
			if err != nil {
				yield(store.Object{}, err)
				return
			}
			for _, object := range objects {
				// Consoles make folders as empty objects whose keys end in a slash.
				unwanted := object.Key <= max(o.After, dir) || o.Recursive && strings.HasSuffix(object.Key, "/")
				if !unwanted && !yield(object, nil) {
					return
				}
			}
			query.Set("pageToken", next)
			more = next != ""
		}
	}
}

// page merges a page's files and directories.
func (b *backend) page(ctx context.Context, query url.Values) (objects []store.Object, next string, err error) {
	var page struct {
		NextPageToken string
		Prefixes      []string
		Items         []resource
	}
	if err := b.call(ctx, request{method: http.MethodGet, path: b.objects(), query: query}, &page); err != nil {
		return nil, "", err
	}
	b.bucketSeen.Store(true)
	for _, item := range page.Items {
		objects = append(objects, item.describe())
	}
	for _, prefix := range page.Prefixes {
		objects = append(objects, store.Object{Key: prefix})
	}
	slices.SortFunc(objects, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, page.NextPageToken, nil
}

func (b *backend) Copy(ctx context.Context, from, version, to string) error {
	source, err := b.Stat(ctx, from)
	if err != nil {
		return err
	}
	if version != "" && source.Version != version {
		return store.ErrChanged
	}
	return b.rewrite(ctx, from, source.Version, to, store.IfAbsent())
}

// rewrite looks at the target first, for servers that ignore a copy's conditions. It names the
// source by generation, so that a refused condition can only be the target's.
func (b *backend) rewrite(ctx context.Context, from, version, to string, when store.Condition) error {
	if err := transfer.LookFirst(ctx, b, to, when); err != nil {
		return err
	}
	step := request{method: http.MethodPost, path: b.object(from) + "/rewriteTo" + strings.TrimPrefix(b.object(to), "/storage/v1"), query: guard(when)}
	if version != "" {
		step.query.Set("sourceGeneration", generation(version))
	}
	for {
		var progress struct {
			Done         bool
			RewriteToken string
		}
		if err := b.call(stall.Patient(ctx), step, &progress); err != nil || progress.Done {
			return b.explain(ctx, err, when)
		}
		if progress.RewriteToken == "" {
			return errors.New("the server neither finished the copy nor said how to go on")
		}
		step.query.Set("rewriteToken", progress.RewriteToken)
	}
}

func (b *backend) Delete(ctx context.Context, key, version string) (err error) {
	if version != "" {
		var object store.Object
		if object, err = b.Stat(ctx, key); err == nil && object.Version != version {
			return store.ErrChanged
		}
	}
	if err == nil {
		err = b.call(ctx, request{method: http.MethodDelete, path: b.object(key), query: guard(store.IfVersion(version))}, nil)
		err = b.explain(ctx, err, store.Condition{})
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (b *backend) Recover(context.Context, string) error { return nil }

func (b *backend) explain(ctx context.Context, err error, when store.Condition) error {
	switch {
	case status(err) == http.StatusPreconditionFailed && when.Absent:
		return store.ErrExists
	case status(err) == http.StatusPreconditionFailed:
		return store.ErrChanged
	case status(err) != http.StatusNotFound:
		return err
	}
	// A missing bucket gets the same status as a missing object.
	if !b.bucketSeen.Load() {
		if _, _, err := b.page(ctx, url.Values{"prefix": {store.TempDir}, "maxResults": {"1"}}); err != nil {
			return fmt.Errorf("look for the bucket: %w", err)
		}
	}
	return store.ErrNotFound
}
