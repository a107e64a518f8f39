//go:build !linux

package emulator

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

// Only Linux can tie a child to its parent. Elsewhere they share the terminal's interrupt.
func dieWithParent() *syscall.SysProcAttr { return nil }

func kill(p *os.Process) error {
	if runtime.GOOS == "windows" {
		// npm installs Azurite behind a batch file, whose child would live on.
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
	}
	return p.Kill()
}

// Tests run as root only in Linux containers.
func dropRoot(*exec.Cmd) {}

func handOver(string) error { return nil }
