package database

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

func connect(dialect *sqldb.Dialect, address dburl.Address, settings store.Settings) (driver.Connector, error) {
	roots, err := sqldb.Authorities(settings.CAFile)
	if err != nil {
		return nil, err
	}
	inner, err := dialect.Connect(address, settings.Password, roots)
	c := connector{
		Connector: inner,
		untrusted: "use the host name that its certificate has, and name its authority's certificate in ca_file under stores",
		plain:     "turn on TLS in the server",
	}
	if roots == nil {
		const careless = "; only on a network that you trust, add %s to database.url"
		c.untrusted += fmt.Sprintf(careless, dialect.Unverified)
		c.plain += fmt.Sprintf(careless, dialect.Plain)
	}
	return c, err
}

// connector adds to a driver's error what to do about a server that is untrusted or plain.
type connector struct {
	driver.Connector
	untrusted, plain string
}

// Two of the drivers give these as text alone.
var (
	untrustedServer = lazy.Compile(`failed to verify certificate`)
	plainServer     = lazy.Compile(`server (refused TLS|does not support (TLS|encryption))`)
)

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	switch {
	case err == nil:
		return conn, nil
	case untrustedServer.MatchString(err.Error()):
		err = fmt.Errorf("%w; no password was sent: %s", err, c.untrusted)
	case plainServer.MatchString(err.Error()):
		err = fmt.Errorf("%w; no password was sent: %s", err, c.plain)
	}
	return nil, oneLine{err}
}

// oneLine joins the lines that pgx gives, one for each address that it has tried.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	return strings.NewReplacer(":\n\t", ": ", "\n\t", "; ").Replace(e.error.Error())
}
