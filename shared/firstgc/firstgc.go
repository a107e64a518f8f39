// Package firstgc puts off a program's first garbage collection until the heap has 32 MB, in place of
// Go's 4. Otherwise the libraries' own start-up sets off two, and a small file three more.
//
// It imports so little that it is initialised before those libraries. GOGC, if set, has the last word.
package firstgc

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// percent scales Go's smallest heap goal of 4 MB too.
const percent = 800

var restore = func() {}

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(percent)
	restore = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	// The first collection finds this object unused. It is too large to share its place with others.
	runtime.AddCleanup(new([32]byte), func(struct{}) { restore() }, struct{}{})
}

// Restore returns to the usual pace at once. Whoever sets a pace of their own calls it first.
func Restore() { restore() }
