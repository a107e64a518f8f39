package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// push starts a registry, puts the image there as the manual says to, and returns a function that runs crane on it.
func push(t *testing.T, archive string) func(args ...string) string {
	program := testenv.Installed(t, "deploy/bin/crane")
	registry := exec.CommandContext(t.Context(), program, "registry", "serve", "--address", "127.0.0.1:0")
	log, err := registry.StderrPipe()
	must(t, err)
	must(t, registry.Start())
	t.Cleanup(func() { _ = registry.Wait() }) // It has been killed.
	first, err := bufio.NewReader(log).ReadString('\n')
	must(t, err)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	name, home := "127.0.0.1:"+regexp.MustCompile(`\d+$`).FindString(strings.TrimSpace(first))+"/lakedrop:1.2.3", t.TempDir()
	crane := func(args ...string) string {
		t.Helper()
		printed, err := runIn(t, home, []string{"HOME=" + home}, program, strings.Fields(strings.Replace(strings.Join(args, " "), "IMAGE", name, 1))...)
		must(t, err)
		return printed
	}
	crane("push", unpack(t, archive), "IMAGE")
	crane("validate", "--remote", "IMAGE")
	return crane
}

func TestTheImageHasBothArchitectures(t *testing.T) {
	r := release{version: "1.2.3", out: t.TempDir(), targets: targets, compiler: describer{}}
	must(t, r.run(t.Context(), io.Discard))
	crane := push(t, filepath.Join(r.out, "lakedrop_1.2.3_image.tar"))
	for _, platform := range []string{"linux/amd64", "linux/arm64"} {
		layers := filepath.Join(r.out, "layers.tar")
		crane("export", "--platform", platform, "IMAGE", layers)
		if got := string(read(t, unpack(t, layers), "bin/lakedrop")); got != platform+" 1.2.3" {
			t.Errorf("the image for %s holds the program for %s", platform, got)
		}
	}
}

// container is the unpacked layers of an image.
type container struct {
	root     string
	settings oci.ImageConfig
}

// command sees only the image's files, as its user. That takes root: without, it only starts in the image's folder.
func (c container) command(t *testing.T, args ...string) *exec.Cmd {
	user, err := strconv.ParseUint(strings.Split(c.settings.User, ":")[0], 10, 32)
	if err != nil || user == 0 {
		t.Fatalf("the image runs as %q", c.settings.User)
	}
	cmd := exec.CommandContext(t.Context(), c.settings.Entrypoint[0], args...)
	cmd.Dir, cmd.Env = c.settings.WorkingDir, c.settings.Env
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: c.root, Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
	} else {
		cmd.Path, cmd.Dir = filepath.Join(c.root, cmd.Path), filepath.Join(c.root, cmd.Dir)
	}
	return cmd
}

func runImage(t *testing.T, archive string) {
	crane, platform, layers := push(t, archive), "--platform=linux/"+runtime.GOARCH, filepath.Join(t.TempDir(), "layers.tar")
	var image oci.Image
	must(t, json.Unmarshal([]byte(crane("config", platform, "IMAGE")), &image))
	crane("export", platform, "IMAGE", layers)
	c := container{root: unpack(t, layers), settings: image.Config}
	must(t, os.Chmod(c.root, 0o755))

	if n := strings.Count(string(read(t, c.root, "etc/ssl/certs/ca-certificates.crt")), "BEGIN CERTIFICATE"); n < 80 {
		t.Errorf("the image trusts %d authorities", n)
	}
	must(t, os.WriteFile(filepath.Join(c.root, "data", "a.csv"), []byte("id,at\n1,2026-07-01 12:00:00\n"), 0o644))
	var printed []byte
	for _, args := range [][]string{{"load", "a.csv", "--table", "lake/t", "--timezone", "Asia/Tokyo"}, {"show", "lake/t"}} {
		var err error
		if printed, err = c.command(t, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, printed)
		}
	}
	if !strings.Contains(string(printed), "03:00:00") {
		t.Errorf("noon in Tokyo has loaded as\n%s", printed)
	}
}
