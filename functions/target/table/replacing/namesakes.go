package replacing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// indexedAtOnce is how many records are read between two saves of the index, so that a function's time limit loses little.
const indexedAtOnce = 5000

// names is the work area's index of files by the group that they would have today, as of a version of the table.
// The log does not have the names of those that loaded before the flow took corrections.
type names struct {
	version int64
	stamp   string
	byGroup map[string][]ledger.ID
	// natives are the arrivals that can have loaded only as versions in that group. Any other load changes the stamp.
	natives *sync.Map
}

// namesakes returns the arrivals that would be in the record's group today, have never been a version there, and may have loaded otherwise.
func (p planner) namesakes(ctx context.Context) ([]ledger.ID, error) {
	if p.Snapshot == nil {
		return nil, nil
	}
	kept := delta.Memo[atomic.Pointer[names]](p.Snapshot, p.Name+p.naming())
	now := names{version: -1}
	if known := kept.Load(); known != nil {
		now = *known
	}
	if now.byGroup == nil || p.stamp(now.version) != noStamp {
		if stamp := p.stamp(-1); stamp != now.stamp {
			groups, err := p.readNames(ctx, stamp)
			if err != nil {
				return nil, err
			}
			now.stamp, now.byGroup, now.natives = stamp, map[string][]ledger.ID{}, &sync.Map{}
			for _, id := range slices.Sorted(maps.Keys(groups)) {
				now.byGroup[groups[id]] = append(now.byGroup[groups[id]], id)
			}
		}
	}
	now.version = max(now.version, p.Snapshot.Version())
	kept.Store(&now)
	return p.sift(ctx, now)
}

func (p planner) sift(ctx context.Context, n names) (ids []ledger.ID, _ error) {
	group := p.Record.Load.Write.Group
	foreign := func(r *ledger.Record) bool {
		return mode.HasRows(r) && (r.Replay || r.Load.Mode != ledger.Replace || r.Load.Write.Group != group)
	}
	for _, id := range n.byGroup[group] {
		if _, native := n.natives.Load(id); native || p.Journal.EverClaimed(id) {
			continue
		}
		switch records, err := p.Ledger.Records(ctx, id); {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(records, foreign):
			ids = append(ids, id)
		default:
			n.natives.Store(id, true)
		}
	}
	return ids, nil
}

// naming hashes all that decides a file's group.
func (p planner) naming() string {
	parts := []string{p.Table.URL, p.Family(), p.Format.DateOrder, p.Format.Timezone}
	if p.Source != nil {
		parts = append(parts, p.Source.Pattern)
	}
	for _, c := range p.Table.Columns {
		if slices.Contains(p.Table.ResendKey, c.Name) {
			parts = append(parts, c.Type, c.FromPath, c.Format)
		}
	}
	return ledger.Digest(parts...)
}

const noStamp = "0.0"

// stamp sums up the files that have joined the table after a version, in any other way than under today's settings.
func (p planner) stamp(after int64) string {
	var appended, grouped int64
	for _, version := range p.Snapshot.TxnsAfter(target.AppID(""), after) {
		appended += version
	}
	prefix, family := journal.EventPrefix+p.Name+":", p.Family()+"-"
	for appID, commit := range p.Snapshot.TxnsAfter(prefix, after) {
		if !strings.HasPrefix(appID[len(prefix):], family) {
			grouped += commit + 1
		}
	}
	return fmt.Sprintf("%x.%x", uint64(appended), grouped)
}

// readNames reads the records that the index lacks. A record is stored before its commit, so none that the snapshot has is missed.
func (p planner) readNames(ctx context.Context, stamp string) (map[ledger.ID]string, error) {
	index, err := p.Ledger.GroupIndex(ctx, p.naming())
	if err != nil || index.Stamp == stamp {
		return index.Groups, err
	}
	var unread []ledger.ID
	for id, err := range p.Ledger.Arrivals(ctx) {
		if err != nil {
			return nil, err
		}
		if _, known := index.Groups[id]; !known {
			unread = append(unread, id)
		}
	}
	for index.Stamp != stamp {
		ids := unread[:min(len(unread), indexedAtOnce)]
		groups := make([]string, len(ids))
		err := p.Each(len(ids), func(i int) (err error) {
			groups[i], err = p.groupToday(ctx, ids[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			index.Groups[id] = groups[i]
		}
		if unread = unread[len(ids):]; len(unread) == 0 {
			index.Stamp = stamp
		}
		if !p.Rehearsal {
			p.Warn(ctx, "the index of earlier files is made again next time", p.Ledger.SaveGroupIndex(ctx, index))
		}
	}
	return index.Groups, nil
}

func (p planner) groupToday(ctx context.Context, id ledger.ID) (string, error) {
	r, err := p.Ledger.Record(ctx, ledger.Key{ID: id, Attempt: 1})
	if r == nil {
		return "", err
	}
	values, found := p.PathValues(r.Source.Key)
	if !found && len(p.Table.ResendKey) > 0 {
		return "", nil
	}
	return groupOf(p.Env, r, values), nil
}
