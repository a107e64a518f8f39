package term

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableColour asks the console to obey escape sequences, which it otherwise shows.
func enableColour(file *os.File) bool {
	var mode uint32
	console := windows.Handle(file.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
