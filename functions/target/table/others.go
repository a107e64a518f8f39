package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// indexedAtOnce is how many records are read between two saves of the index, so that a function's time limit loses little.
const indexedAtOnce = 5000

// otherSettings finds the files of a name that loaded before the flow took corrections. The log
// does not have their names, so it keeps an index of their records in the work area.
type otherSettings struct {
	*Target
	// rehearsal says that the index may not be saved.
	rehearsal bool
	names     *ledger.Names
}

// of returns the arrivals that would be in a group today, and were read under other settings.
func (o *otherSettings) of(ctx context.Context, s *delta.Snapshot, group string) (ids []ledger.ID, err error) {
	if s == nil {
		return nil, nil
	}
	if o.names == nil {
		names, err := o.Ledger.Names(ctx, o.naming())
		if err != nil {
			return nil, err
		}
		o.names = &names
	}
	if stamp := o.stamp(s); o.names.Stamp != stamp {
		if err := o.update(ctx, stamp); err != nil {
			return nil, err
		}
	}
	for id, its := range o.names.Groups {
		if its == group {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// naming hashes all that decides a file's group.
func (o *otherSettings) naming() string {
	parts := []string{o.Table.URL, o.family(), o.Format.DateOrder, o.Format.Timezone}
	if o.Source != nil {
		parts = append(parts, o.Source.Pattern)
	}
	for _, c := range o.Table.Columns {
		if slices.Contains(o.Table.ResendKey, c.Name) {
			parts = append(parts, c.Type, c.FromPath, c.Format)
		}
	}
	return ledger.Digest(parts...)
}

// stamp changes whenever a file joins the table in any other way than under today's settings.
func (o *otherSettings) stamp(s *delta.Snapshot) string {
	var appended, grouped int64
	for _, version := range s.Txns(target.AppID("")) {
		appended += version
	}
	prefix := eventPrefix + o.Name + ":"
	for appID, commit := range s.Txns(prefix) {
		if !strings.HasPrefix(appID[len(prefix):], o.family()+"-") {
			grouped += commit + 1
		}
	}
	return fmt.Sprintf("%x.%x", uint64(appended), grouped)
}

// update reads the records that the index lacks. A record is stored before its commit, so none that the snapshot has is missed.
func (o *otherSettings) update(ctx context.Context, stamp string) error {
	var unread []ledger.ID
	for id, err := range o.Ledger.Arrivals(ctx) {
		if err != nil {
			return err
		}
		if _, known := o.names.Groups[id]; !known {
			unread = append(unread, id)
		}
	}
	for {
		ids := unread[:min(len(unread), indexedAtOnce)]
		groups := make([]string, len(ids))
		err := o.Each(len(ids), func(i int) (err error) {
			groups[i], err = o.groupToday(ctx, ids[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, id := range ids {
			o.names.Groups[id] = groups[i]
		}
		if unread = unread[len(ids):]; len(unread) == 0 {
			o.names.Stamp = stamp
		}
		if !o.rehearsal {
			o.Warn(ctx, "the index of earlier files is made again next time", o.Ledger.SaveNames(ctx, *o.names))
		}
		if len(unread) == 0 {
			return nil
		}
	}
}

func (o *otherSettings) groupToday(ctx context.Context, id ledger.ID) (string, error) {
	r, err := o.Ledger.Record(ctx, ledger.Key{ID: id, Attempt: 1})
	if r == nil {
		return "", err
	}
	values, named, err := o.pathValues(r)
	if !named {
		return "", err
	}
	return o.group(r, values), err
}
