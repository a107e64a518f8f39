package unpack

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// This file has what an output finds out about a file that it shares with others.

// sharers gives what says of a member of data which outputs take it, in any case. That is nil for a flow without outputs.
func sharers(all *config.Sharing) (of func(name string) *config.Sharing, _ error) {
	if all == nil {
		return func(string) *config.Sharing { return nil }, nil
	}
	patterns := make([]*regexp.Regexp, len(all.Members))
	for i, members := range all.Members {
		wanted, err := (&config.Format{Members: cmp.Or(members, "(?s).*")}).MemberPattern()
		if err == nil {
			patterns[i], err = regexp.Compile("(?i)" + wanted.String())
		}
		if err != nil {
			return nil, err
		}
	}
	return func(name string) *config.Sharing {
		own := &config.Sharing{Optional: all.Optional}
		for i, pattern := range patterns {
			if pattern.MatchString(name) {
				own.Members, own.Lines = append(own.Members, all.Members[i]), append(own.Lines, all.Lines[i])
			}
		}
		return own
	}, nil
}

// CheckLone holds the name of a file that is no archive against the outputs' members, as if it were the only one.
func (s *Source) CheckLone(name string) error {
	of, err := sharers(s.Format.Sharing)
	if err != nil {
		return err
	}
	takers := of(name)
	if plain := of(Unwrapped(name)); len(plain.Members) > len(takers.Members) {
		takers = plain
	}
	switch {
	case len(takers.Members) == 0:
		return input.Refuse("the file is no archive, and no output's format.members matches its own name")
	case !slices.Contains(takers.Members, s.Format.Members):
		return input.RefuseAbsent("the file is no archive, and format.members does not match its own name")
	}
	s.Format.Sharing = takers
	return nil
}

// share gives the lines those of the other outputs, unless one of them takes all.
func (l *Lines) share(sharing *config.Sharing) error {
	if sharing == nil || slices.Contains(sharing.Lines, "") {
		return nil
	}
	for _, pattern := range sharing.Lines {
		other, err := (&Source{Format: config.Format{Lines: pattern}}).Lines()
		if err != nil {
			return err
		}
		l.shared = append(l.shared, other)
	}
	return nil
}

// Stray adds a record that has not been taken to those of a chunk that no output takes, if it is one.
func (l *Lines) Stray(strays []input.Row, record []byte, line int64) []input.Row {
	if len(l.shared) == 0 || slices.ContainsFunc(l.shared, func(other *Lines) bool { return other.Take(record) }) {
		return strays
	}
	return append(strays, input.Row{ID: line, Line: line, Raw: bytes.Clone(record)})
}
