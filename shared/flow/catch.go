package flow

import "github.com/lakedrop/lakedrop/shared/internal/panics"

// Catch calls do, and returns a panic as an ErrPanic. It is Guard for work whose failure is not the flow's.
func Catch(do func() error) error { return panics.Catch(do) }
