// Package emulator starts stand-ins for the clouds' stores on 127.0.0.1, for tests and local trials.
package emulator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// ErrNotInstalled means that a server is not on PATH. The error says how to install it.
var ErrNotInstalled = errors.New("is not on PATH")

const (
	startTime = 2 * time.Minute
	pollEvery = 50 * time.Millisecond
)

var (
	errExited = errors.New("the server stopped while starting")
	// errRefused marks a failure of prepare that waiting will not mend.
	errRefused = errors.New("the server is up, but refused")
)

// program says how to run one kind of server.
type program struct {
	name    string
	install string
	ports   int
	// command gives the arguments and extra environment for a scratch folder and free ports.
	command func(dir string, ports []string) (args, env []string)
	// prepare is repeated until it succeeds. It uses the server's keys, so that a stranger who took
	// the port is not mistaken for the server.
	prepare func(ctx context.Context, ports []string) error
}

// process is a running server with its scratch folder.
type process struct {
	cmd    *exec.Cmd
	dir    string
	ports  []string
	exited chan struct{}
}

func (p program) start(ctx context.Context) (*process, error) {
	path, err := exec.LookPath(p.name)
	if err != nil {
		return nil, fmt.Errorf("%s %w: install it with `%s`", p.name, ErrNotInstalled, p.install)
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	// Another process may take a free port before the server binds it.
	for attempt := 1; ; attempt++ {
		server, err := p.attempt(ctx, path)
		if err == nil {
			return server, nil
		}
		if !errors.Is(err, errExited) || attempt == 3 {
			return nil, fmt.Errorf("start %s: %w", p.name, err)
		}
	}
}

func (p program) attempt(ctx context.Context, path string) (*process, error) {
	ports, err := freePorts(p.ports)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "lakedrop-"+p.name+"-")
	if err != nil {
		return nil, err
	}
	args, env := p.command(dir, ports)
	server := &process{cmd: exec.Command(path, args...), dir: dir, ports: ports, exited: make(chan struct{})}
	server.cmd.Dir, server.cmd.Env = dir, append(os.Environ(), env...)
	if err := server.launch(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := server.await(ctx, p.prepare); err != nil {
		output, readErr := os.ReadFile(server.logPath())
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, output), readErr, server.Stop())
	}
	return server, nil
}

func (p *process) logPath() string { return filepath.Join(p.dir, "server.log") }

func (p *process) launch() error {
	log, err := os.Create(p.logPath())
	if err != nil {
		return err
	}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = log, log, dieWithParent()
	started := make(chan error)
	go func() {
		// Linux ties the child to the thread that started it, so that thread has to outlive it.
		runtime.LockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		_ = log.Close() // Only the child writes to it.
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // Its log says more than its status.
		}
	}()
	return <-started
}

func (p *process) await(ctx context.Context, prepare func(context.Context, []string) error) error {
	for {
		err := prepare(ctx, p.ports)
		if err == nil || errors.Is(err, errRefused) {
			return err
		}
		select {
		case <-p.exited:
			return errExited
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pollEvery):
		}
	}
}

// Stop ends the server and deletes all that it stored. It may be called again.
func (p *process) Stop() error {
	select {
	case <-p.exited:
	default:
		if err := kill(p.cmd.Process); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
		<-p.exited
	}
	return os.RemoveAll(p.dir)
}

func freePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // Held to the end, so that the ports differ.
		ports[i] = fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// send makes a request that creates something. What is there already (409) is as good.
func send(request *http.Request) error {
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusConflict {
		return fmt.Errorf("%s %s: %s: %s", request.Method, request.URL.Path, response.Status, body)
	}
	return err
}
