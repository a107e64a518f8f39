package emulator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	realm            = "LAKEDROP.TEST"
	kerberosPassword = "pass-w0rd-of-etl"
)

// startKDC starts MIT's KDC. Its folder holds krb5.conf, and the keytabs of the cluster's services
// and of the user etl, who also has a password.
func startKDC(ctx context.Context) (*process, error) {
	return program{
		name: "krb5kdc", install: "apt-get install krb5-kdc krb5-admin-server", ports: 1, setup: setUpKDC,
		command: func(dir string, _ []string) (args, env []string) { return []string{"-n"}, kerberosEnv(dir) },
		prepare: listening,
	}.start(ctx)
}

func kerberosEnv(dir string) []string {
	return []string{"KRB5_CONFIG=" + filepath.Join(dir, "krb5.conf"), "KRB5_KDC_PROFILE=" + filepath.Join(dir, "kdc.conf")}
}

const krb5Conf = `[libdefaults]
 default_realm = %[1]s
 dns_lookup_kdc = false
 dns_lookup_realm = false
 udp_preference_limit = 1
[realms]
 %[1]s = {
  kdc = 127.0.0.1:%[2]s
 }
`

const kdcConf = `[kdcdefaults]
 kdc_listen = 127.0.0.1:%[2]s
 kdc_tcp_listen = 127.0.0.1:%[2]s
[realms]
 %[1]s = {
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
  acl_file = %[3]s/acl
 }
[logging]
 kdc = STDERR
`

func setUpKDC(ctx context.Context, dir string, ports []string) error {
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "krb5.conf"), fmt.Appendf(nil, krb5Conf, realm, ports[0]), 0o600),
		os.WriteFile(filepath.Join(dir, "kdc.conf"), fmt.Appendf(nil, kdcConf, realm, ports[0], dir), 0o600),
	); err != nil {
		return err
	}
	create := exec.CommandContext(ctx, "kdb5_util", "create", "-s", "-r", realm, "-P", "master")
	fill := exec.CommandContext(ctx, "kadmin.local", "-r", realm)
	fill.Stdin = strings.NewReader(`addprinc -randkey hdfs/localhost
addprinc -randkey HTTP/localhost
addprinc +requires_preauth -pw ` + kerberosPassword + ` etl
addprinc +requires_preauth -maxlife "3 seconds" -pw ` + kerberosPassword + ` brief
ktadd -k services.keytab hdfs/localhost HTTP/localhost
ktadd -norandkey -k etl.keytab etl
`)
	for _, step := range []*exec.Cmd{create, fill} {
		step.Dir, step.Env = dir, append(os.Environ(), kerberosEnv(dir)...)
		if _, err := output(step); err != nil {
			return err
		}
	}
	return nil
}

// listening is the prepare of a server that is ready once its first port takes a connection.
func listening(ctx context.Context, ports []string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+ports[0])
	if err != nil {
		return err
	}
	return conn.Close()
}
