package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// orderChanges are newer than all of so many orders. Four in five are for orders anywhere among those, and the rest for new ones.
func orderChanges(rows int) shape {
	changes, scattered := orders, rand.New(rand.NewPCG(2, 0)).Perm(rows)
	changes.columns = slices.Clone(orders.columns)
	changes.columns[0].make = func(out []byte, r *rand.Rand, row int) []byte {
		if row%5 == 0 {
			return serial(out, r, rows+row)
		}
		return serial(out, r, scattered[row])
	}
	changes.columns[2].make = func(out []byte, _ *rand.Rand, row int) []byte {
		return time.Date(2027, 1, 1, 0, 0, row, 0, time.UTC).AppendFormat(out, time.DateTime)
	}
	return changes
}

// upsert has lakedrop and psql take turns at applying one file of changes to a fresh copy of the orders, which has a primary key.
func (b *bench) upsert() (_ []line, err error) {
	db, err := emulator.StartPostgreSQL(b.ctx, "-c", "autovacuum=off")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Stop()) }()
	rows, all, changes := b.scaled(orders.rows), filepath.Join(b.dir, orders.file), filepath.Join(b.dir, "changes.csv")
	if err := errors.Join(orders.generate(all, rows, 1), orderChanges(rows).generate(changes, rows/10, 2)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(all), os.Remove(changes)) }()
	psql := func(statements ...string) (cost, error) {
		args := []string{"--single-transaction"}
		for _, statement := range statements {
			args = append(args, "--command", statement)
		}
		cmd := db.Client(b.ctx, args...)
		cmd.Dir = b.dir
		return measure(cmd, io.Discard)
	}
	if _, err := psql("CREATE UNLOGGED TABLE original ("+sqlColumns()+")", copyFrom("original", orders.file)); err != nil {
		return nil, err
	}
	var sets []string
	for _, c := range orders.columns[1:] {
		sets = append(sets, c.Name+" = excluded."+c.Name)
	}
	loaders := []func() (cost, error){
		func() (cost, error) {
			return b.loadDatabase(db, "mode: merge, keys: [order_id], sequence_by: ordered_at", changes, rows/10)
		},
		func() (cost, error) {
			return psql("CREATE TEMPORARY TABLE changes (LIKE original)", copyFrom("changes", "changes.csv"), "INSERT INTO orders SELECT * FROM changes "+
				"ON CONFLICT (order_id) DO UPDATE SET "+strings.Join(sets, ", ")+" WHERE excluded.ordered_at >= orders.ordered_at")
		},
	}
	costs, sums := make([][]cost, len(loaders)), map[string]bool{}
	for turn := range b.runs * len(loaders) {
		if _, err := db.Query(b.ctx, "DROP TABLE IF EXISTS orders, lakedrop_loads, lakedrop_changes; CREATE TABLE orders AS TABLE original; "+
			"ALTER TABLE orders ADD PRIMARY KEY (order_id); VACUUM ANALYZE orders; CHECKPOINT"); err != nil {
			return nil, err
		}
		who := turn % len(loaders)
		spent, err := loaders[who]()
		if err != nil {
			return nil, err
		}
		sum, err := db.Query(b.ctx, "SELECT count(*), sum(amount), sum(length(note)), max(ordered_at) FROM orders")
		if sums[sum] = true; err != nil || len(sums) > 1 {
			return nil, errors.Join(fmt.Errorf("the tables differ: %v", sums), err)
		}
		costs[who] = append(costs[who], spent)
	}
	return besidePsql(costs, `psql's \copy and INSERT … ON CONFLICT`), nil
}
