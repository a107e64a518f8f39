package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	landing      = "landing"
	lake         = "lake"
	fallbackName = "data"
	longestName  = 40
	// namesTried bounds the search for folders that are not in use.
	namesTried = 100
)

var (
	notInName = lazy.Compile(`[^a-z0-9]+`)
	// Tomorrow's file has another date or number in its name, and belongs to the same flow.
	serial = lazy.Compile(`^[\d_]*_|_[\d_]*$|\d{4}[\d_]*$`)
)

// places says where a new flow's files are.
type places struct {
	flow string
	// source is relative to the configuration, with slashes.
	source string
	// landedName is the sample's name in the source.
	landedName string
	// holdsSample says that the sample itself lies in the source, and present that it or its copy does.
	holdsSample, present bool
}

// choosePlaces gives the flow a source in which no file is a stranger, since a run loads and moves
// all that is there, and a table folder that is not in use.
func choosePlaces(ctx context.Context, dir string, r Request) (places, error) {
	base, tries := r.Flow, 1
	if base == "" {
		base, tries = flowName(cmp.Or(r.namedAfter, r.Sample.Object.Key)), namesTried
	} else if fault := checkName(base); fault != nil {
		return places{}, Refusal("--flow: " + fault.Message)
	}
	for n := 1; n <= tries; n++ {
		p := places{flow: base, landedName: landedName(r.Sample.Object.Key)}
		if n > 1 {
			p.flow = fmt.Sprintf("%s_%d", base, n)
		}
		p.source = landing + "/" + p.flow
		if own, usable := ownFolder(dir, r, p); usable {
			p.source, p.holdsSample, p.present = own, true, true
		} else {
			p.present = holdsOnlyCopy(ctx, filepath.Join(dir, p.source), p.landedName, r)
		}
		if (p.present || vacant(filepath.Join(dir, p.source))) && vacant(filepath.Join(dir, lake, p.flow)) {
			return p, nil
		}
	}
	return places{}, Refusal(fmt.Sprintf("%s/%s or %s/%[2]s is in use: give the flow another name with --flow", landing, base, lake))
}

// ownFolder returns the sample's folder if that was plainly meant as the source: it is the flow's
// landing folder, or another landing folder with nothing else in it.
func ownFolder(dir string, r Request, p places) (string, bool) {
	home, _ := store.Parse(dir)
	own, inside := home.Rel(r.Sample.Folder.Location())
	if !inside || !strings.HasPrefix(own+"/", landing+"/") || p.landedName != r.Sample.Object.Key {
		return "", false
	}
	entries, _ := os.ReadDir(r.Sample.Folder.URL(""))
	return own, own == p.source || len(entries) == 1
}

// holdsOnlyCopy recognises what an earlier init has left.
func holdsOnlyCopy(ctx context.Context, source, name string, r Request) bool {
	if entries, _ := os.ReadDir(source); len(entries) != 1 {
		return false
	}
	file, err := os.Open(filepath.Join(source, name))
	if err != nil {
		return false
	}
	defer file.Close()
	hash := ledger.NewHash()
	if _, err := file.WriteTo(hash); err != nil {
		return false
	}
	wanted, err := ledger.HashOf(ctx, r.Sample.Folder, r.Sample.Object)
	return err == nil && hash.String() == wanted
}

func vacant(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist))
}

// landedName is the sample's name, unless a flow would take that for hidden or unfinished.
func landedName(name string) string {
	source := config.NewFlow("").Source
	source.URL = landing
	if matcher, err := source.Matcher(); err == nil && matcher.Matches(name) && filepath.IsLocal(name) {
		return name
	}
	if strings.HasPrefix(name, ".") {
		return landedName("sample" + name)
	}
	// Such a name says nothing of the file's type, so it has been read as this will be.
	return "sample"
}

func flowName(file string) string {
	stem, _, _ := strings.Cut(strings.TrimLeft(path.Base(file), "."), ".")
	name := serial.ReplaceAllString(notInName.ReplaceAllString(strings.ToLower(stem), "_"), "")
	name = strings.Trim(name[:min(len(name), longestName)], "_")
	if name == "" || checkName(name) != nil {
		return fallbackName
	}
	return name
}

// checkName leaves the rules for a flow's name to the configuration.
func checkName(name string) *config.Error {
	_, err := config.Parse(fmt.Appendf(nil, "flows:\n  %s: {source: {url: s3://a/a}, table: {url: s3://a/b}}\n", quote(name)), ".")
	fault, _ := errors.AsType[*config.Error](err)
	return fault
}
