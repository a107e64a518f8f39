package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Table is a table as it was when it was looked at. It need not exist. It is not for concurrent use.
type Table struct {
	server       *server
	place        string
	schema, name string
	columns      []sqldb.Column
	// tx is the latest transaction, which may have ended.
	tx *transaction
}

// Open looks at a table, whose place is the database's URL, a # and the table's name. The
// password is in stores.
func Open(ctx context.Context, place string, stores []store.Settings) (*Table, error) {
	url, name, _ := strings.Cut(place, "#")
	address, err := dburl.Parse(url)
	if err != nil {
		return nil, err
	}
	t := &Table{place: place, name: name}
	if t.server, err = openServer(address, address.Settings(stores)); err != nil {
		return nil, t.fail("open", err)
	}
	if schema, bare, qualified := strings.Cut(name, "."); qualified {
		t.schema, t.name = schema, bare
	} else {
		var found sql.NullString
		if _, err := t.queryRow(ctx, []any{&found}, t.server.Schema, name); err != nil {
			return nil, t.fail("look at", err)
		}
		t.schema = found.String
		if !found.Valid {
			return nil, t.fail("look at", errors.New("the user has no default schema: name one in database.table, as in public.orders"))
		}
	}
	return t, t.fail("look at", t.refresh(ctx))
}

// Reach gives a place, which a record has kept, the way to connect that the flow's URL has today,
// provided that both name the same user and database.
func Reach(place, url string) string {
	kept, name, _ := strings.Cut(place, "#")
	then, _, _ := strings.Cut(kept, "?")
	if now, _, _ := strings.Cut(url, "?"); now == then {
		return url + "#" + name
	}
	return place
}

func (t *Table) fail(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, t.place, err)
}

// Exists reports whether the database has the table.
func (t *Table) Exists() bool { return len(t.columns) > 0 }

// refresh also takes on the catalog's spelling of the name.
func (t *Table) refresh(ctx context.Context) (err error) {
	t.columns, err = t.columnsOf(ctx, t.name)
	if t.Exists() {
		t.name = t.columns[0].Table
	}
	return err
}

// columnsOf lists the columns of a table in the same schema: that of the name, or else the only one that differs in case.
func (t *Table) columnsOf(ctx context.Context, name string) ([]sqldb.Column, error) {
	tables := map[string][]sqldb.Listed{}
	add := func(rows *sql.Rows) error {
		var l sqldb.Listed
		err := rows.Scan(&l.Table, &l.Name, &l.Type, &l.Nullable, &l.Defaulted, &l.Computed, &l.Chars, &l.Bytes,
			&l.Precision, &l.Scale, &l.TimeDigits, &l.Detail, &l.Charset, &l.Transactional)
		if strings.EqualFold(l.Table, name) {
			tables[l.Table] = append(tables[l.Table], l)
		}
		return err
	}
	var err error
	for _, statement := range []string{t.server.QuickColumns, t.server.Columns} {
		if statement != "" && len(tables) == 0 && err == nil {
			err = t.query(ctx, add, statement, t.schema, name)
		}
	}
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	if names := slices.Sorted(maps.Keys(tables)); tables[name] == nil {
		if len(names) > 1 {
			return nil, fmt.Errorf("%s could be any of the tables %q: spell it as the database does", name, names)
		}
		name = names[0]
	}
	if !tables[name][0].Transactional {
		return nil, fmt.Errorf("%s is not a table that can roll back and outlast a crash, so rows could be lost or doubled: %s", name, t.server.MakeDurable)
	}
	return t.describe(ctx, tables[name])
}

// lookUp asks nothing twice.
func (t *Table) lookUp(ctx context.Context) sqldb.LookUp {
	known := map[string]string{}
	return func(query string) (answer string, err error) {
		if answer = known[query]; answer == "" {
			_, err = t.queryRow(ctx, []any{&answer}, query)
			known[query] = answer
		}
		return answer, err
	}
}

func (t *Table) describe(ctx context.Context, listed []sqldb.Listed) (_ []sqldb.Column, err error) {
	columns, lookUp := make([]sqldb.Column, len(listed)), t.lookUp(ctx)
	for i, l := range listed {
		if columns[i], err = t.server.Column(l, lookUp); err != nil {
			return nil, fmt.Errorf("the type of column %s: %w", l.Name, err)
		}
	}
	return columns, nil
}

// quoted spells a table in the same schema.
func (t *Table) quoted(name string) string {
	return t.server.Quote(t.schema) + "." + t.server.Quote(name)
}

// column finds one by its name, in any case. It is nil if there is none.
func (t *Table) column(name string) *sqldb.Column {
	if i := slices.IndexFunc(t.columns, func(c sqldb.Column) bool { return t.names(name, c) }); i >= 0 {
		return &t.columns[i]
	}
	return nil
}

// names reports whether the database takes a name for a column's, if need be by cutting it.
func (t *Table) names(name string, c sqldb.Column) bool {
	if t.server.CutsNames && len(name) > t.server.MaxName {
		name = strings.ToValidUTF8(name[:t.server.MaxName], "")
	}
	return strings.EqualFold(name, c.Name)
}
