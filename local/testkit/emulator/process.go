// Package emulator starts stand-ins for the clouds' stores on 127.0.0.1, for tests and local trials.
package emulator

import (
	"cmp"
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
	"strings"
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
	// path, if set, is where the program lies off PATH.
	path string
	// unprivileged says that the server refuses to run as root.
	unprivileged bool
	// quit, if set, ends the server together with its children, which killing it would not.
	quit os.Signal
	// setup, if set, fills the scratch folder before the server starts.
	setup func(ctx context.Context, dir string, ports []string) error
	// command gives the arguments and extra environment for a scratch folder and free ports.
	command func(dir string, ports []string) (args, env []string)
	// prepare is repeated until it succeeds. It uses the server's keys, so that a stranger who took
	// the port is not mistaken for the server.
	prepare func(ctx context.Context, ports []string) error
}

// process is a running server with its scratch folder.
type process struct {
	program program
	cmd     *exec.Cmd
	dir     string
	ports   []string
	exited  chan struct{}
}

func (p program) start(ctx context.Context) (*process, error) {
	path, err := exec.LookPath(cmp.Or(p.path, p.name))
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
	p.path = path
	server := &process{program: p, dir: dir, ports: ports}
	if p.setup != nil {
		err = p.setup(ctx, dir, ports)
	}
	if err == nil {
		err = server.launch()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := server.await(ctx, p.prepare); err != nil {
		log, readErr := os.ReadFile(server.logPath())
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, log), readErr, server.Stop())
	}
	return server, nil
}

func (p *process) logPath() string { return filepath.Join(p.dir, "server.log") }

func (p *process) launch() error {
	log, err := os.Create(p.logPath())
	if err != nil {
		return err
	}
	args, env := p.program.command(p.dir, p.ports)
	p.cmd, p.exited = exec.Command(p.program.path, args...), make(chan struct{})
	p.cmd.Dir, p.cmd.Env = p.dir, append(os.Environ(), env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = log, log, dieWithParent()
	if p.program.unprivileged {
		dropRoot(p.cmd)
	}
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
	if err := p.halt(); err != nil {
		return err
	}
	return os.RemoveAll(p.dir)
}

// halt ends the server without warning, and keeps what it stored.
func (p *process) halt() error {
	select {
	case <-p.exited:
		return nil
	default:
	}
	if p.program.quit == nil || p.cmd.Process.Signal(p.program.quit) != nil {
		if err := kill(p.cmd.Process); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	<-p.exited
	return nil
}

// resume starts a halted server on its old ports and data.
func (p *process) resume(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	if err := p.launch(); err != nil {
		return err
	}
	if err := p.await(ctx, p.program.prepare); err != nil {
		log, readErr := os.ReadFile(p.logPath())
		return errors.Join(fmt.Errorf("start %s again: %w\n%s", p.program.name, err, log), readErr)
	}
	return nil
}

// output runs a short command, and puts what it complained of in the error.
func output(cmd *exec.Cmd) (string, error) {
	var complaint strings.Builder
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, printed, &complaint)
	}
	return string(printed), nil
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
