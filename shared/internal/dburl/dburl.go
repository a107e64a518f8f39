// Package dburl reads the URLs of databases. Its errors never repeat a possible secret.
package dburl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// The kinds of database.
const (
	PostgreSQL = "postgres"
	MySQL      = "mysql"
	SQLServer  = "sqlserver"
)

var (
	schemes = map[string]string{"postgres": PostgreSQL, "postgresql": PostgreSQL, "mysql": MySQL, "mariadb": MySQL, "sqlserver": SQLServer}
	ports   = map[string]string{PostgreSQL: "5432", MySQL: "3306", SQLServer: "1433"}
	// options are what a URL's query may say, in each driver's own words.
	options = map[string]map[string][]string{
		PostgreSQL: {"sslmode": {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}},
		MySQL:      {"tls": {"false", "preferred", "skip-verify", "true"}},
		SQLServer:  {"encrypt": {"disable", "false", "true", "strict"}, "trustservercertificate": {"false", "true"}},
	}
	// socketOptions name the option that has the path of a Unix socket, or for PostgreSQL of its folder.
	socketOptions = map[string]string{PostgreSQL: "host", MySQL: "socket"}
)

// Address is a parsed URL. Host has its port, and Options is the query.
type Address struct{ Scheme, User, Host, Database, Options string }

// Is reports whether a URL has the scheme of a database.
func Is(raw string) bool {
	scheme, _, isURL := strings.Cut(raw, "://")
	return isURL && schemes[strings.ToLower(scheme)] != ""
}

// Parse reads a URL, which need not name a database.
func Parse(raw string) (Address, error) {
	const form = "a database's URL looks like postgres://user@host:5432/database, or starts with mysql:// or sqlserver://"
	if _, rest, _ := strings.Cut(raw, "://"); strings.Contains(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":") {
		return Address{}, errors.New("a URL may not hold a password: give it under stores")
	}
	u, err := url.Parse(raw)
	if err != nil || !Is(raw) || u.Hostname() == "" || u.User.Username() == "" || u.Fragment != "" {
		return Address{}, errors.New(form)
	}
	a := Address{Scheme: schemes[u.Scheme], User: u.User.Username(), Database: strings.Trim(u.Path, "/")}
	a.Host = net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), ports[a.Scheme]))
	if a.Options, err = a.checkOptions(u.RawQuery); err != nil {
		return Address{}, err
	}
	return a, nil
}

// checkOptions gives the one spelling of a query.
func (a Address) checkOptions(raw string) (string, error) {
	given, err := url.ParseQuery(raw)
	allowed, socket, query := options[a.Scheme], socketOptions[a.Scheme], url.Values{}
	for _, spelled := range slices.Sorted(maps.Keys(given)) {
		name, value := strings.ToLower(spelled), given.Get(spelled)
		once := len(given[spelled]) == 1 && !query.Has(name)
		switch {
		case name == socket && socket != "":
			if !once || !strings.HasPrefix(value, "/") || strings.Contains(value, ",") || !a.Local() {
				return "", fmt.Errorf("%s is the absolute path of a socket, in a URL whose host is localhost", name)
			}
		case allowed[name] == nil:
			err = errors.ErrUnsupported
		default:
			if value = strings.ToLower(value); !once || !slices.Contains(allowed[name], value) {
				return "", fmt.Errorf("%s is one of %s", name, strings.Join(allowed[name], ", "))
			}
		}
		query.Set(name, value)
	}
	if err != nil {
		return "", fmt.Errorf("a %s:// URL takes no option but %s; a password goes under stores", a.Scheme,
			strings.TrimSuffix(strings.Join(slices.Sorted(maps.Keys(allowed)), " and ")+" and "+socket, " and "))
	}
	return encode(query), nil
}

// Hostname is Host without its port.
func (a Address) Hostname() string {
	name, _, _ := net.SplitHostPort(a.Host) // Parse has joined them.
	return name
}

// Local reports whether the connection stays on this machine. A name other than localhost does not
// count, since whoever answers for it decides where it leads.
func (a Address) Local() bool {
	return a.Hostname() == "localhost" || net.ParseIP(a.Hostname()).IsLoopback()
}

// Socket is the path that the URL gives in place of a port, or "".
func (a Address) Socket() string { return a.Option(socketOptions[a.Scheme]) }

// With returns the address with an option set.
func (a Address) With(name, value string) Address {
	query, _ := url.ParseQuery(a.Options) // Parse has written it.
	query.Set(name, value)
	a.Options = encode(query)
	return a
}

// String gives the one spelling that records and logs use.
func (a Address) String() string {
	u := url.URL{Scheme: a.Scheme, User: url.User(a.User), Host: strings.TrimSuffix(a.Host, ":"+ports[a.Scheme]), Path: a.Database, RawQuery: a.Options}
	return u.String()
}

// Option returns the value of one, or "".
func (a Address) Option(name string) string {
	query, _ := url.ParseQuery(a.Options) // Parse has written it.
	return query.Get(name)
}

// Settings finds the entry of stores for the address: that of its database, or else of its server.
func (a Address) Settings(stores []store.Settings) (found store.Settings) {
	for _, s := range stores {
		entry, err := Parse(s.URL)
		switch {
		case err != nil || entry.Scheme != a.Scheme || entry.User != a.User || entry.Host != a.Host:
		case entry.Database == a.Database:
			return s
		case entry.Database == "":
			found = s
		}
	}
	return found
}

// encode spells a space so that PostgreSQL's clients, which keep a +, read it too.
func encode(query url.Values) string { return strings.ReplaceAll(query.Encode(), "+", "%20") }
