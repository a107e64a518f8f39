package testenv

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// SSHD starts OpenSSH for SFTP, until the test ends. Debian has it in /usr/sbin, which must be on PATH.
func SSHD(t testing.TB) *emulator.SSHD {
	t.Helper()
	server, err := emulator.StartSSHD(t.Context())
	adopt(t, server, err)
	return server
}
