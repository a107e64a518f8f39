package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// decode reads a small part's XML into a struct.
func decode[T any](b *book, part *zip.File) (into T, _ error) {
	if err := checkSize(part, maxPart, "save the sheet in a workbook of its own"); err != nil {
		return into, err
	}
	body, err := b.Read(part)
	if err != nil {
		return into, err
	}
	defer body.Close()
	if err := xml.NewDecoder(body).Decode(&into); err != nil {
		return into, b.Blame(err)
	}
	return into, nil
}

// links gives the parts of one kind that a part in dir refers to, by their ids.
func (b *book) links(part *zip.File, dir, kind string) (map[string]string, error) {
	links, err := decode[struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}](b, part)
	targets := map[string]string{}
	for _, link := range links.All {
		if target, absolute := strings.CutPrefix(link.Target, "/"); absolute && strings.HasSuffix(link.Type, kind) {
			targets[link.ID] = target
		} else if strings.HasSuffix(link.Type, kind) {
			targets[link.ID] = path.Join(dir, target)
		}
	}
	return targets, err
}

// hasTotalsAt reports whether one of the sheet's tables ends in a row of totals with that number.
func (b *book) hasTotalsAt(s sheet, row int) (bool, error) {
	dir, name := path.Split(strings.ToLower(strings.ReplaceAll(s.part.Name, `\`, "/")))
	part := b.parts[dir+"_rels/"+name+".rels"]
	if part == nil {
		return false, nil
	}
	targets, err := b.links(part, dir, "/table")
	if err != nil {
		return false, err
	}
	for _, target := range slices.Compact(slices.Sorted(maps.Values(targets))) {
		if part = b.parts[strings.ToLower(target)]; part == nil {
			continue
		}
		table, err := decode[struct {
			Range  string `xml:"ref,attr"`
			Totals int    `xml:"totalsRowCount,attr"`
		}](b, part)
		if err != nil {
			return false, err
		}
		_, end, _ := strings.Cut(table.Range, ":")
		if _, last, err := excelize.CellNameToCoordinates(end); err == nil && table.Totals > 0 && last == row {
			return true, nil
		}
	}
	return false, nil
}
