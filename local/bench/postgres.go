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
	var columns []string
	for _, c := range orders.columns {
		columns = append(columns, c.Name+" "+sqlTypes.Replace(c.Type))
	}
	config := fmt.Sprintf("stores: [{url: %q, password: %q}]\nflows:\n  bench:\n    source: {url: ./landing}\n    archive: {url: ./archive}\n"+
		"    database: {url: %q, table: orders}\n", db.Settings().URL, db.Settings().Password, db.URL())

	loaders := []func() (cost, error){
		func() (spent cost, _ error) {
			err := b.inSite(config, func(s site) (err error) {
				if err = os.Link(input, s.path("landing", orders.file)); err == nil {
					spent, err = s.run(expected{outcome: "processed", files: 1, loadedInEach: rows})
				}
				return err
			})
			return spent, err
		},
		func() (cost, error) {
			psql := db.Client(b.ctx, "--command", `\copy orders FROM '`+orders.file+`' WITH (FORMAT csv, HEADER)`)
			psql.Dir = b.dir
			return measure(psql, io.Discard)
		},
	}
	costs := make([][]cost, len(loaders))
	for turn := range b.runs * len(loaders) {
		if _, err := db.Query(b.ctx, "DROP TABLE IF EXISTS orders, lakedrop_loads; CREATE TABLE orders ("+strings.Join(columns, ", ")+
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
	ours, theirs := typical(costs[0]), typical(costs[1])
	return []line{
		{what: "lakedrop run", cost: ours, note: fmt.Sprintf("%.2f× psql's time", float64(ours.wall)/float64(theirs.wall))},
		{what: `psql's \copy`, cost: theirs, note: "CPU and memory are the client's alone"},
	}, nil
}
