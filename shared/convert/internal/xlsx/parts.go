package xlsx

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"io"
	"net/url"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/charset"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// maxPart is the limit on each part that is read, but for sheets and texts. Years of pasting leave some workbooks that many styles.
const maxPart = 32 << 20

// parts is the zip that a workbook is.
type parts struct {
	*unpack.Zip
	source *unpack.Source
	byName map[string]*zip.File
}

// partName is the same for all the ways in which programs spell one.
func partName(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return path.Join("/", strings.ToLower(strings.ReplaceAll(name, `\`, "/")))
}

var declaredEncoding = lazy.Compile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)`)

// read gives a part's XML as UTF-8.
func (p *parts) read(part *zip.File, limit uint64, advice string) (io.Reader, io.Closer, error) {
	// Deflate makes nothing much larger.
	if part.UncompressedSize64 > limit || part.CompressedSize64 > 2*limit {
		return nil, nil, input.Refuse("the workbook's part %s is past the limit of %d MiB unpacked: %s", input.Quote(part.Name), limit>>20, advice)
	}
	if err := p.source.Unpacks(int64(part.UncompressedSize64)); err != nil {
		return nil, nil, err
	}
	body, err := p.Read(part)
	if err != nil {
		return nil, nil, err
	}
	if part.UncompressedSize64 > pieces*pieceSize && p.source.Workers > 1 {
		body = readAhead(body)
	}
	in, declared := bufio.NewReader(body), encoding.Nop
	start, _ := in.Peek(128) // A failure shows again in the next read.
	if found := declaredEncoding().FindSubmatch(start); found != nil {
		// .NET declares UTF-16 in what it then writes as UTF-8.
		if named, usual := charset.Find(string(found[1])); named != nil && !strings.HasPrefix(usual, "utf-") {
			declared = named
		}
	}
	if declared == encoding.Nop && len(start) > 0 && start[0] < 0xfe {
		return in, body, nil
	}
	return transform.NewReader(in, unicode.BOMOverride(declared.NewDecoder())), body, nil
}

func (p *parts) scan(ctx context.Context, part *zip.File, limit uint64, advice string) (*scanner, io.Closer, error) {
	in, body, err := p.read(part, limit, advice)
	return &scanner{ctx: ctx, in: in, data: make([]byte, 0, min(bufferSize, part.UncompressedSize64+1))}, body, err
}

// decode reads a small part into a struct. One that the workbook lacks leaves it empty.
func decode[T any](p *parts, name string) (into T, _ error) {
	part := p.byName[name]
	if part == nil || part.UncompressedSize64 == 0 {
		return into, nil
	}
	in, body, err := p.read(part, maxPart, "remove unused styles and names, or save the sheet in a workbook of its own")
	if err != nil {
		return into, err
	}
	defer body.Close()
	decoder := xml.NewDecoder(in)
	decoder.Strict, decoder.CharsetReader = false, func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if err = decoder.Decode(&into); err == nil {
		_, err = io.Copy(io.Discard, in) // The checksum comes at the end.
	}
	if err != nil {
		return into, p.Blame(err)
	}
	return into, nil
}

// link is a part's reference to another. Kind is the last word of its type, which Strict OOXML shares.
type link struct {
	ID     string `xml:"Id,attr"`
	Kind   string `xml:"Type,attr"`
	Target string `xml:",attr"`
}

// links gives those of a part, or for "/" of the package, with the names of their targets.
func (p *parts) links(from string) ([]link, error) {
	dir, name := path.Split(from)
	listed, err := decode[struct {
		All []link `xml:"Relationship"`
	}](p, dir+"_rels/"+name+".rels")
	for i, l := range listed.All {
		target := partName(dir + l.Target)
		// Some programs write a path from the root without its slash.
		if fromRoot := partName(l.Target); strings.IndexAny(l.Target, `/\`) == 0 || p.byName[target] == nil && p.byName[fromRoot] != nil {
			target = fromRoot
		}
		listed.All[i] = link{ID: l.ID, Kind: path.Base(l.Kind), Target: target}
	}
	return listed.All, err
}

// find gives the part that the first link of a kind leads to or, if there is none, the usual name.
func (p *parts) find(links []link, kind, usual string) string {
	for _, l := range links {
		if l.Kind == kind && p.byName[l.Target] != nil {
			return l.Target
		}
	}
	return usual
}
