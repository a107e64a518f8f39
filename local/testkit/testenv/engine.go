package testenv

import (
	"crypto/sha256"
	_ "embed" // For the server's script.
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

//go:embed engine.py
var engineServer string

// engineTime bounds an engine's start, and each request.
const engineTime = 6 * time.Minute

// Installed returns the path of something that .ci/tools has put below $LAKEDROP_TOOLS.
func Installed(t testing.TB, rel string) string {
	t.Helper()
	root := os.Getenv("LAKEDROP_TOOLS")
	if root == "" {
		root = filepath.Join(startHome, ".cache", "lakedrop-tools")
	}
	path := filepath.Join(root, filepath.FromSlash(rel))
	if _, err := os.Stat(path); err != nil {
		missing(t, "%s is not installed: run . .ci/tools", path)
	}
	return path
}

// startHome is noted before a test can change HOME.
var startHome, _ = os.UserHomeDir()

// Engine is one test's session in Spark or Trino. Its methods may be called from any goroutine,
// and take turns.
//
// A JVM is slow to start, so all tests of all packages that ask for the same settings share one.
// The first starts it, and it ends two minutes ($LAKEDROP_ENGINE_IDLE seconds) after the last. A
// session has its own SET options and temporary views. Names in the catalog are shared.
type Engine struct {
	t       testing.TB
	turn    sync.Mutex
	conn    net.Conn
	answers *json.Decoder
}

// SparkEngine is a session in Spark, which also runs Python.
type SparkEngine struct{ *Engine }

// Spark opens a session in Spark 3.5 with Delta 3.3, in the time zone UTC. Settings, as NAME=VALUE,
// are for what SET cannot change: each list of them costs a JVM.
func Spark(t testing.TB, settings ...string) SparkEngine {
	t.Helper()
	return SparkEngine{openEngine(t, "spark", settings)}
}

// Spark4 opens a session in Spark 4.1 with Delta 4.4 and Iceberg, on the terms of [Spark].
func Spark4(t testing.TB, settings ...string) SparkEngine {
	t.Helper()
	return SparkEngine{openEngine(t, "spark4", settings)}
}

// TrinoEngine is a session in Trino.
type TrinoEngine struct{ *Engine }

// Trino opens a session in Trino 434, whose catalogs delta and iceberg read tables on this machine's disk.
// Settings, as NAME=VALUE, are the first one's: each list of them costs a JVM.
func Trino(t testing.TB, settings ...string) TrinoEngine {
	t.Helper()
	Installed(t, "trino/opt/trino-server")
	return TrinoEngine{openEngine(t, "trino", settings)}
}

func openEngine(t testing.TB, kind string, settings []string) *Engine {
	t.Helper()
	Tool(t, "java")
	environment := "spark"
	if kind == "spark4" {
		environment = kind
	}
	python, tools := Installed(t, environment+"/bin/python"), Installed(t, ".")
	id := sha256.Sum256([]byte(engineServer + strings.Join(settings, "\n")))
	dir := filepath.Join(tools, "run", fmt.Sprintf("%s-%x", kind, id[:4]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	e := &Engine{t: t}
	var exited chan error
	for deadline := time.Now().Add(engineTime); e.connect(filepath.Join(dir, "socket")) != nil; {
		if exited == nil {
			exited = make(chan error, 1)
			server := exec.Command(python, append([]string{"-X", "utf8", "-c", engineServer, kind, dir, tools}, settings...)...)
			server.Env = engineEnv()
			go func() { exited <- server.Run() }()
		}
		var err error
		select {
		case err = <-exited:
			// Without an error, it has found another that is starting or ending.
			exited = nil
			time.Sleep(3 * time.Second)
		case <-time.After(200 * time.Millisecond):
		}
		if err != nil || time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(dir, "log"))
			t.Fatalf("%s did not start: %v\n%s", kind, err, log[max(0, len(log)-8000):])
		}
	}
	t.Cleanup(func() { _ = e.conn.Close() })
	return e
}

// engineEnv leaves out whatever the first test has set for itself, such as a server's keys.
func engineEnv() []string {
	env := []string{"LANG=C.UTF-8", "TZ=UTC", "HOME=" + startHome, "AWS_EC2_METADATA_DISABLED=true"}
	for _, name := range []string{"PATH", "JAVA_HOME", "LAKEDROP_ENGINE_IDLE"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (e *Engine) connect(socket string) (err error) {
	if e.conn, err = net.Dial("unix", socket); err != nil {
		return err
	}
	e.answers = json.NewDecoder(e.conn)
	if _, err := e.answer(); err != nil {
		return errors.Join(err, e.conn.Close())
	}
	return nil
}

type engineRequest struct {
	SQL    string   `json:"sql,omitempty"`
	Script string   `json:"script,omitempty"`
	Args   []string `json:"args,omitempty"`
}

func (e *Engine) ask(request engineRequest) ([][]string, error) {
	e.turn.Lock()
	defer e.turn.Unlock()
	if err := json.NewEncoder(e.conn).Encode(request); err != nil {
		return nil, err
	}
	return e.answer()
}

func (e *Engine) answer() ([][]string, error) {
	var answer struct {
		Rows  [][]string
		Error string
	}
	if err := e.conn.SetReadDeadline(time.Now().Add(engineTime)); err != nil {
		return nil, err
	}
	if err := e.answers.Decode(&answer); err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Rows, nil
}

// Try runs one statement, and returns its rows as the engine spells them, with NULL for a null.
func (e *Engine) Try(statement string) ([][]string, error) {
	return e.ask(engineRequest{SQL: statement})
}

// SQL runs statements in turn, and returns the rows of the last, with | between their values. The
// test fails if a statement does.
func (e *Engine) SQL(statements ...string) []string {
	e.t.Helper()
	var lines []string
	for _, statement := range statements {
		rows, err := e.Try(statement)
		if err != nil {
			e.t.Fatalf("%s\n%v", statement, err)
		}
		lines = nil
		for _, row := range rows {
			lines = append(lines, strings.Join(row, "|"))
		}
	}
	return lines
}

// Table spells the table in a folder, for a statement.
func (SparkEngine) Table(dir string) string { return "delta.`" + dir + "`" }

// Python runs a script that has the globals spark and args, and returns what it printed. The test
// fails if the script does.
func (s SparkEngine) Python(script string, args ...string) string {
	s.t.Helper()
	rows, err := s.ask(engineRequest{Script: script, Args: args})
	if err != nil {
		s.t.Fatal(err)
	}
	return rows[0][0]
}

// Checkpoint has Spark write a checkpoint of the latest version of the table in a folder.
func (s SparkEngine) Checkpoint(dir string) {
	s.t.Helper()
	s.Python(`
spark._jvm.org.apache.spark.sql.SparkSession.setActiveSession(spark._jsparkSession)
log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, args[0])
spark.sql(f"DESCRIBE DETAIL delta.`+"`{args[0]}`"+`").collect()
log.checkpoint()`, dir)
}

// Table registers the table in a folder under a name of its own, and returns that name.
func (e TrinoEngine) Table(dir string) string {
	e.t.Helper()
	name := fmt.Sprintf("t%d_%d", os.Getpid(), time.Now().UnixNano())
	e.SQL("CREATE SCHEMA IF NOT EXISTS "+name,
		fmt.Sprintf("CALL system.register_table('%s', 'data', 'file://%s')", name, strings.ReplaceAll(dir, "'", "''")))
	return name + ".data"
}
