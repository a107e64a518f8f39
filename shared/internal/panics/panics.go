// Package panics keeps a panic on a goroutine of one file's step from ending the process.
package panics

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// ErrPanic marks the error that Catch makes of a panic.
var ErrPanic = errors.New("a fault in lakedrop itself")

// Catch calls do, and returns its error, or its panic as one that says where it was raised.
func Catch(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v (in %s)", ErrPanic, cause, origin())
		}
	}()
	return do()
}

// origin names the function that panicked, which is the first outside the runtime and this package.
func origin() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s, line %d", frame.Function, frame.Line)
		}
	}
}
