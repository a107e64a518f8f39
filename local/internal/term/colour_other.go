//go:build !windows

package term

import "os"

func enableColour(*os.File) bool { return true }
