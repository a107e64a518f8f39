package e2e

import "github.com/lakedrop/lakedrop/local/internal/released"

// releasedCommandLine is commandLine for the released binary.
func (s *site) releasedCommandLine() []string {
	line := s.commandLine()
	line[0] = released.Need(s.t, released.Program)
	return line
}
