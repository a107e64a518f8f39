package unpack

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

const (
	declaredXML = "an XML or HTML document"
	likelyXML   = declaredXML + ", by its first lines"
)

const tagName = `[^\x00-@\[-^{-~][^\s<>/=,;|"']*`

var (
	declaredStart = lazy.Compile(`^\s*<(?i:\?xml|!doctype\s|(?:html|table)[\s>])`)
	webStart      = lazy.Compile(`^(?:[\w-]+:.*\n(?:[ \t].*\n)*)*(?i:MIME-Version: *1\.0|Content-Type: *multipart/)`)
	richStart     = lazy.Compile(`^(?:\{\\rtf|ID;P.*\n[PFBCO];)`)
	// A tag alone is not enough: exports of quotes and trades have headers such as <DATE>,<OPEN>.
	taggedStart = lazy.Compile(`^\s*<(?:!--|\?` + tagName + `\s|` + tagName + `(?:\s+` + tagName + `\s*=\s*["']|\s*/>|>(?:\s*\n\s*)?<[^\s\d<>=-]|>[^<]*</|>[^,;|\t][\s\S]*</` + tagName + `>\s*(?:<|$)))`)
	cellsStart  = lazy.Compile(`^\s*.*(?:</` + tagName + `|/)>(?:[,;|]|\t[^<\s])`)
)

// document names the kind of text, other than rows, that a file starts like, or returns "". Systems
// that export "to Excel" write most of them.
func document(start []byte) string {
	// Without their zeros and byte order marks, UTF-16 and UTF-32 spell these as UTF-8 does.
	text := bytes.ReplaceAll(start[:min(len(start), 4*sniffSize)], []byte{0}, nil)
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		text = bytes.TrimPrefix(text, []byte(mark))
	}
	switch {
	case declaredStart.Match(text):
		return declaredXML
	case webStart.Match(text):
		return "an MHTML web page or an e-mail"
	case richStart.Match(text):
		return "an RTF document or a SYLK sheet"
	case taggedStart.Match(text) && !cellsStart.Match(text):
		return likelyXML
	}
	return ""
}
