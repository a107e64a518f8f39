package database_test

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/store"
)

const password = "s3cret @/:?&=#% word"

// open looks at the table orders of a server, which is a URL without a database.
func open(t *testing.T, server, options, caFile string) (*database.Table, error) {
	return database.Open(t.Context(), server+"/sales?"+options+"#orders", []store.Settings{{URL: server, Password: password, CAFile: caFile}})
}

// wantVerified tries the ways to reach a server that has the identity. unverified and plain are its kind's options for that.
func wantVerified(t *testing.T, scheme, port string, id identity, unverified, plain string) {
	stranger := newIdentity(t)
	for _, c := range []struct {
		name, host, options, caFile string
		refusal                     []string
	}{
		{name: "nothing set", refusal: []string{"unknown authority", "no password was sent", "ca_file", unverified}},
		{name: "its authority", caFile: id.pem},
		{name: "its authority as DER", caFile: id.der},
		{name: "another authority", caFile: stranger.pem, refusal: []string{"unknown authority"}},
		{name: "another name", host: otherRemote, caFile: id.pem, refusal: []string{"not " + otherRemote}},
		{name: "unverified by choice", options: unverified},
		{name: "plain by choice", options: plain},
		{name: "ca_file outranks unverified", options: unverified, caFile: stranger.pem, refusal: []string{"unknown authority"}},
		{name: "ca_file outranks plain", options: plain, caFile: stranger.pem, refusal: []string{"unknown authority"}},
		{name: "a loopback address", host: "127.0.0.1"},
		{name: "localhost", host: "localhost"},
		{name: "ca_file outranks loopback", host: "127.0.0.1", caFile: id.pem, refusal: []string{"failed to verify"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := open(t, fmt.Sprintf("%s://etl@%s:%s", scheme, cmp.Or(c.host, remote), port), c.options, c.caFile)
			says(t, err, c.refusal...)
		})
	}
}

func portOf(t *testing.T, db *emulator.Database) string {
	u, err := url.Parse(db.URL())
	must(t, err)
	return u.Port()
}

func TestPostgreSQLIsVerified(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	id := newIdentity(t)
	db := testenv.PostgreSQL(t, "-c", "ssl=on", "-c", "ssl_cert_file="+id.pem, "-c", "ssl_key_file="+id.key)
	port := portOf(t, db)
	wantVerified(t, "postgres", port, id, "sslmode=require", "sslmode=disable")

	_, err := open(t, "postgres://etl@localhost:"+port, "host="+db.Dir(), "")
	must(t, err)
	sockets, err := db.Query(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'lakedrop' AND client_port = -1")
	if must(t, err); sockets != "1" {
		t.Errorf("%s connections by socket", sockets)
	}

	t.Setenv("PGSSLMODE", "require")
	_, err = open(t, "postgres://etl@"+otherRemote+":"+port, "", "")
	must(t, err)
}

func TestMariaDBIsVerified(t *testing.T) {
	id := newIdentity(t)
	db := testenv.MariaDB(t, "--ssl-cert="+id.pem, "--ssl-key="+id.key)
	wantVerified(t, "mysql", portOf(t, db), id, "tls=skip-verify", "tls=false")

	_, err := db.Query(t.Context(), "CREATE USER near@localhost IDENTIFIED BY '"+password+"'; GRANT ALL ON sales.* TO near@localhost")
	must(t, err)
	_, err = open(t, "mysql://near@localhost:"+portOf(t, db), "socket="+db.Dir()+"/socket", "")
	must(t, err)
}

// A server without TLS looks the same as a stranger on the way who says that there is none.
func TestAPlainServerIsToldNothing(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	const greeting = "\x0a8.0.0\x00\x01\x00\x00\x0012345678\x00\xff\xf7\x21\x02\x00\x0f\x00\x15" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"123456789012\x00mysql_native_password\x00"
	for scheme, c := range map[string]struct{ offer, plain string }{
		"postgres": {"N", "sslmode=disable"},
		"mysql":    {string([]byte{byte(len(greeting)), 0, 0, 0}) + greeting, "tls=false"},
	} {
		var heard wire
		server := scheme + "://etl@" + remote + ":" + listen(t, func(conn net.Conn) {
			buffer := make([]byte, 1024)
			if conn = heard.tap(conn); scheme == "postgres" {
				if n, _ := conn.Read(buffer); n > len("length, code") {
					return
				}
			}
			_, _ = conn.Write([]byte(c.offer))
			_, _ = conn.Read(buffer)
		})
		_, err := open(t, server, "", "")
		if says(t, err, "turn on TLS", c.plain); heard.has("etl") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s began to sign in, or its error has several lines: %v", scheme, err)
		}
		if _, err := open(t, server, c.plain, ""); !heard.has("etl") {
			t.Errorf("%s did not sign in under %s: %v", scheme, c.plain, err)
		}
	}
}

func TestOnlyALocalServerHasASocket(t *testing.T) {
	for _, c := range [][2]string{{"postgres://etl@" + remote, "host=/run"}, {"postgres://etl@localhost", "host=" + remote}, {"postgres://etl@localhost", "host=/run," + remote}} {
		_, err := open(t, c[0], c[1], "")
		says(t, err, "absolute path of a socket")
	}
}

func TestARecordFollowsTheFlowsOptions(t *testing.T) {
	const kept = "postgres://etl@db.test/sales#orders"
	for url, want := range map[string]string{
		"postgres://etl@db.test/sales?sslmode=require": "postgres://etl@db.test/sales?sslmode=require#orders",
		"postgres://etl@db.test/other?sslmode=require": kept,
	} {
		if got := database.Reach(kept, url); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
