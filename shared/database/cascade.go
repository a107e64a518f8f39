package database

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
)

// cascade is a foreign key by which deleting a row of a table deletes or changes rows of another, or of the same.
type cascade struct {
	name, schema, table string
	// pairs compare the columns of the other table, called child, with those of parent.
	pairs []string
}

func (t *Table) cascades(ctx context.Context) (found []cascade, _ error) {
	err := t.query(ctx, func(rows *sql.Rows) error {
		var c cascade
		var theirs, ours string
		if err := rows.Scan(&c.name, &c.schema, &c.table, &theirs, &ours); err != nil {
			return err
		}
		if last := len(found) - 1; last < 0 || found[last].name != c.name || found[last].schema != c.schema || found[last].table != c.table {
			found = append(found, c)
		}
		last := &found[len(found)-1]
		last.pairs = append(last.pairs, "child."+t.server.Quote(theirs)+" = parent."+t.server.Quote(ours))
		return nil
	}, t.server.Cascades+" ORDER BY 1, 2, 3", t.schema, t.name)
	return found, err
}

// cascadesTo names a table with rows that would go or change along with those of a file, or returns "".
func (t *Table) cascadesTo(tx *transaction, fileID any) (string, error) {
	keys, err := t.cascades(tx.ctx)
	if err != nil {
		return "", err
	}
	id := tx.Quote(t.column(config.FileIDColumn).Name)
	for _, c := range keys {
		conditions := append(c.pairs, "parent."+id+" = "+tx.Parameter(1))
		if c.schema == t.schema && c.table == t.name {
			conditions = append(conditions, fmt.Sprintf("coalesce(child.%s, '') <> parent.%[1]s", id))
		}
		var referring int64
		err := tx.within(longDelete*tx.stall, func() error {
			return tx.tx.QueryRowContext(tx.ctx, fmt.Sprintf("SELECT count(*) FROM %s.%s child, %s parent WHERE %s",
				tx.Quote(c.schema), tx.Quote(c.table), t.quoted(t.name), strings.Join(conditions, " AND ")), fileID).Scan(&referring)
		})
		if err != nil {
			return "", fmt.Errorf("look for rows of %s that would be deleted or changed too: %w", c.table, err)
		}
		if referring > 0 {
			return c.table, nil
		}
	}
	return "", nil
}
