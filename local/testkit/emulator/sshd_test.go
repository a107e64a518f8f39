package emulator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestARefusedSignInEndsTheStart(t *testing.T) {
	keys := t.TempDir()
	s := &SSHD{Dir: filepath.Join(keys, "files"), keys: keys, user: "lakedrop-no-such-user"}
	err := s.start(t.Context())
	// testenv imports this package, so its rule for a missing tool cannot be used here.
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if !errors.Is(err, errRefused) || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
