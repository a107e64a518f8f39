package adlssim

import (
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// rank orders names as a hierarchical account does, with the slash lowest. That is not byte order.
func rank(name string) string { return strings.ReplaceAll(name, "/", "\x00") }

// names lists the ranks of what starts with prefix, in order.
func (ns *namespace) names(prefix string, recursive bool) []string {
	var ranks []string
	for name := range ns.nodes {
		if rest, below := strings.CutPrefix(name, prefix); below && (recursive || !strings.Contains(rest, "/")) {
			ranks = append(ranks, rank(name))
		}
	}
	slices.Sort(ranks)
	return ranks
}

// page cuts out the names that start at token, and gives the token of the next page.
func page(ranks []string, token string, size int) (names []string, next string) {
	from, _ := hex.DecodeString(token) // Only our own tokens come back.
	start, _ := slices.BinarySearch(ranks, string(from))
	for i, ranked := range ranks[start:] {
		if i == size {
			return names, hex.EncodeToString([]byte(ranked))
		}
		names = append(names, strings.ReplaceAll(ranked, "\x00", "/"))
	}
	return names, ""
}

func (ns *namespace) listPaths(r request, pageSize int) *reply {
	switch {
	case r.param("recursive") == "":
		return refuse(http.StatusBadRequest, "MissingRequiredQueryParameter")
	case r.path != "" && ns.nodes[r.path] == nil:
		return refuse(http.StatusNotFound, "PathNotFound")
	}
	ranks := []string{rank(r.path)} // Listing a file gives that file.
	if ns.isDir(r.path) {
		ranks = ns.names(strings.TrimPrefix(r.path+"/", "/"), r.param("recursive") == "true")
	}
	token := r.param("continuation")
	if from := r.param("beginFrom"); from != "" {
		token = max(token, hex.EncodeToString([]byte(rank(strings.TrimPrefix(r.path+"/", "/")+from))))
	}
	names, next := page(ranks, token, pageSize)
	paths := []map[string]string{}
	for _, name := range names {
		n := ns.nodes[name]
		entry := map[string]string{
			"name": name, "etag": n.etag, "contentLength": strconv.Itoa(len(n.data)),
			"lastModified": n.modified.Format(http.TimeFormat),
			"owner":        owner, "group": owner, "permissions": n.permissions(),
		}
		if n.dir {
			entry["isDirectory"] = "true"
		}
		paths = append(paths, entry)
	}
	body, err := json.Marshal(map[string][]map[string]string{"paths": paths})
	if err != nil {
		return refuse(http.StatusInternalServerError, "InternalError")
	}
	return &reply{status: http.StatusOK, body: body, header: map[string]string{"x-ms-continuation": next}}
}

type listedBlob struct {
	Name     string
	Modified string `xml:"Properties>Last-Modified"`
	ETag     string `xml:"Properties>Etag"`
	Size     int    `xml:"Properties>Content-Length"`
	Type     string `xml:"Properties>Content-Type"`
	Resource string `xml:"Properties>ResourceType"`
	IsFolder bool   `xml:"Metadata>hdi_isfolder,omitempty"`
}

type listedPrefix struct{ Name string }

func (ns *namespace) listBlobs(r request, pageSize int) *reply {
	delimiter := r.param("delimiter")
	if delimiter != "" && delimiter != "/" {
		return refuse(http.StatusBadRequest, "InvalidQueryParameterValue")
	}
	var list struct {
		XMLName    xml.Name       `xml:"EnumerationResults"`
		Blobs      []listedBlob   `xml:"Blobs>Blob"`
		Prefixes   []listedPrefix `xml:"Blobs>BlobPrefix"`
		NextMarker string         `xml:",omitempty"`
	}
	token := max(r.param("marker"), hex.EncodeToString([]byte(rank(r.param("startFrom")))))
	var names []string
	names, list.NextMarker = page(ns.names(r.param("prefix"), delimiter == ""), token, pageSize)
	for _, name := range names {
		n := ns.nodes[name]
		entry := listedBlob{
			Name: name, Modified: n.modified.Format(http.TimeFormat), ETag: n.etag, Size: len(n.data),
			Type: "application/octet-stream", Resource: "file",
		}
		if n.dir && delimiter != "" {
			list.Prefixes = append(list.Prefixes, listedPrefix{name + "/"})
			continue
		}
		if n.dir {
			entry.Resource, entry.IsFolder = "directory", strings.Contains(r.param("include"), "metadata")
		}
		list.Blobs = append(list.Blobs, entry)
	}
	body, err := xml.Marshal(list)
	if err != nil {
		return refuse(http.StatusInternalServerError, "InternalError")
	}
	return &reply{status: http.StatusOK, body: body}
}
