package emulator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// HDFS is a running cluster of one name node and one data node, which let in only those whom its KDC
// knows. It is named hdfs://cluster, and its first name node is one that is down. Stop ends it.
//
// The user etl is a superuser. The user brief has the same password, no rights, and tickets
// that last three seconds.
type HDFS struct {
	kdc, nameNode, dataNode, httpFS *process
	jars                            string
}

// StartHDFS runs the jars of hadoop-common, hadoop-hdfs and hadoop-hdfs-client, and their dependencies,
// from one folder. It returns once the data node has joined. The context bounds the start only.
func StartHDFS(ctx context.Context, jars string) (*HDFS, error) {
	h := &HDFS{jars: jars}
	if err := h.start(ctx); err != nil {
		return nil, errors.Join(err, h.Stop())
	}
	return h, nil
}

func (h *HDFS) start(ctx context.Context) (err error) {
	if h.kdc, err = startKDC(ctx); err != nil {
		return err
	}
	const nameNode = "org.apache.hadoop.hdfs.server.namenode.NameNode"
	node := program{name: "java", install: "apt-get install default-jre-headless", ports: 3}
	node.setup = func(ctx context.Context, dir string, ports []string) error {
		if err := h.configureNameNode(dir, ports); err != nil {
			return err
		}
		_, err := output(exec.CommandContext(ctx, "java", append(h.java(dir, nameNode), "-format", "-nonInteractive")...))
		return err
	}
	node.command = func(dir string, _ []string) (args, env []string) { return h.java(dir, nameNode), nil }
	// The data node keeps trying until the name node is up, so they start side by side.
	node.prepare = func(context.Context, []string) error { return nil }
	if h.nameNode, err = node.start(ctx); err != nil {
		return err
	}
	node.setup = func(_ context.Context, dir string, ports []string) error { return h.configureDataNode(dir, ports) }
	node.command = func(dir string, _ []string) (args, env []string) {
		return h.java(dir, "org.apache.hadoop.hdfs.server.datanode.DataNode"), nil
	}
	node.prepare = h.joined
	h.dataNode, err = node.start(ctx)
	return err
}

func (h *HDFS) joined(context.Context, []string) error {
	log, err := os.ReadFile(h.nameNode.logPath())
	select {
	case <-h.nameNode.exited:
		return fmt.Errorf("%w to start the name node:\n%s", errRefused, log)
	default:
	}
	if err == nil && !strings.Contains(string(log), "processReport") {
		return fmt.Errorf("the data node has not reported to the name node:\n%s", log)
	}
	return err
}

// java gives the arguments that run a class with the configuration in dir.
func (h *HDFS) java(dir, class string) []string {
	return []string{
		"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
		"-Djava.io.tmpdir=" + dir, "-Dhadoop.log.dir=" + dir, "-Djava.security.krb5.conf=" + h.Settings().Krb5Conf,
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", dir + string(os.PathListSeparator) + filepath.Join(h.jars, "*"), class,
	}
}

const log4j = `log4j.rootLogger=WARN,out
log4j.logger.BlockStateChange=INFO
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
`

// configure writes a node's files, which hold what all nodes share and its own settings.
func (h *HDFS) configure(dir, rpcPort string, own ...string) error {
	keytab, service, web := filepath.Join(h.kdc.dir, "services.keytab"), "hdfs/localhost@"+realm, "HTTP/localhost@"+realm
	return errors.Join(
		// The jars lack the nodes' status pages, whose folders have to be there.
		os.MkdirAll(filepath.Join(dir, "webapps", "hdfs"), 0o700), os.MkdirAll(filepath.Join(dir, "webapps", "datanode"), 0o700),
		os.WriteFile(filepath.Join(dir, "log4j.properties"), []byte(log4j), 0o600),
		writeSite(dir, "core-site.xml", "fs.defaultFS", "hdfs://localhost:"+rpcPort, "hadoop.tmp.dir", dir,
			"hadoop.security.authentication", "kerberos", "hadoop.http.authentication.type", "kerberos",
			"hadoop.http.authentication.kerberos.principal", web, "hadoop.http.authentication.kerberos.keytab", keytab,
			"hadoop.security.group.mapping", "org.apache.hadoop.security.NullGroupsMapping",
			"hadoop.user.group.static.mapping.overrides", "etl=supergroup", "ipc.client.connect.retry.interval", "200",
			"hadoop.proxyuser.hdfs.hosts", "*", "hadoop.proxyuser.hdfs.users", "etl"),
		writeSite(dir, "hdfs-site.xml", append(own, "dfs.replication", "1", "dfs.block.access.token.enable", "true",
			"dfs.namenode.kerberos.principal", service, "dfs.namenode.keytab.file", keytab,
			"dfs.datanode.kerberos.principal", service, "dfs.datanode.keytab.file", keytab,
			"dfs.web.authentication.kerberos.principal", web, "dfs.web.authentication.kerberos.keytab", keytab,
			"ignore.secure.ports.for.testing", "true",
			// Closing a file otherwise sleeps 400 ms whenever the data node's report comes second.
			"dfs.client.block.write.locateFollowingBlock.initial.delay.ms", "5", "dfs.client.block.write.locateFollowingBlock.retries", "15")...))
}

