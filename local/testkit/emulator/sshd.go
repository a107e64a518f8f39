package emulator

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/lakedrop/lakedrop/shared/store"
)

// SSHD is a running OpenSSH server that lets the current user in, by a key of its own, for SFTP
// alone. Stop ends it.
type SSHD struct {
	*process
	// Dir is an empty folder that the server's URLs lead to.
	Dir        string
	keys, user string
}

// StartSSHD returns once the server accepts its key. The context bounds the start only.
func StartSSHD(ctx context.Context) (*SSHD, error) {
	account, err := user.Current()
	if err != nil {
		return nil, err
	}
	keys, err := os.MkdirTemp("", "lakedrop-sshd-keys-")
	if err != nil {
		return nil, err
	}
	s := &SSHD{Dir: filepath.Join(keys, "files"), keys: keys, user: account.Username}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(keys))
	}
	return s, nil
}

func (s *SSHD) start(ctx context.Context) error {
	host, hostErr := s.newKey("host")
	client, err := s.newKey("client")
	if err := errors.Join(hostErr, err, os.Mkdir(s.Dir, 0o755)); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		// As root, Debian's sshd wants the folder that its service makes. If that fails, its log says so.
		_ = os.Mkdir("/run/sshd", 0o755)
	}
	s.process, err = program{
		name: "sshd", install: "apt-get install openssh-server", ports: 1, command: s.command,
		prepare: func(_ context.Context, ports []string) error {
			address := "127.0.0.1:" + ports[0]
			conn, err := ssh.Dial("tcp", address, &ssh.ClientConfig{
				User: s.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(client)}, HostKeyCallback: ssh.FixedHostKey(host.PublicKey()),
			})
			// The library has no error type for a refused sign-in, as of a locked account.
			if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
				return fmt.Errorf("%w the user %s: %w", errRefused, s.user, err)
			}
			if err != nil {
				return err
			}
			_ = conn.Close()
			return os.WriteFile(filepath.Join(s.keys, "known_hosts"), []byte(knownhosts.Line([]string{address}, host.PublicKey())+"\n"), 0o600)
		},
	}.start(ctx)
	return err
}

func (s *SSHD) newKey(name string) (ssh.Signer, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, marshalErr := ssh.MarshalPrivateKey(key, "")
	signer, err := ssh.NewSignerFromKey(key)
	if err := errors.Join(marshalErr, err); err != nil {
		return nil, err
	}
	path := filepath.Join(s.keys, name)
	return signer, errors.Join(os.WriteFile(path, pem.EncodeToMemory(block), 0o600),
		os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(signer.PublicKey()), 0o600))
}

func (s *SSHD) command(_ string, ports []string) (args, env []string) {
	args = []string{"-D", "-e", "-f", os.DevNull, "-h", filepath.Join(s.keys, "host")}
	for _, option := range []string{
		"ListenAddress 127.0.0.1:" + ports[0], "PidFile none", "UsePAM no", "StrictModes no",
		`AuthorizedKeysFile "` + filepath.Join(s.keys, "client.pub") + `"`, "AuthenticationMethods publickey",
		"Subsystem sftp internal-sftp", "ForceCommand internal-sftp", "DisableForwarding yes",
	} {
		args = append(args, "-o", option)
	}
	return args, nil
}

func (s *SSHD) root() string { return "sftp://" + s.user + "@127.0.0.1:" + s.ports[0] }

// URL spells out a key below Dir.
func (s *SSHD) URL(key string) string {
	return strings.TrimSuffix(s.root()+filepath.ToSlash(s.Dir)+"/"+key, "/")
}

// Settings is the entry of stores that leads to the server.
func (s *SSHD) Settings() store.Settings {
	return store.Settings{URL: s.root(), KeyFile: filepath.Join(s.keys, "client"), KnownHosts: filepath.Join(s.keys, "known_hosts")}
}

// Env is empty: SFTP takes nothing from the environment.
func (s *SSHD) Env() []string { return nil }

// Stop ends the server and deletes its keys and Dir. A connection that is open lasts until its client leaves.
func (s *SSHD) Stop() error { return errors.Join(s.process.Stop(), os.RemoveAll(s.keys)) }
