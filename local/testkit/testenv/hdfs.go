package testenv

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// HDFS starts a KDC, a name node and a data node, until the test ends. That takes several seconds,
// so a package's tests should share one.
func HDFS(t testing.TB) *emulator.HDFS {
	t.Helper()
	cluster, err := emulator.StartHDFS(t.Context(), Installed(t, "hadoop"))
	adopt(t, cluster, err)
	return cluster
}