func (h *HDFS) configureNameNode(dir string, ports []string) error {
	if err := h.configure(dir, ports[0], "dfs.namenode.http-address", "localhost:"+ports[1], "dfs.namenode.http-bind-host", "127.0.0.1",
		"dfs.namenode.rpc-bind-host", "127.0.0.1", "dfs.ls.limit", "20", "dfs.namenode.redundancy.considerLoad", "false"); err != nil {
		return err
	}
	// Nothing listens on port 1.
	return errors.Join(
		writeSite(h.kdc.dir, "core-site.xml", "fs.defaultFS", "hdfs://cluster", "hadoop.security.authentication", "kerberos"),
		writeSite(h.kdc.dir, "hdfs-site.xml", "dfs.nameservices", "cluster", "dfs.ha.namenodes.cluster", "down,up",
			"dfs.namenode.rpc-address.cluster.down", "localhost:1", "dfs.namenode.http-address.cluster.down", "localhost:1",
			"dfs.namenode.rpc-address.cluster.up", "localhost:"+ports[0], "dfs.namenode.http-address.cluster.up", "localhost:"+ports[1],
			"dfs.client.failover.proxy.provider.cluster", "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
			"dfs.namenode.kerberos.principal", "hdfs/localhost@"+realm, "ignore.secure.ports.for.testing", "true"))
}

func (h *HDFS) configureDataNode(dir string, ports []string) error {
	return h.configure(dir, h.nameNode.ports[0], "dfs.datanode.hostname", "localhost", "dfs.datanode.address", "127.0.0.1:"+ports[0],
		"dfs.datanode.http.address", "127.0.0.1:"+ports[1], "dfs.datanode.ipc.address", "127.0.0.1:"+ports[2])
}

func writeSite(dir, name string, pairs ...string) error {
	text := []byte("<configuration>\n")
	for i := 0; i < len(pairs); i += 2 {
		text = fmt.Appendf(text, "<property><name>%s</name><value>%s</value></property>\n", pairs[i], pairs[i+1])
	}
	return os.WriteFile(filepath.Join(dir, name), append(text, "</configuration>\n"...), 0o600)
}

// URL spells out a key below the root.
func (h *HDFS) URL(key string) string { return "hdfs://cluster/" + key }

// Endpoint is the name node's web address.
func (h *HDFS) Endpoint() string { return "http://localhost:" + h.nameNode.ports[1] }

// Settings is the entry of stores that signs etl in by keytab.
func (h *HDFS) Settings() store.Settings {
	return store.Settings{
		URL: "hdfs://cluster", Principal: "etl@" + realm, KeyFile: filepath.Join(h.kdc.dir, "etl.keytab"),
		Krb5Conf: filepath.Join(h.kdc.dir, "krb5.conf"), HadoopConf: h.kdc.dir,
	}
}

// Password is that of both users.
func (h *HDFS) Password() string { return kerberosPassword }

// SafeMode has the name node enter or leave safe mode, through Hadoop's own dfsadmin.
func (h *HDFS) SafeMode(ctx context.Context, on bool) error {
	action := map[bool]string{true: "enter", false: "leave"}[on]
	cache := "KRB5CCNAME=FILE:" + filepath.Join(h.kdc.dir, "tickets")
	kinit := exec.CommandContext(ctx, "kinit", "-k", "-t", h.Settings().KeyFile, "etl")
	admin := exec.CommandContext(ctx, "java", append(h.java(h.nameNode.dir, "org.apache.hadoop.hdfs.tools.DFSAdmin"), "-safemode", action)...)
	for _, step := range []*exec.Cmd{kinit, admin} {
		step.Env = append(append(os.Environ(), cache), kerberosEnv(h.kdc.dir)...)
		if _, err := output(step); err != nil {
			return err
		}
	}
	return nil
}

// Env is empty: all is in Settings.
func (h *HDFS) Env() []string { return nil }

// Stop ends the servers and deletes all that they stored.
func (h *HDFS) Stop() error {
	var problems []error
	for _, server := range []*process{h.httpFS, h.dataNode, h.nameNode, h.kdc} {
		if server != nil {
			problems = append(problems, server.Stop())
		}
	}
	return errors.Join(problems...)
}
