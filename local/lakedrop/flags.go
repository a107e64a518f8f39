package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var errRepeated = errors.New("takes one value")

// single is the value of a flag that takes one. Left alone, a second would silently take the place of the first.
type single struct {
	pflag.Value
	given *string
}

func (s *single) Set(text string) error {
	if s.given != nil && *s.given != text {
		return errRepeated
	}
	s.given = &text
	return s.Value.Set(text)
}

// refuseRepeats makes it bad usage to give two values to any such flag of a command, or of those below it.
func refuseRepeats(cmd *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		// A list takes many, and a switch has no value to lose.
		if _, list := flag.Value.(pflag.SliceValue); !list && flag.NoOptDefVal == "" {
			flag.Value = &single{Value: flag.Value}
		}
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	for _, below := range cmd.Commands() {
		refuseRepeats(below)
	}
}
