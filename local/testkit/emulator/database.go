package emulator

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	databaseUser = "etl"
	databaseName = "sales"
	// The password has the signs that break a URL or a connection string made by pasting.
	databasePassword = "s3cret @/:?&=#% word"
)

// Database is a running PostgreSQL or MariaDB server with one empty database, and one user who signs
// in by password and may do anything. Stop ends it.
type Database struct {
	*process
	scheme string
	client func(ctx context.Context, port string) *exec.Cmd
	// plain are the client's arguments for bare, tab-separated rows.
	plain []string
}

// StartPostgreSQL returns once the server answers a query. The context bounds the start only. options are more of the server's arguments.
func StartPostgreSQL(ctx context.Context, options ...string) (*Database, error) {
	server := postgresProgram("postgres")
	d := &Database{scheme: "postgres", client: psql, plain: []string{"--no-align", "--tuples-only", "--field-separator=\t"}}
	return d.start(ctx, program{
		name: "postgres", path: server, install: "apt-get install postgresql", unprivileged: true, quit: syscall.SIGQUIT,
		setup: setUpPostgreSQL,
		command: func(dir string, ports []string) (args, env []string) {
			return append([]string{
				"-D", filepath.Join(dir, "data"), "-h", "127.0.0.1", "-p", ports[0], "-k", dir,
				"-c", "dynamic_shared_memory_type=mmap", "-c", "timezone=America/St_Johns",
			}, options...), nil
		},
	})
}

// postgresProgram finds a program that Debian keeps off PATH, in a folder for each version.
func postgresProgram(name string) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return name
}

func setUpPostgreSQL(ctx context.Context, dir string, _ []string) error {
	data, passwordFile := filepath.Join(dir, "data"), filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(databasePassword), 0o644); err != nil {
		return err
	}
	create := exec.CommandContext(ctx, postgresProgram("postgres"), "--single", "-F", "-D", data, "postgres")
	create.Stdin = strings.NewReader("CREATE DATABASE " + databaseName + "\n")
	return runUnprivileged(dir, exec.CommandContext(ctx, postgresProgram("initdb"), "-D", data, "--no-sync", "--encoding=UTF8", "--locale=C",
		"--auth=scram-sha-256", "--username="+databaseUser, "--pwfile="+passwordFile), create)
}

func psql(ctx context.Context, port string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, postgresProgram("psql"), "--no-psqlrc", "--quiet", "--no-password", "--set=ON_ERROR_STOP=1",
		"--host=127.0.0.1", "--port="+port, "--username="+databaseUser, "--dbname="+databaseName)
	cmd.Env = append(os.Environ(), "PGPASSWORD="+databasePassword, "PGCLIENTENCODING=UTF8", "PGTZ=UTC", "PGSSLMODE=disable")
	return cmd
}

// StartMariaDB is StartPostgreSQL for that server.
func StartMariaDB(ctx context.Context, options ...string) (*Database, error) {
	d := &Database{scheme: "mysql", client: mariadb, plain: []string{"--batch", "--raw", "--skip-column-names"}}
	return d.start(ctx, program{
		name: "mariadbd", install: "apt-get install mariadb-server", unprivileged: true, setup: setUpMariaDB,
		command: func(dir string, ports []string) (args, env []string) {
			// The server is as lax as one can be, so that a client which relies on its mode is found out.
			return slices.Concat(mariaDBFiles(dir), []string{
				"--bind-address=127.0.0.1", "--port=" + ports[0], "--socket=" + filepath.Join(dir, "socket"),
				"--skip-name-resolve", "--init-file=" + filepath.Join(dir, "init.sql"), "--sql-mode=", "--default-time-zone=-03:30",
			}, options), nil
		},
	})
}

func mariaDBFiles(dir string) []string {
	return []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-log-file-size=16M"}
}

func setUpMariaDB(ctx context.Context, dir string, _ []string) error {
	account := "'" + databaseUser + "'@'127.0.0.1'"
	script := "CREATE DATABASE IF NOT EXISTS " + databaseName + " CHARACTER SET utf8mb4;\n" +
		"CREATE USER IF NOT EXISTS " + account + " IDENTIFIED BY '" + databasePassword + "';\n" +
		"GRANT ALL ON *.* TO " + account + " WITH GRANT OPTION;\n"
	if err := os.WriteFile(filepath.Join(dir, "init.sql"), []byte(script), 0o644); err != nil {
		return err
	}
	return runUnprivileged(dir, exec.CommandContext(ctx, "mariadb-install-db", append(mariaDBFiles(dir), "--skip-test-db", "--skip-name-resolve")...))
}

func mariadb(ctx context.Context, port string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "mariadb", "--no-defaults", "--protocol=tcp", "--default-character-set=utf8mb4",
		"--init-command=SET time_zone = '+00:00'", "--host=127.0.0.1", "--port="+port, "--user="+databaseUser, "--database="+databaseName)
	cmd.Env = append(os.Environ(), "MYSQL_PWD="+databasePassword)
	return cmd
}

func runUnprivileged(dir string, steps ...*exec.Cmd) error {
	if err := handOver(dir); err != nil {
		return err
	}
	for _, step := range steps {
		step.Dir = dir
		dropRoot(step)
		if _, err := output(step); err != nil {
			return err
		}
	}
	return nil
}

func (d *Database) start(ctx context.Context, p program) (_ *Database, err error) {
	p.ports = 1
	p.prepare = func(ctx context.Context, ports []string) error {
		_, err := d.query(ctx, ports[0], "SELECT 1")
		return err
	}
	if d.process, err = p.start(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// Client returns a command of the server's own client, psql or mariadb, that is signed in and shows times in UTC.
func (d *Database) Client(ctx context.Context, args ...string) *exec.Cmd {
	cmd := d.client(ctx, d.ports[0])
	cmd.Args = append(cmd.Args, args...)
	return cmd
}

// Query runs statements through the server's own client. It returns a line for each row, with tabs between the values.
func (d *Database) Query(ctx context.Context, statements string) (string, error) {
	return d.query(ctx, d.ports[0], statements)
}

func (d *Database) query(ctx context.Context, port, statements string) (string, error) {
	cmd := d.client(ctx, port)
	cmd.Args, cmd.Stdin = append(cmd.Args, d.plain...), strings.NewReader(statements)
	rows, err := output(cmd)
	return strings.TrimSuffix(rows, "\n"), err
}

// Dir is a folder in which the server may write files, as for INTO OUTFILE. It has the server's socket.
func (d *Database) Dir() string { return d.dir }

func (d *Database) root() string { return d.scheme + "://" + databaseUser + "@127.0.0.1:" + d.ports[0] }

// URL is that of the database.
func (d *Database) URL() string { return d.root() + "/" + databaseName }

// Settings is the entry of stores that holds the password.
func (d *Database) Settings() store.Settings {
	return store.Settings{URL: d.root(), Password: databasePassword}
}

// Env is empty: the password is in Settings.
func (d *Database) Env() []string { return nil }

// Crash ends the server without warning. Its data stays, for Recover.
func (d *Database) Crash() error { return d.halt() }

// Recover starts the server again after Crash, and returns once it answers.
func (d *Database) Recover(ctx context.Context) error { return d.resume(ctx) }
