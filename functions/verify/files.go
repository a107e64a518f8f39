package verify

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// wanted is a live data file that has not been seen in the table's folder.
type wanted struct {
	key  string
	size int64
	from *descent
	// alone says that its tag gives all of it to one arrival.
	alone bool
}

// dataFiles finds the live files that are not there as the log has them, and counts each arrival's rows.
func (c *check) dataFiles(ctx context.Context) error {
	sizes := map[uint64]int64{}
	if !c.recent {
		// What a listing misses is looked at by itself.
		for object, err := range c.folder.List(ctx, store.ListOptions{Recursive: true, Skip: func(dir string) bool { return dir[0] == '_' }}) {
			if err == nil {
				sizes[xxh3.HashString(object.Key)] = object.Size
			}
		}
	}
	var unseen []wanted
	for file, err := range c.snapshot.Files(ctx) {
		if err != nil {
			return err
		}
		if file.Removed {
			continue
		}
		hash, origins := xxh3.HashString(file.Key), file.Origins()
		for _, origin := range origins {
			if id := ledger.ID(origin.Name); id.Valid() {
				c.rowsOf[id] += max(origin.Rows, 0)
			}
		}
		known := c.trail.files[hash]
		if known == nil {
			known = &dataFile{live: true}
			if c.trail.files[hash] = known; c.recent {
				continue
			}
			known.from, _ = descentOf(file, nil)
		}
		c.report.DataFiles++
		if size, listed := sizes[hash]; !file.Outside && (!listed || size != file.Size) {
			unseen = append(unseen, wanted{file.Key, file.Size, known.from, len(origins) == 1 && ledger.ID(origins[0].Name).Valid()})
		}
	}
	faults := make([]string, len(unseen))
	err := c.flow.Each(len(unseen), func(i int) error {
		object, found, err := c.folder.Find(ctx, unseen[i].key)
		if !found {
			faults[i] = "is missing"
		} else if object.Size != unseen[i].size && !c.flow.Table.Register { // There a rewritten file is registered anew.
			faults[i] = fmt.Sprintf("has %d bytes, and had %d", object.Size, unseen[i].size)
		}
		return err
	})
	for i := 0; i < len(unseen) && err == nil; i++ {
		if faults[i] != "" {
			err = c.failMissing(ctx, unseen[i], faults[i])
		}
	}
	return err
}

func (c *check) failMissing(ctx context.Context, file wanted, fault string) error {
	ids := file.from.arrivals(-1)
	finding := Finding{
		// In quotation marks, since its folders may be values.
		Kind: DataFileMissing, Detail: fmt.Sprintf("the table's data file %q %s, so queries fail", file.key, fault),
		Fix: "put that file back, from a backup or an earlier version of the object",
	}
	switch {
	case c.flow.Table.Register || len(ids) == 0:
	case file.alone && !c.flow.Table.ByKey():
		story, err := c.flow.Ledger.Story(ctx, ids[0])
		if err != nil {
			return err
		}
		if len(story) > 0 && !story[len(story)-1].Expired.IsZero() {
			finding.Fix += "; its rows cannot be written again, since archive.retention has deleted their copy"
		} else {
			finding.Fix += "; or write its rows again with " + c.Command("reload", string(ids[0]))
		}
	default:
		finding.Fix += "; or " + c.rebuild()
	}
	return c.fail(ctx, finding, ids)
}

func (c *check) rebuild() string {
	fix := "point the flow at a new table, and fill that from the archive with " + c.Command("reload", "--since", "1970-01-01")
	if c.flow.Archive == nil || c.flow.Archive.Retention == 0 {
		return fix
	}
	// Or readers would be left with an empty table, which the reload refuses to fill.
	return "first try " + c.Command("reload", "--since", "1970-01-01", "--dry-run") +
		"; if it refuses since archive.retention has deleted files, only a full export from the sender can fill a new table; otherwise " + fix
}

// countedTwice finds the files to which the log's tags give more rows than they had.
func (c *check) countedTwice(ctx context.Context) error {
	var suspects []ledger.ID
	for loads := range c.files {
		if id := loads[0].ID; !slices.ContainsFunc(loads, func(load ledger.Loaded) bool { return load.Rows >= c.rowsOf[id] }) {
			suspects = append(suspects, id)
		}
	}
	found, err := lookClosely(c, suspects, func(id ledger.ID) (*Finding, error) {
		records, err := c.flow.Ledger.Records(ctx, id)
		var most int64
		for _, r := range records {
			if r.Kind != ledger.KindTable {
				continue
			}
			if merges(r) {
				return nil, nil
			}
			var written int64
			for _, file := range r.Load.Files {
				written += file.Rows
			}
			if r.Load.Only != "" && c.flow.Whole != nil {
				written += most // It may have taken lines that no output took before.
			}
			most = max(most, written, r.Load.FileRows)
		}
		if most == 0 || c.rowsOf[id] <= most {
			return nil, err
		}
		return &Finding{
			Kind: RowsTwice, ID: id, Source: records[0].Source.URL(), Fix: "write its rows anew with " + c.Command("reload", string(id)),
			Detail: fmt.Sprintf("it has %s, and the table has %d from it", target.Count(most, "row"), c.rowsOf[id]),
		}, nil
	})
	c.report.Failures = append(c.report.Failures, found...)
	return err
}

var idInName = lazy.Compile(`\.(\d{8}-[0-9a-f]{20})`)

// archive notes the loaded files that reload could not read. Users may expire them by their own rules.
func (c *check) archive(ctx context.Context) error {
	folder, err := c.flow.Set.Folder(ctx, c.flow.Archive.URL)
	if err != nil {
		return err
	}
	there := map[uint64]bool{}
	for _, outcome := range []ledger.Outcome{ledger.Processed, ledger.Partial} {
		for object, err := range folder.Sub(outcome.Folder()).List(ctx, store.ListOptions{Recursive: true}) {
			if err != nil {
				return err
			}
			if ids := idInName().FindAllStringSubmatch(path.Base(object.Key), -1); ids != nil && !strings.HasSuffix(object.Key, ledger.RejectsSuffix) {
				there[xxh3.HashString(ids[len(ids)-1][1])] = true
			}
		}
	}
	var suspects []ledger.Key
	for loads := range c.files {
		if last := loads[len(loads)-1]; !there[xxh3.HashString(string(last.ID))] {
			suspects = append(suspects, last.Key)
		}
	}
	found, err := lookClosely(c, suspects, func(key ledger.Key) (*Finding, error) {
		e, err := c.flow.Ledger.History(ctx, key)
		if e == nil || e.ArchivedTo == "" {
			return nil, err
		}
		// It may lie in an earlier archive.
		earlier, err := c.flow.Set.Folder(ctx, c.flow.Origins.Locate(ctx, e.ArchivedTo))
		if err == nil {
			_, err = earlier.Parent().Stat(ctx, path.Base(earlier.Location().Key))
		}
		if !errors.Is(err, store.ErrNotFound) {
			return nil, nil
		}
		return &Finding{Kind: NotInArchive, ID: e.ID, Source: e.Source, Detail: "its copy is gone from the archive, so it cannot be reloaded"}, nil
	})
	c.report.Notices = append(c.report.Notices, found...)
	return err
}
