package unity

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/catalog/web"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/internal/backoff"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	idProperty = "io.unitycatalog.tableId"
	mostSends  = 5
	// reportTime bounds the telling of what no commit depends on.
	reportTime = 2 * time.Second
)

var sendPause = backoff.Doubling{First: 50 * time.Millisecond, Longest: time.Second}

// commit names an entry in the folder of staged commits.
type commit struct {
	Version   int64  `json:"version"`
	Timestamp int64  `json:"timestamp"`
	Name      string `json:"file-name"`
	Size      int64  `json:"file-size"`
	Modified  int64  `json:"file-modification-timestamp"`
}

func (c commit) key() string { return stagedDir + path.Base(c.Name) }

func oldestFirst(commits []commit) []commit {
	return slices.SortedFunc(slices.Values(commits), func(a, b commit) int { return cmp.Compare(a.Version, b.Version) })
}

// Commit implements delta.Catalog. It never deletes a staged entry, since even a refusal may be that of a repeated request.
func (m *managed) Commit(ctx context.Context, p delta.Proposal) error {
	s, err := m.current(ctx, 0)
	if err != nil {
		return err
	}
	if s.place == nil || s.place.id != p.Before.Properties[idProperty] {
		return fmt.Errorf("%s is no longer the table whose log was read", m.api)
	}
	if err := m.emptyLobby(ctx, s.place); err != nil {
		return err
	}
	ours := commit{p.Version, p.Timestamp, fmt.Sprintf("%020d.%s.json", p.Version, uuid.NewString()), int64(len(p.Entry)), time.Now().UnixMilli()}
	if err := s.place.write.Put(ctx, ours.key(), p.Entry, store.Condition{}); err != nil {
		return err
	}
	updates := append(changes(p), update{Action: "add-commit", Commit: &ours})
	var after *table
	err = m.send(ctx, p.Version, func() (err error) {
		after, err = m.api.update(ctx, "commit to", s.place.id, "", updates...)
		return err
	})
	if err != nil {
		return err
	}
	// The commit stands. What is not published now is by the next, and the catalog refuses that once too much has gathered.
	_ = m.publish(ctx, s.place, after.Commits)
	m.report(ctx, s.place, p)
	return nil
}

// send makes the request for a version. After a failure it reads the table back, and repeats the very same request
// only while that version is still free. Whose entry has taken it is for the caller to read.
func (m *managed) send(ctx context.Context, version int64, request func() error) error {
	for sends := 1; ; sends++ {
		err := request()
		if err == nil || catalog.Lasting(err) || sends == mostSends {
			return err
		}
		s, unread := m.refresh(ctx)
		if unread != nil || s.latest != version-1 {
			return err
		}
		if web.RefusalOf(err).Status == http.StatusTooManyRequests && s.place != nil {
			if failed := m.publish(ctx, s.place, s.commits); failed != nil {
				return errors.Join(err, failed)
			}
		}
		if sendPause.Sleep(ctx, sends-1) != nil {
			return err
		}
	}
}

// changes are what keeps the catalog's own description in step with an entry.
func changes(p delta.Proposal) (updates []update) {
	was, is := p.Before, p.After
	if is.Schema != was.Schema {
		updates = append(updates, update{Action: "set-columns", Columns: hyphenated(is.Schema)})
	}
	if !slices.Equal(is.PartitionBy, was.PartitionBy) {
		updates = append(updates, update{Action: "set-partition-columns", PartitionBy: is.PartitionBy})
	}
	if !slices.Equal(is.Protocol.WriterFeatures, was.Protocol.WriterFeatures) {
		updates = append(updates, update{Action: "set-protocol", Protocol: new(protocol(is.Protocol))})
	}
	set, removed := maps.Clone(is.Properties), update{Action: "remove-properties"}
	for name, value := range was.Properties {
		if now, kept := set[name]; !kept {
			removed.Removals = append(removed.Removals, name)
		} else if now == value {
			delete(set, name)
		}
	}
	if len(set) > 0 {
		updates = append(updates, setProperties(set))
	}
	if len(removed.Removals) > 0 {
		updates = append(updates, removed)
	}
	if len(p.Domains) > 0 {
		updates = append(updates, update{Action: "set-domain-metadata", Values: domains(p)})
	}
	return updates
}

func domains(p delta.Proposal) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for name, text := range p.Domains {
		values[name] = json.RawMessage(text)
	}
	return values
}

// publish copies accepted entries to the log's folder, in their order, and tells the catalog.
func (m *managed) publish(ctx context.Context, at *place, commits []commit) error {
	if len(commits) == 0 {
		return nil
	}
	commits = oldestFirst(commits)
	for _, c := range commits {
		text, err := at.write.Get(ctx, c.key())
		if err == nil {
			err = at.write.Put(ctx, entryKey(c.Version), text, store.IfAbsent())
		}
		if errors.Is(err, store.ErrExists) {
			err = checkPublished(ctx, at.write, c, text)
		}
		if err != nil {
			return err
		}
	}
	_, err := m.api.update(ctx, "report the published commits of", at.id, "", update{Action: "set-latest-backfilled-version", Published: commits[len(commits)-1].Version})
	return err
}

// checkPublished keeps the catalog from forgetting an entry whose place something has taken past it.
func checkPublished(ctx context.Context, folder store.Folder, c commit, accepted []byte) error {
	found, err := folder.Get(ctx, entryKey(c.Version))
	if err == nil && !slices.Equal(found, accepted) {
		return fmt.Errorf("%s is not the commit that the catalog has accepted, so it was written past the catalog: move it away", folder.URL(entryKey(c.Version)))
	}
	return err
}

// report gives the counts by which a catalog plans its compaction.
func (m *managed) report(ctx context.Context, at *place, p delta.Proposal) {
	counts := map[string]int64{"num-files-added": int64(len(p.Added)), "num-files-removed": int64(len(p.Removed))}
	for _, size := range p.Added {
		counts["num-bytes-added"] += size
	}
	for _, size := range p.Removed {
		counts["num-bytes-removed"] += size
	}
	ctx, cancel := context.WithTimeout(ctx, reportTime)
	defer cancel()
	_ = m.api.do(ctx, "report on", http.MethodPost, m.api.tablePath()+"/metrics", struct {
		ID     string                      `json:"table-id"`
		Report map[string]map[string]int64 `json:"report"`
	}{at.id, map[string]map[string]int64{"commit-report": counts}}, nil)
}
