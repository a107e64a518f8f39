package sqltable

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/database"
)

// examine is doctor's check of the table. It creates nothing.
func (t *Target) examine(ctx context.Context, on target.Trial) (string, error) {
	table, err := database.Open(ctx, t.Database.Place(), on.Settings)
	if err != nil {
		return "", target.Fixable(err, "see that the database is up and can be reached, and check the user in database.url and its password under stores, in an entry with the same user, host and port")
	}
	state := "no table yet"
	load, err := table.NewLoad(ctx, database.Settings{Rows: t.Database.Rows, Rehearsal: true})
	if err == nil {
		err = convert.Check(t.Loading(), outputOf(load))
	}
	if err == nil && table.Exists() {
		state = target.Count(len(load.Layout.Fields), "column")
	}
	if _, disagrees := errors.AsType[*config.Error](err); disagrees {
		return "", target.Fixable(err, "make the flow's database settings agree with the table, or load into another")
	}
	var rights string
	if err == nil {
		rights, err = table.TryRights(ctx)
	}
	if err != nil {
		return "", target.Fixable(err, "see that its schema exists, and that the kind of table and the user's rights are as docs/databases.md asks")
	}
	return t.Database.Place() + ": " + state + "; " + rights, nil
}
