package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

func nameOf(test func(dbSite)) string {
	return strings.TrimPrefix(path.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()), ".")
}

// namedSQLServer is an empty database that the variables name, seen through sqlcmd.
func namedSQLServer(t *testing.T) sqlServer {
	url, password := os.Getenv("LAKEDROP_TEST_SQLSERVER_URL"), os.Getenv("LAKEDROP_TEST_SQLSERVER_PASSWORD")
	if url == "" {
		t.Skip("LAKEDROP_TEST_SQLSERVER_URL names no server")
	}
	sqlcmd := testenv.Tool(t, "sqlcmd")
	place, _, _ := strings.Cut(url, "?")
	user, rest, _ := strings.Cut(strings.TrimPrefix(place, "sqlserver://"), "@")
	host, database, _ := strings.Cut(rest, "/")
	return sqlServer{kind: "sqlserver", url: url, settings: store.Settings{URL: place, Password: password},
		query: func(t *testing.T, statements string) (string, error) {
			cmd := exec.CommandContext(t.Context(), sqlcmd, "-S", strings.Replace(host, ":", ",", 1), "-U", user, "-d", database,
				"-C", "-I", "-b", "-x", "-W", "-h", "-1", "-s", "\t", "-Q", "SET NOCOUNT ON; "+statements)
			cmd.Env = append(os.Environ(), "SQLCMDPASSWORD="+password)
			out, err := execute(cmd)
			return strings.TrimRight(strings.ReplaceAll(string(out), "\r\n", "\n"), "\n"), err
		}}
}

// afterRecord calls then once a record has been stored. If that fails, so do the put and every later read of a record.
func afterRecord(open store.Opener, then func() error) store.Opener {
	return func(ctx context.Context, at store.Location, s store.Settings) (store.Backend, error) {
		backend, err := open(ctx, at, s)
		return &recordWatcher{Backend: backend, then: sync.OnceValue(then)}, err
	}
}

type recordWatcher struct {
	store.Backend
	then func() error
	lost atomic.Bool
}

func (b *recordWatcher) Unwrap() store.Backend { return b.Backend }

func (b *recordWatcher) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	err := b.Backend.Put(ctx, key, data, when)
	if err == nil && strings.Contains(key, "/records/") {
		err = b.then()
		b.lost.Store(err != nil)
	}
	return err
}

func (b *recordWatcher) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	if strings.Contains(key, "/records/") && b.lost.Load() {
		return nil, errInjected
	}
	return b.Backend.Read(ctx, key, o)
}

// killsAndCrashes has three runners race and die at random, while the database crashes now and then.
func killsAndCrashes(s dbSite) {
	t := s.t
	s.into("killed", "columns: [{name: id, type: long}, {name: name, type: string}]")
	line, files := s.commandLine(), 0
	var rows []string
	send := func() {
		// Of every four files one is partial and one a reject.
		csv, good := customers(files*200, 200, []int{0, 0, 1, 200}[files%4])
		s.put(fmt.Sprintf("landing/%d.csv", files), csv)
		files, rows = files+1, append(rows, good...)
	}
	send()
	began := time.Now()
	_, err := execute(command(line, "run"))
	must(t, err)
	span := 2 * time.Since(began)

	var killed int64
	random, crashes := rand.New(rand.NewPCG(1, 2)), 0
	for round := 1; killed < kills(t) || round <= 8; round++ {
		send()
		send()
		wait := startDoomed(t, 3, line, random, span)
		if db := s.db.local; db != nil && round%4 == 0 {
			time.Sleep(time.Duration(random.Int64N(int64(span / 2))))
			must(t, db.Crash())
			must(t, db.Recover(t.Context()))
			crashes++
		}
		killed += wait()
	}
	t.Logf("%d kills, %d crashes, %d files, of which %d were left for the last run", killed, crashes, files, len(s.files("landing")))
	_, err = execute(command(line, "run"))
	must(t, err)

	equal(t, "rows", s.sql("SELECT id, name FROM killed ORDER BY id"), rows...)
	equal(t, "landing", s.files("landing"))
	s.quiet()
	// History has to agree: a file whose rows are there once must not be called a duplicate of itself.
	var loaded int64
	for _, key := range s.files("work/v1/history") {
		var fact struct{ Data ledger.Entry }
		if strings.HasSuffix(key, ".json") {
			must(t, json.Unmarshal([]byte(s.get("work/v1/history/"+key)), &fact))
		}
		loaded += fact.Data.RowsLoaded
	}
	equal(t, "rows in history", []int64{loaded}, int64(len(rows)))
}

func TestASilentDatabaseIsGivenUp(t *testing.T) {
	// Nobody accepts, so the kernel completes each connection and nothing answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	for _, scheme := range []string{"postgres", "mysql", "sqlserver"} {
		server := scheme + "://etl@" + silent.Addr().String()
		_, err := database.Open(t.Context(), server+"/sales#orders", []store.Settings{{URL: server, Password: "p", StallAfter: 100 * time.Millisecond}})
		contains(t, fmt.Sprint(err), "made no progress for 100ms")
	}
}

// encryptionIsNotOptional checks that a ca_file leaves no way back to a plain connection.
func encryptionIsNotOptional(s dbSite) {
	web := httptest.NewTLSServer(nil)
	web.Close()
	s.put("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})))
	s.put("landing/a.csv", "id\n1\n")
	s.settings[0].CAFile, s.db.url = s.root.URL("ca.pem"), strings.Split(s.db.url, "?")[0]
	s.into("encrypted", "")
	s.blocked("TLS")
}
