package testenv

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	isolatedVariable = "LAKEDROP_TEST_ISOLATED"
	unityStartTime   = 10 * time.Minute
)

// UnityCatalog starts a server that checks no sign-in and has the catalog main, and returns its URL. Managed tables
// go to dir/managed, and external ones may lie in dir/ext.
//
// The server listens on every interface. So the test, which must not be a subtest, is run again in a process that has
// only loopback. In the first process the URL is empty, and the test is over.
func UnityCatalog(t *testing.T) (url, dir string) {
	t.Helper()
	java, jars := Tool(t, "java"), Installed(t, "unity")
	if os.Getenv(isolatedVariable) == "" {
		runIsolated(t)
		return "", ""
	}
	dir, url = t.TempDir(), "http://127.0.0.1:8080"
	conf := filepath.Join(dir, "etc", "conf")
	settings := "server.authorization=disable\nserver.managed-table.enabled=true\n" +
		fmt.Sprintf("server.external-local-roots=file://%[1]s/ext\nstorage-root.tables=file://%[1]s/managed\n", dir)
	const database = "hibernate.connection.driver_class=org.h2.Driver\nhibernate.connection.url=jdbc:h2:file:./etc/db/h2db;DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=30000\n"
	if err := errors.Join(raiseLoopback(), os.MkdirAll(conf, 0o750), os.WriteFile(filepath.Join(conf, "server.properties"), []byte(settings), 0o600),
		os.WriteFile(filepath.Join(conf, "hibernate.properties"), []byte(database), 0o600)); err != nil {
		t.Fatal(err)
	}
	server := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none",
			"-cp", filepath.Join(jars, "*"), "io.unitycatalog.server.UnityCatalogServer")
		cmd.Args, cmd.Dir, cmd.SysProcAttr = append(cmd.Args, args...), dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		return cmd
	}
	if out, err := server("--upgrade-schema").CombinedOutput(); err != nil {
		t.Fatalf("Unity Catalog made no database: %v\n%s", err, out)
	}
	var said strings.Builder
	cmd, ended := server("--port", "8080"), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &said, &said
	go func() {
		_ = cmd.Run() // It ends by being killed.
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for limit := time.After(unityStartTime); !makeCatalog(t, url); {
		select {
		case <-ended:
			t.Fatalf("Unity Catalog has ended:\n%s", &said)
		case <-limit:
			t.Fatal("Unity Catalog did not start")
		case <-time.After(200 * time.Millisecond):
		}
	}
	return url, dir
}

// makeCatalog first reads, which warms the server: a request to create that timed out could not safely be sent again.
func makeCatalog(t *testing.T, url string) bool {
	send := func(method, body string) bool {
		request, err := http.NewRequestWithContext(t.Context(), method, url+"/api/2.1/unity-catalog/catalogs", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	if !send(http.MethodGet, "") {
		return false
	}
	if !send(http.MethodPost, `{"name":"main"}`) {
		t.Log("the server was slow to make the catalog")
	}
	return true
}

func runIsolated(t *testing.T) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, chosen := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); chosen {
		pattern += "/" + subtests
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run", pattern)
	var said strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = startDir, append(os.Environ(), isolatedVariable+"=true"), &said, &said
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		missing(t, "no network namespace can be made: %v", err)
	}
	err = cmd.Wait()
	t.Log("\n" + said.String())
	if err != nil {
		t.Fatal(err)
	} else if !strings.Contains(said.String(), "--- PASS: "+t.Name()+" ") {
		missing(t, "the test did not run in its namespace")
	}
}

// raiseLoopback fails where there is any other way out.
func raiseLoopback() error {
	all, err := net.Interfaces()
	for _, one := range all {
		if one.Flags&net.FlagUp != 0 && one.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the interface %s is up", one.Name)
		}
	}
	socket, unopened := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	request, unnamed := unix.NewIfreq("lo")
	if err := errors.Join(err, unopened, unnamed); err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
