package emulator

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/lakedrop/lakedrop/shared/store"
)

// StartHTTPFS puts that gateway before the cluster, from a folder with the jar of hadoop-hdfs-httpfs
// and its dependencies. It returns the entry of stores that signs etl in through it. The cluster's Stop ends it.
func (h *HDFS) StartHTTPFS(ctx context.Context, jars string) (_ store.Settings, err error) {
	keytab, own := filepath.Join(h.kdc.dir, "services.keytab"), HDFS{kdc: h.kdc, jars: jars}
	h.httpFS, err = program{
		name: "java", install: "apt-get install default-jre-headless", ports: 1,
		setup: func(_ context.Context, dir string, ports []string) error {
			return errors.Join(h.configure(dir, h.nameNode.ports[0]), os.WriteFile(filepath.Join(dir, "httpfs-signature.secret"), []byte("secret"), 0o600),
				writeSite(dir, "httpfs-site.xml", "httpfs.http.hostname", "127.0.0.1", "httpfs.http.port", ports[0],
					"httpfs.authentication.type", "kerberos", "httpfs.authentication.kerberos.principal", "HTTP/localhost@"+realm, "httpfs.authentication.kerberos.keytab", keytab,
					"httpfs.hadoop.authentication.type", "kerberos", "httpfs.hadoop.authentication.kerberos.principal", "hdfs/localhost@"+realm,
					"httpfs.hadoop.authentication.kerberos.keytab", keytab))
		},
		command: func(dir string, _ []string) (args, env []string) {
			for _, name := range []string{"home", "config", "log", "temp"} {
				args = append(args, "-Dhttpfs."+name+".dir="+dir)
			}
			return append(args, own.java(dir, "org.apache.hadoop.fs.http.server.HttpFSServerWebServer")...), nil
		},
		prepare: listening,
	}.start(ctx)
	if err != nil {
		return store.Settings{}, err
	}
	settings := h.Settings()
	settings.Endpoint = "http://localhost:" + h.httpFS.ports[0]
	return settings, nil
}
