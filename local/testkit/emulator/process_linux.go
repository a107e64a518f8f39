package emulator

import (
	"os"
	"os/exec"
	"syscall"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func kill(p *os.Process) error { return p.Kill() }

// nobody is the id that Linux keeps for an account without rights.
const nobody = 65534

// dropRoot has a command run as nobody if this process is root's.
func dropRoot(cmd *exec.Cmd) {
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = dieWithParent()
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}

// handOver gives a folder to the account that dropRoot chooses.
func handOver(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}
