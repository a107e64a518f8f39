package emulator

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// StartPgBouncer pools the transactions of a PostgreSQL server on so many connections. The result
// stands for the same database, and the context bounds the start only.
func StartPgBouncer(ctx context.Context, server *Database, connections int) (*Database, error) {
	d := &Database{scheme: server.scheme, client: server.client, plain: server.plain}
	return d.start(ctx, program{
		name: "pgbouncer", install: "apt-get install pgbouncer", unprivileged: true,
		setup: func(_ context.Context, dir string, ports []string) error {
			settings := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = %d
`, server.ports[0], ports[0], connections)
			for name, text := range map[string]string{"pgbouncer.ini": settings, "users": fmt.Sprintf("%q %q\n", databaseUser, databasePassword)} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
					return err
				}
			}
			return handOver(dir)
		},
		command: func(string, []string) (args, env []string) { return []string{"pgbouncer.ini"}, nil },
	})
}
