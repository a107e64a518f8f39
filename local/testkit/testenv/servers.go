package testenv

import (
	"errors"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/emulator/adlssim"
)

// MinIO starts a server with one bucket, until the test ends. Its Env is set for as long, so the
// test cannot be parallel; its subtests can.
func MinIO(t testing.TB) *emulator.MinIO {
	t.Helper()
	server, err := emulator.StartMinIO(t.Context(), emulator.MinIOOptions{})
	adopt(t, server, err)
	return server
}

// Azurite starts a server with one container and the named queues, on the same terms as [MinIO].
func Azurite(t testing.TB, queues ...string) *emulator.Azurite {
	t.Helper()
	server, err := emulator.StartAzurite(t.Context(), queues...)
	adopt(t, server, err)
	return server
}

// ADLSSimulation starts a simulation of an ADLS Gen2 account, on the same terms as [MinIO]. It
// runs in the test's process and needs no tool.
func ADLSSimulation(t testing.TB) *adlssim.Server {
	t.Helper()
	server := adlssim.Start()
	adopt(t, server, nil)
	return server
}

type server interface {
	Env() []string
	Stop() error
}

func adopt(t testing.TB, s server, startErr error) {
	t.Helper()
	if errors.Is(startErr, emulator.ErrNotInstalled) {
		missing(t, "%v", startErr)
	}
	if startErr != nil {
		t.Fatal(startErr)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
