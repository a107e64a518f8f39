package unpack

import (
	"bytes"
	"regexp"
	"sync"
)

const (
	declaredXML = "an XML or HTML document"
	likelyXML   = declaredXML + ", by its first lines"
)

type documentForms struct{ declared, web, rich, tagged, cells *regexp.Regexp }

var documents = sync.OnceValue(func() documentForms {
	const name = `[^\x00-@\[-^{-~][^\s<>/=,;|"']*`
	return documentForms{
		declared: regexp.MustCompile(`^\s*<(?i:\?xml|!doctype\s|(?:html|table)[\s>])`),
		web:      regexp.MustCompile(`^(?:[\w-]+:.*\n(?:[ \t].*\n)*)*(?i:MIME-Version: *1\.0|Content-Type: *multipart/)`),
		rich:     regexp.MustCompile(`^(?:\{\\rtf|ID;P.*\n[PFBCO];)`),
		// A tag alone is not enough: exports of quotes and trades have headers such as <DATE>,<OPEN>.
		tagged: regexp.MustCompile(`^\s*<(?:!--|\?` + name + `\s|` + name + `(?:\s+` + name + `\s*=\s*["']|\s*/>|>(?:\s*\n\s*)?<[^\s\d<>=-]|>[^<]*</|>[^,;|\t][\s\S]*</` + name + `>\s*(?:<|$)))`),
		cells:  regexp.MustCompile(`^\s*.*(?:</` + name + `|/)>(?:[,;|]|\t[^<\s])`),
	}
})

// document names the kind of text, other than rows, that a file starts like, or returns "". Systems
// that export "to Excel" write most of them.
func document(start []byte) string {
	// Without their zeros and byte order marks, UTF-16 and UTF-32 spell these as UTF-8 does.
	text := bytes.ReplaceAll(start[:min(len(start), 4*sniffSize)], []byte{0}, nil)
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		text = bytes.TrimPrefix(text, []byte(mark))
	}
	switch forms := documents(); {
	case forms.declared.Match(text):
		return declaredXML
	case forms.web.Match(text):
		return "an MHTML web page or an e-mail"
	case forms.rich.Match(text):
		return "an RTF document or a SYLK sheet"
	case forms.tagged.Match(text) && !forms.cells.Match(text):
		return likelyXML
	}
	return ""
}
