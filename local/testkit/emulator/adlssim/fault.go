package adlssim

import (
	"net/http"
	"slices"
	"strings"
)

// Call names a kind of request.
type Call string

// The calls of the dfs API.
const (
	CreateFile      Call = "dfs create file"
	CreateDirectory Call = "dfs create directory"
	Append          Call = "dfs append"
	Flush           Call = "dfs flush"
	FlushWithClose  Call = "dfs flush with close"
	Rename          Call = "dfs rename"
	ListPaths       Call = "dfs list"
)

// The calls of the Blob API.
const (
	GetBlob         Call = "get blob"
	GetProperties   Call = "get properties"
	PutBlob         Call = "put blob"
	PutBlock        Call = "put block"
	PutBlockFromURL Call = "put block from URL"
	PutBlockList    Call = "put block list"
	DeleteBlob      Call = "delete blob"
	ListBlobs       Call = "list blobs"
)

func (c Call) dfs() bool { return strings.HasPrefix(string(c), "dfs ") }

func callOf(r request) Call {
	has := func(header string) bool { return r.Header.Get(header) != "" }
	switch r.Method + " " + r.param("resource") + r.param("action") + r.param("comp") {
	case "PUT file":
		return CreateFile
	case "PUT directory":
		return CreateDirectory
	case "PATCH append":
		return Append
	case "PATCH flush":
		if r.param("close") == "true" {
			return FlushWithClose
		}
		return Flush
	case "GET filesystem":
		return ListPaths
	case "GET list":
		return ListBlobs
	case "GET ":
		return GetBlob
	case "HEAD ":
		return GetProperties
	case "DELETE ":
		return DeleteBlob
	case "PUT blocklist":
		return PutBlockList
	case "PUT block":
		if has("x-ms-copy-source") {
			return PutBlockFromURL
		}
		return PutBlock
	case "PUT ":
		if has("x-ms-rename-source") {
			return Rename
		}
		if has("x-ms-blob-type") && !has("x-ms-copy-source") {
			return PutBlob
		}
	}
	return "unknown"
}

// Effect is what a fault does to a request.
type Effect int

// The first three refuse the request; the others carry it out.
const (
	// Deny answers 403, which clients do not retry.
	Deny Effect = iota + 1
	// Throttle answers 503, and asks for a retry at once.
	Throttle
	// Conflict answers 409, as for a path that is being deleted.
	Conflict
	// LoseResponse closes the connection instead of answering.
	LoseResponse
	// CutResponse closes the connection half way through the answer's body.
	CutResponse
)

// Fault spoils chosen requests.
type Fault struct {
	Effect Effect
	// Call chooses one kind of request, or all if empty.
	Call Call
	// Path chooses requests whose path contains it. A rename's path is its destination.
	Path string
	// Times is how many requests are spoiled. Zero means all, until the fault is lifted.
	Times int
}

// Inject adds a fault, and returns the function that lifts it. Of several that match, the oldest applies.
func (s *Server) Inject(f Fault) (lift func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lift(&f)
	}
}

// Count tells how many requests of one kind have come, spoiled or not.
func (s *Server) Count(call Call) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[call]
}

func (s *Server) lift(f *Fault) {
	s.faults = slices.DeleteFunc(s.faults, func(other *Fault) bool { return other == f })
}

func (s *Server) takeFault(call Call, path string) Fault {
	for _, f := range s.faults {
		if (f.Call == "" || f.Call == call) && strings.Contains(path, f.Path) {
			if f.Times--; f.Times == 0 {
				s.lift(f)
			}
			return *f
		}
	}
	return Fault{}
}

// refusal is the answer of a fault that stops the request, or nil.
func (f Fault) refusal() *reply {
	switch f.Effect {
	case Deny:
		return refuse(http.StatusForbidden, "AuthorizationPermissionMismatch")
	case Conflict:
		return refuse(http.StatusConflict, "DestinationPathIsBeingDeleted")
	case Throttle:
		busy := refuse(http.StatusServiceUnavailable, "ServerBusy")
		busy.header["x-ms-retry-after-ms"] = "1"
		return busy
	}
	return nil
}
