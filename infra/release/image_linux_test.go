package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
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
	runPod(t, c)
}

// runPod starts the container as the manual's Deployment does, but on the loopback address.
func runPod(t *testing.T, c container) {
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args  []string
						Ports []struct {
							Number int `yaml:"containerPort"`
						}
						Probe struct {
							Get struct{ Path string } `yaml:"httpGet"`
						} `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	must(t, yaml.Unmarshal(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(read(t, "../../docs", "kubernetes.md"))[1], &deployment))
	pod := deployment.Spec.Template.Spec.Containers[0]
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	listen, configuration := slices.Index(pod.Args, "--listen")+1, slices.Index(pod.Args, "--config")+1
	if pod.Args[listen] != fmt.Sprint(":", pod.Ports[0].Number) {
		t.Fatalf("the pod listens at %s, and is probed at %d", pod.Args[listen], pod.Ports[0].Number)
	}
	pod.Args[listen] = listener.Addr().String()

	testenv.Tool(t, "minio")
	server, err := emulator.StartMinIO(t.Context(), emulator.MinIOOptions{})
	must(t, err)
	defer func() { must(t, server.Stop()) }()
	path := filepath.Join(c.root, pod.Args[configuration])
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte("work: s3://lake/work\nflows: {orders: {source: {url: s3://lake/in}, table: {url: s3://lake/t}}}\n"), 0o644))
	if os.Geteuid() != 0 {
		pod.Args[configuration] = path
	}
	drop(t, server.Endpoint, server.Env(), "in/a.csv")

	var log bytes.Buffer
	cmd := c.command(t, pod.Args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(cmd.Env, server.Env()), &log, &log
	must(t, cmd.Start())
	get := func(path string) string {
		response, err := http.Get("http://" + listener.Addr().String() + path)
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // Less than all will not match.
		return fmt.Sprintf("%d %s", response.StatusCode, body)
	}
	loaded := false
	for began := time.Now(); !loaded && time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		loaded = strings.HasPrefix(get(pod.Probe.Get.Path), "200") && strings.Contains(get("/metrics"), `lakedrop_rows_total{flow="orders",kind="loaded"} 2`)
	}
	if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil || !loaded {
		t.Errorf("loaded: %t, %v\n%s", loaded, err, &log)
	}
}
