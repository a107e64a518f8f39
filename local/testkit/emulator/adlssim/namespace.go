package adlssim

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

const (
	owner = "$superuser"
	// maxPath is the service's limit, in characters.
	maxPath = 1024
)

// node is a file or a directory. Its data is replaced, never changed, so replies may share it.
type node struct {
	dir      bool
	data     []byte
	etag     string
	modified time.Time
	// appended is what the dfs API has sent and not yet flushed, by position.
	appended map[int64][]byte
	// blocks are those that the Blob API made the file of. They are nil for a file of the dfs API.
	blocks map[string][]byte
	// encoding is the Content-Encoding that its writer labelled it with.
	encoding string
}

type namespace struct {
	nodes map[string]*node
	// staged holds each name's uncommitted blocks.
	staged map[string]map[string][]byte
	writes int64
}

func newNamespace() namespace {
	return namespace{nodes: map[string]*node{}, staged: map[string]map[string][]byte{}}
}

func validPath(name string) bool {
	return name != "" && path.Clean("/"+name) == "/"+name && len([]rune(name)) <= maxPath
}

func (ns *namespace) touch(n *node) {
	ns.writes++
	n.etag, n.modified = fmt.Sprintf("0x8DE%012X", ns.writes), time.Now().UTC()
}

// place puts a new node at name, making the directories above it.
func (ns *namespace) place(name string, n *node) *reply {
	if old := ns.nodes[name]; old != nil && old.dir != n.dir {
		return refuse(http.StatusConflict, "PathConflict")
	}
	if parent := path.Dir(name); parent != "." && !ns.isDir(parent) {
		if answer := ns.place(parent, &node{dir: true}); answer.status != http.StatusCreated {
			return answer
		}
	}
	ns.touch(n)
	ns.nodes[name] = n
	return n.reply(http.StatusCreated)
}

func (ns *namespace) isDir(name string) bool {
	return name == "." || name == "" || ns.nodes[name] != nil && ns.nodes[name].dir
}

func (n *node) reply(status int) *reply {
	return &reply{status: status, header: map[string]string{
		"ETag":          `"` + n.etag + `"`,
		"Last-Modified": n.modified.Format(http.TimeFormat),
	}}
}

func (n *node) permissions() string {
	if n.dir {
		return "rwxr-x---"
	}
	return "rw-r-----"
}

func (n *node) matches(etag string) bool {
	return n != nil && (etag == "*" || strings.Trim(etag, `"`) == n.etag)
}

// unmet checks a request's conditions against a node, which may be nil.
func (n *node) unmet(r request, existsCode string) *reply {
	match, noneMatch := r.Header.Get("If-Match"), r.Header.Get("If-None-Match")
	switch {
	case match != "" && noneMatch != "":
		return refuse(http.StatusBadRequest, "MultipleConditionHeadersNotSupported")
	case noneMatch == "*" && n != nil:
		return refuse(http.StatusConflict, existsCode)
	case match != "" && !n.matches(match), n.matches(noneMatch):
		return refuse(http.StatusPreconditionFailed, "ConditionNotMet")
	}
	return nil
}
