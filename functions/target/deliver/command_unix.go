//go:build unix

package deliver

import (
	"os/exec"
	"syscall"
)

// killWithChildren makes the time limit end whatever the command has started, too.
func killWithChildren(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
