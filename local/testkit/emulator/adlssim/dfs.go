package adlssim

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

func (ns *namespace) create(r request, dir bool) *reply {
	if len(r.body) > 0 {
		return refuse(http.StatusBadRequest, "ContentLengthMustBeZero")
	}
	if refusal := ns.nodes[r.path].unmet(r, "PathAlreadyExists"); refusal != nil {
		return refusal
	}
	return ns.place(r.path, &node{dir: dir})
}

// writable finds the file and the position of an append or a flush.
func (ns *namespace) writable(r request) (*node, int64, *reply) {
	n := ns.nodes[r.path]
	position, err := strconv.ParseInt(r.param("position"), 10, 64)
	switch {
	case err != nil || position < 0:
		return nil, 0, refuse(http.StatusBadRequest, "InvalidQueryParameterValue")
	case n == nil:
		return nil, 0, refuse(http.StatusNotFound, "PathNotFound")
	case n.dir:
		return nil, 0, refuse(http.StatusConflict, "PathConflict")
	case n.blocks != nil:
		return nil, 0, refuse(http.StatusConflict, "InvalidFlushOperation")
	}
	return n, position, nil
}

func (ns *namespace) append(r request) *reply {
	n, position, refusal := ns.writable(r)
	switch {
	case refusal != nil:
		return refusal
	case len(r.body) == 0:
		return refuse(http.StatusBadRequest, "InvalidHeaderValue")
	case position < int64(len(n.data)):
		return refuse(http.StatusBadRequest, "InvalidQueryParameterValue")
	case n.appended == nil:
		n.appended = map[int64][]byte{}
	}
	n.appended[position] = r.body
	return &reply{status: http.StatusAccepted}
}

func (ns *namespace) flush(r request) *reply {
	n, position, refusal := ns.writable(r)
	if refusal != nil {
		return refusal
	}
	if len(r.body) > 0 {
		return refuse(http.StatusBadRequest, "ContentLengthMustBeZero")
	}
	if refusal := n.unmet(r, "PathAlreadyExists"); refusal != nil {
		return refusal
	}
	pieces, end := [][]byte{n.data}, int64(len(n.data))
	for end < position && n.appended[end] != nil {
		pieces = append(pieces, n.appended[end])
		end += int64(len(n.appended[end]))
	}
	if end != position {
		return refuse(http.StatusBadRequest, "InvalidFlushPosition")
	}
	n.data, n.appended = slices.Concat(pieces...), nil
	ns.touch(n)
	return n.reply(http.StatusOK)
}

// renameSource decodes /container/path, which has to be percent-encoded ASCII.
func renameSource(header string) (string, bool) {
	escaped, _, _ := strings.Cut(header, "?")
	decoded, err := url.PathUnescape(escaped)
	name, inside := strings.CutPrefix(decoded, "/"+container+"/")
	return name, err == nil && inside && !strings.ContainsFunc(header, func(c rune) bool { return c <= ' ' || c > '~' })
}

// rename moves a file, which keeps its ETag and its time.
func (ns *namespace) rename(r request) *reply {
	from, valid := renameSource(r.Header.Get("x-ms-rename-source"))
	source, target := ns.nodes[from], ns.nodes[r.path]
	switch match := r.Header.Get("x-ms-source-if-match"); {
	case !valid:
		return refuse(http.StatusBadRequest, "InvalidSourceUri")
	case source == nil:
		return refuse(http.StatusNotFound, "SourcePathNotFound")
	case source.dir:
		return refuse(http.StatusNotImplemented, "NotSimulated")
	case match != "" && !source.matches(match):
		return refuse(http.StatusPreconditionFailed, "SourceConditionNotMet")
	case !ns.isDir(path.Dir(r.path)):
		return refuse(http.StatusNotFound, "RenameDestinationParentPathNotFound")
	case target != nil && target.dir:
		return refuse(http.StatusConflict, "InvalidSourceOrDestinationResourceType")
	}
	if refusal := target.unmet(r, "PathAlreadyExists"); refusal != nil {
		return refusal
	}
	delete(ns.nodes, from)
	ns.nodes[r.path] = source
	return source.reply(http.StatusCreated)
}
