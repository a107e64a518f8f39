// Package charset finds an encoding by name, and turns its bytes into text.
package charset

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

// Find takes a WHATWG name or, failing that, an IANA one. It returns the encoding's usual name, or
// nil if there is no decoder for it.
func Find(name string) (_ encoding.Encoding, usual string) {
	// WHATWG maps the names of encodings that it has withdrawn to one that decodes nothing.
	if found, err := htmlindex.Get(name); err == nil && found != encoding.Replacement {
		usual, _ = htmlindex.Name(found) // It came from that index.
		return found, usual
	}
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		return nil, ""
	}
	usual, _ = ianaindex.IANA.Name(found) // As above.
	return found, strings.ToLower(usual)
}
