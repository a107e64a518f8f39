package testenv

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// MiniStack starts an emulator of an AWS account with one bucket, on the same terms as [MinIO].
func MiniStack(t testing.TB) *emulator.MiniStack {
	t.Helper()
	server, err := emulator.StartMiniStack(t.Context(), emulator.MiniStackOptions{Path: Installed(t, "ministack/bin/ministack")})
	adopt(t, server, err)
	return server
}
