package xml

import (
	"bytes"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// route is the path of the records, with a point after each name.
type route string

// step follows an element from so far along the route. It gives -1 off the route.
func (r route) step(along int, local string) int {
	if along < 0 || along+len(local) >= len(r) || r[along+len(local)] != '.' || string(r[along:along+len(local)]) != local {
		return -1
	}
	return along + len(local) + 1
}

// enclosing is an open element that is neither a record nor inside one.
type enclosing struct {
	// name has its prefix.
	name  string
	along int
	head  head
}

// alongRoute says how far along the route the innermost of the open elements is.
func alongRoute(open []enclosing) int {
	if len(open) == 0 {
		return 0
	}
	return open[len(open)-1].along
}

func localName(name string) string {
	if prefix, local, found := strings.Cut(name, ":"); found && prefix != "" && local != "" {
		return local
	}
	return name
}

// position is what a chunk's parser has to know of the text before it.
type position struct {
	open    []enclosing
	records int64
}

// cut finds the end of the last tag that is outside every record, after at most limit of those. It only
// pairs tags, and stops at the first that is amiss: whoever parses the chunk says what is wrong.
func (r route) cut(data []byte, from position, limit int, known *input.Names) (cut int, after position) {
	after = position{append([]enclosing(nil), from.open...), from.records}
	// inside has the names of the open record, and of what is open in it.
	var inside [][]byte
	for at := 0; after.records-from.records < int64(limit); {
		skipped := bytes.IndexByte(data[at:], '<')
		if skipped < 0 {
			break
		}
		tag := data[at+skipped:]
		name, size := scanTag(tag)
		if size == 0 {
			break
		}
		at += skipped + size
		closes, empty, last := tag[1] == '/', tag[size-2] == '/', len(after.open)-1
		switch {
		case name == nil:
		case len(after.open)+len(inside) > input.MaxNesting:
			return at, after
		case closes && len(inside) > 0 && bytes.Equal(name, inside[len(inside)-1]):
			if inside = inside[:len(inside)-1]; len(inside) == 0 {
				after.records++
			}
		case closes && len(inside) == 0 && last >= 0 && string(name) == after.open[last].name:
			after.open = after.open[:last]
		case closes:
			return at, after
		case len(inside) > 0 && empty:
		case len(inside) > 0:
			inside = append(inside, name)
		default:
			along := r.step(alongRoute(after.open), localName(string(name)))
			if along >= 0 {
				endHead(after.open, data, at-size)
			}
			switch {
			case along == len(r) && empty:
				after.records++
			case along == len(r):
				inside = append(inside, name)
			case !empty:
				after.open = append(after.open, enclose(string(name), along, at-size, known))
			}
		}
		if len(inside) == 0 {
			cut = at
		}
	}
	for i := range after.open {
		after.open[i].head.extend(data, cut)
	}
	return cut, after
}

var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true}

// scanTag measures the markup that tag starts with. The size is 0 if it is not whole, and the name nil unless it is an element's.
func scanTag(tag []byte) (name []byte, size int) {
	if len(tag) < len("<a>") {
		return nil, 0
	}
	if tag[1] == '!' || tag[1] == '?' {
		return nil, scanOther(tag)
	}
	start := 1
	if tag[1] == '/' {
		start++
	}
	end := start
	for end < len(tag) && !endsName[tag[end]] {
		end++
	}
	for at := end; at < len(tag); at++ {
		switch c := tag[at]; c {
		case '>':
			return tag[start:end], at + 1
		case '"', '\'':
			// No value holds a <, so a quote that is never closed ends there, for the parser to refuse.
			for at++; at < len(tag) && tag[at] != c; at++ {
				if tag[at] == '<' {
					return tag[start:end], at + 1
				}
			}
		}
	}
	return nil, 0
}

func scanOther(tag []byte) int {
	for _, marks := range [...][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}, {"<!", ">"}} {
		if inner, opens := bytes.CutPrefix(tag, []byte(marks[0])); opens {
			if end := bytes.Index(inner, []byte(marks[1])); end >= 0 {
				return len(marks[0]) + end + len(marks[1])
			}
			break
		}
	}
	return 0
}
