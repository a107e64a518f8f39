package adlssim

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

func (ns *namespace) get(r request) *reply {
	n := ns.nodes[r.path]
	if n == nil {
		return refuse(http.StatusNotFound, "BlobNotFound")
	}
	if refusal := n.unmet(r, "ConditionNotMet"); refusal != nil {
		return refusal
	}
	answer := n.reply(http.StatusOK)
	answer.body = n.data
	answer.header["x-ms-owner"], answer.header["x-ms-group"] = owner, owner
	answer.header["x-ms-permissions"] = n.permissions()
	if n.dir {
		answer.header["x-ms-meta-hdi_isfolder"] = "true"
	}
	if n.encoding != "" {
		answer.header["Content-Encoding"] = n.encoding
	}
	if wanted := cmp.Or(r.Header.Get("x-ms-range"), r.Header.Get("Range")); wanted != "" {
		from, to, valid := byteRange(wanted, len(n.data))
		if !valid {
			return refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
		}
		answer.status, answer.body = http.StatusPartialContent, n.data[from:to]
		answer.header["Content-Range"] = fmt.Sprintf("bytes %d-%d/%d", from, to-1, len(n.data))
	}
	return answer
}

func byteRange(header string, size int) (from, to int, valid bool) {
	first, last, _ := strings.Cut(strings.TrimPrefix(header, "bytes="), "-")
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(cmp.Or(last, strconv.Itoa(size)))
	return from, min(to+1, size), fromErr == nil && toErr == nil && from < size && from <= to
}

// commit replaces a file whole, and discards every uncommitted block of its name.
func (ns *namespace) commit(r request, data []byte, blocks map[string][]byte) *reply {
	if refusal := ns.nodes[r.path].unmet(r, "BlobAlreadyExists"); refusal != nil {
		return refusal
	}
	if blocks == nil {
		blocks = map[string][]byte{}
	}
	delete(ns.staged, r.path)
	return ns.place(r.path, &node{data: data, blocks: blocks, encoding: r.Header.Get("x-ms-blob-content-encoding")})
}

func (ns *namespace) putBlock(r request, data []byte) *reply {
	id := r.param("blockid")
	if len(data) == 0 || id == "" {
		return refuse(http.StatusBadRequest, "InvalidHeaderValue")
	}
	for other := range ns.staged[r.path] {
		if len(other) != len(id) {
			return refuse(http.StatusBadRequest, "InvalidBlobOrBlock")
		}
	}
	if ns.staged[r.path] == nil {
		ns.staged[r.path] = map[string][]byte{}
	}
	ns.staged[r.path][id] = data
	return &reply{status: http.StatusCreated}
}

// putBlockFromURL wants a signature on the source, as the service does, but does not check it.
func (ns *namespace) putBlockFromURL(r request) *reply {
	address, err := url.Parse(r.Header.Get("x-ms-copy-source"))
	if err != nil || !address.Query().Has("sig") {
		return refuse(http.StatusUnauthorized, "CannotVerifyCopySource")
	}
	source := ns.nodes[strings.TrimPrefix(address.Path, "/"+account+"/"+container+"/")]
	if source == nil {
		return refuse(http.StatusNotFound, "CannotVerifyCopySource")
	}
	if match := r.Header.Get("x-ms-source-if-match"); match != "" && !source.matches(match) {
		return refuse(http.StatusPreconditionFailed, "CannotVerifyCopySource")
	}
	from, to, valid := byteRange(cmp.Or(r.Header.Get("x-ms-source-range"), "bytes=0-"), len(source.data))
	if !valid {
		return refuse(http.StatusRequestedRangeNotSatisfiable, "CannotVerifyCopySource")
	}
	return ns.putBlock(r, source.data[from:to])
}

func (ns *namespace) putBlockList(r request) *reply {
	var list struct {
		IDs []string `xml:",any"`
	}
	if err := xml.Unmarshal(r.body, &list); err != nil {
		return refuse(http.StatusBadRequest, "InvalidXmlDocument")
	}
	blocks, pieces := map[string][]byte{}, [][]byte{}
	for _, id := range list.IDs {
		block := ns.staged[r.path][id]
		if old := ns.nodes[r.path]; block == nil && old != nil {
			block = old.blocks[id]
		}
		if block == nil {
			return refuse(http.StatusBadRequest, "InvalidBlockList")
		}
		blocks[id], pieces = block, append(pieces, block)
	}
	return ns.commit(r, slices.Concat(pieces...), blocks)
}

func (ns *namespace) delete(r request) *reply {
	n := ns.nodes[r.path]
	if n == nil {
		return refuse(http.StatusNotFound, "BlobNotFound")
	}
	if refusal := n.unmet(r, "ConditionNotMet"); refusal != nil {
		return refusal
	}
	if n.dir && len(ns.names(r.path+"/", true)) > 0 {
		return refuse(http.StatusConflict, "DirectoryNotEmpty")
	}
	delete(ns.nodes, r.path)
	return &reply{status: http.StatusAccepted}
}
