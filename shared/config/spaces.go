package config

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// oddSpace finds a space that YAML takes for a letter, where it wants a plain one: in the indentation,
// or round a key. Text copied from a web page or a chat has them.
var oddSpace = lazy.Compile(`^[ -]*[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]|(^[ -]*|[{,] *)[\w.-]+(: *)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]|^[^"'#]*[{,] *[\x{a0}\x{202f}]`)

// blameOddSpace gives the true cause of a fault in a file that has such a space.
func blameOddSpace(data []byte, fault *Error) *Error {
	text, err := asText(data)
	if fault == nil || err != nil {
		return fault
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if oddSpace.Match(line) && !bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("#")) {
			return &Error{Line: i + 1, Message: "the line has a no-break space, or another that only looks like a plain one, as text copied from a web page often does: type it again"}
		}
	}
	return fault
}
