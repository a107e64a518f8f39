package sqltable

import (
	"context"
	"errors"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// examine is doctor's check of the table. It creates nothing.
func (t *Target) examine(ctx context.Context, on target.Trial) (string, error) {
	table, err := database.Open(ctx, t.Database.Place(), on.Settings)
	if err != nil {
		return "", target.Fixable(err, "see that the database is up and can be reached, and check the user in database.url and its password under stores, in an entry with the same user, host and port")
	}
	state, write := "no table yet", t.Database.Write
	load, err := table.NewLoad(ctx, database.Settings{Rows: t.Database.Rows, Rehearsal: true})
	if err == nil {
		err = convert.Check(t.Loading(), outputOf(load))
	}
	if err == nil && table.Exists() {
		state = target.Count(len(load.Layout.Fields), "column")
		if err = table.CheckMerge(schema.Changes{Keys: write.Keys, SequenceBy: write.SequenceBy}, load.Layout.Fields); err == nil && write.Mode == config.Replace {
			err = table.CheckReplaceable(ctx)
		}
	}
	if _, disagrees := errors.AsType[*config.Error](err); disagrees {
		return "", target.Fixable(err, "make the flow's database settings agree with the table, or load into another")
	}
	var rights string
	if err == nil {
		rights, err = table.TryRights(ctx)
	}
	if err == nil && table.Exists() && write.Ordered() {
		rights, err = strings.Replace(rights, "may insert", "may insert and "+string(write.Mode), 1), table.TryEditing(ctx, write.Keys)
	}
	if err != nil {
		return "", target.Fixable(err, "see that its schema exists, and that the kind of table and the user's rights are as docs/databases.md asks")
	}
	return t.Database.Place() + ": " + state + "; " + rights, nil
}

// examineMerge is doctor's check of a flow that merges. A table that cannot be looked at is left to the other.
func (t *Target) examineMerge(ctx context.Context, on target.Trial) (string, error) {
	if table, _ := database.Open(ctx, t.Database.Place(), on.Settings); table != nil && table.Exists() {
		if indexed, err := table.Indexed(ctx, t.Database.Keys); err != nil || !indexed {
			return "warning: no index starts with one of keys, so each file has the whole table read: add a unique one on " + strings.Join(t.Database.Keys, ", "), err
		}
	}
	return t.keyed().DescribeOrder(), nil
}
