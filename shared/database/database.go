// Package database loads checked rows into a table of a SQL database, each file exactly once.
//
// A file's rows and its line in the table lakedrop_loads go in one transaction. That line is the
// authority on what has been loaded, as the log is for a Delta table.
//
// A program links a kind of database by importing its package below this one.
package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// defaultStall is how long connecting, or a look at the catalog, may take. A step that may wait
	// for another's lock, or for the disk, gets patience times as long.
	defaultStall = 20 * time.Second
	patience     = 6

	idleConnections = 8
	idleTime        = time.Minute
)

// server is the connections to one database.
type server struct {
	*sqldb.Dialect
	pool  *sql.DB
	stall time.Duration
}

type serverID struct {
	address  dburl.Address
	settings store.Settings
}

// servers last as long as the process, so that warm functions keep their connections.
var (
	serversMu sync.Mutex
	servers   = map[serverID]*server{}
)

func openServer(address dburl.Address, settings store.Settings) (*server, error) {
	dialect := sqldb.Dialects[address.Scheme]
	if dialect == nil {
		return nil, fmt.Errorf("this program was built without %s:// databases: run `lakedrop pack` with this configuration", address.Scheme)
	}
	serversMu.Lock()
	defer serversMu.Unlock()
	id := serverID{address, settings}
	if servers[id] == nil {
		connector, err := connect(dialect, address, settings)
		if err != nil {
			return nil, err
		}
		// The number of handlers bounds the open connections.
		pool := sql.OpenDB(connector)
		pool.SetMaxIdleConns(idleConnections)
		pool.SetConnMaxIdleTime(idleTime)
		servers[id] = &server{Dialect: dialect, pool: pool, stall: cmp.Or(settings.StallAfter, defaultStall)}
	}
	return servers[id], nil
}

// bind spells the parameters of a statement, which has a ? for each and %s for a table.
func (s *server) bind(statement string, tables ...any) string {
	parts := strings.Split(statement, "?")
	for i := range len(parts) - 1 {
		parts[i] += s.Parameter(i + 1)
	}
	return fmt.Sprintf(strings.Join(parts, ""), tables...)
}

// afresh tries a step that changes nothing once more, on a new connection, if it has failed on an idle
// one: those are dead after the server's restart.
func (s *server) afresh(ctx context.Context, step func() error) error {
	reused := s.pool.Stats().Idle > 0
	err := step()
	if err == nil || !reused || ctx.Err() != nil || s.Explain(err).NoTable {
		return err
	}
	s.pool.SetMaxIdleConns(0)
	s.pool.SetMaxIdleConns(idleConnections)
	return step()
}

// query calls each for every row, outside any transaction.
func (s *server) query(ctx context.Context, each func(*sql.Rows) error, statement string, args ...any) error {
	limited, cancel := context.WithTimeoutCause(ctx, s.stall, stalled(s.stall))
	defer cancel()
	var rows *sql.Rows
	if err := s.afresh(limited, func() (err error) {
		rows, err = s.pool.QueryContext(limited, statement, args...)
		return err
	}); err != nil {
		return cause(limited, err)
	}
	return cause(limited, eachRow(rows, each))
}

func eachRow(rows *sql.Rows, each func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// ascii is a key or an id as a parameter, in the form for which the database uses an index.
func (s *server) ascii(text string) any {
	if s.ASCII != nil {
		return s.ASCII(text)
	}
	return text
}

// stalled is a step that was given up.
type stalled time.Duration

func (s stalled) Error() string {
	return fmt.Sprintf("the database made no progress for %s (if it is only slow, or a lock was held that long, raise stall_after under stores)", time.Duration(s))
}

// cause names the time limit, where a driver only says that it was interrupted.
func cause(ctx context.Context, err error) error {
	if limit, is := errors.AsType[stalled](context.Cause(ctx)); is && err != nil {
		return limit
	}
	return err
}
