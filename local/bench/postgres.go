package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

var sqlTypes = strings.NewReplacer("long", "bigint", "string", "text", "double", "double precision", "timestamp_ntz", "timestamp", "timestamp", "timestamptz")

// postgres has lakedrop and psql take turns at loading the orders into one empty table without an index.
func (b *bench) postgres() (_ []line, err error) {
	db, err := emulator.StartPostgreSQL(b.ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Stop()) }()
	rows, input := b.scaled(orders.rows), filepath.Join(b.dir, orders.file)
	if err := orders.generate(input, rows, 1); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(input)) }()
	loaders := []func() (cost, error){
		func() (cost, error) { return b.loadDatabase(db, "", input, rows) },
		func() (cost, error) {
			psql := db.Client(b.ctx, "--command", copyFrom("orders", orders.file))
			psql.Dir = b.dir
			return measure(psql, io.Discard)
		},
	}
	costs := make([][]cost, len(loaders))
	for turn := range b.runs * len(loaders) {
		if _, err := db.Query(b.ctx, "DROP TABLE IF EXISTS orders, lakedrop_loads; CREATE TABLE orders ("+sqlColumns()+
			") WITH (autovacuum_enabled = false); CHECKPOINT"); err != nil {
			return nil, err
		}
		who := turn % len(loaders)
		spent, err := loaders[who]()
		if err != nil {
			return nil, err
		}
		if count, err := db.Query(b.ctx, "SELECT count(*) FROM orders"); err != nil || count != strconv.Itoa(rows) {
			return nil, errors.Join(fmt.Errorf("the table has %s rows of %d", count, rows), err)
		}
		costs[who] = append(costs[who], spent)
	}
	return besidePsql(costs, `psql's \copy`), nil
}

// besidePsql compares the costs of lakedrop with those of psql.
func besidePsql(costs [][]cost, what string) []line {
	ours, theirs := typical(costs[0]), typical(costs[1])
	return []line{
		{what: "lakedrop run", cost: ours, note: fmt.Sprintf("%.2f× psql's time", float64(ours.wall)/float64(theirs.wall))},
		{what: what, cost: theirs, note: "CPU and memory are the client's alone"},
	}
}

// sqlColumns declares those of the orders.
func sqlColumns() string {
	var columns []string
	for _, c := range orders.columns {
		columns = append(columns, c.Name+" "+sqlTypes.Replace(c.Type))
	}
	return strings.Join(columns, ", ")
}

func copyFrom(table, file string) string {
	return `\copy ` + table + ` FROM '` + file + `' WITH (FORMAT csv, HEADER)`
}

// loadDatabase times lakedrop run on one file for the table orders. settings are more keys of database.
func (b *bench) loadDatabase(db *emulator.Database, settings, input string, rows int) (spent cost, _ error) {
	config := fmt.Sprintf("stores: [{url: %q, password: %q}]\nflows:\n  bench:\n    source: {url: ./landing}\n    archive: {url: ./archive}\n"+
		"    database: {url: %q, table: orders, %s}\n", db.Settings().URL, db.Settings().Password, db.URL(), settings)
	err := b.inSite(config, func(s site) (err error) {
		if err = os.Link(input, s.path("landing", orders.file)); err == nil {
			spent, err = s.run(expected{outcome: "processed", files: 1, loadedInEach: rows})
		}
		return err
	})
	return spent, err
}
