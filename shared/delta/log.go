package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	logFolder = "_delta_log"
	// headSize is how much of an entry tells it from another table's entry of the same version.
	headSize = 4096
	// parallelRequests bounds the store calls that one operation has in flight.
	parallelRequests = 8
)

// These two never wrap store.ErrNotFound, which a caller could take for news of its own file.
var (
	errMissing = errors.New("is missing")
	errDamaged = errors.New("is damaged")
)

// isLogFault tells a fault in the log itself from a failure of the store.
func isLogFault(err error) bool { return errors.Is(err, errMissing) || errors.Is(err, errDamaged) }

// log is a table's _delta_log folder.
type log struct {
	table, dir store.Folder
	steps      *steps
	// catalog is nil unless the table is a managed one.
	catalog Catalog
}

func entryName(version int64) string { return fmt.Sprintf("%020d.json", version) }

// fault names the version that a file of the log belongs to.
func (l log) fault(version int64, name string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		err = errMissing
	}
	if isLogFault(err) {
		return fmt.Errorf("version %d of the Delta log: %s %w", version, l.dir.URL(name), err)
	}
	return fmt.Errorf("version %d of the Delta log: %w", version, err)
}

func damaged(cause error) error { return fmt.Errorf("%w: %w", errDamaged, cause) }

// entry is what a snapshot needs of one commit, or of a checkpoint.
type entry struct {
	version int64
	head    []byte
	// id and timestamp are commitInfo's txnId and inCommitTimestamp.
	id        string
	timestamp int64
	// operation and written are its operation and timestamp.
	operation string
	written   int64
	protocol  *protocol
	metadata  *metadata
	columns   columns
	txns      []txnState
	domains   []domain
	// removes tells whether the commit removes a file.
	removes bool
}

// entryLine decodes a line without building its add or remove.
type entryLine struct {
	tableAction
	Remove *struct{} `json:"remove"`
}

func (l log) entry(ctx context.Context, version int64) (*entry, error) {
	e := &entry{version: version}
	head, err := readLines(ctx, l.dir, entryName(version), e.add)
	if err != nil {
		return nil, l.fault(version, entryName(version), err)
	}
	e.head = head
	return e, nil
}

func (e *entry) add(line entryLine) (err error) {
	e.removes = e.removes || line.Remove != nil
	if line.CommitInfo != nil {
		var info commitInfo
		// A field of another type than ours is skipped, and the rest is still decoded.
		_ = json.Unmarshal(line.CommitInfo, &info)
		e.id, e.timestamp = info.TxnID, info.InCommitTimestamp
		e.operation, e.written = info.Operation, info.Timestamp
	}
	if line.Protocol != nil {
		e.protocol = line.Protocol
	}
	if line.Domain != nil {
		e.domains = append(e.domains, *line.Domain)
	}
	if t := line.Txn; t != nil {
		e.txns = append(e.txns, txnState{appID: t.AppID, version: t.Version, updated: valueOf(t.LastUpdated), heldBy: e.version})
	}
	if line.Metadata != nil {
		e.metadata = line.Metadata
		if e.columns, err = parseColumns(line.Metadata.Schema); err != nil {
			return damaged(err)
		}
	}
	return nil
}

// readLines streams a JSON file of the log, and returns its first bytes.
func readLines[Line any](ctx context.Context, dir store.Folder, name string, each func(Line) error) ([]byte, error) {
	body, err := dir.Read(ctx, name, store.ReadOptions{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return decodeLines(body, each)
}

func decodeLines[Line any](body io.Reader, each func(Line) error) ([]byte, error) {
	source := &headReader{body: body}
	decoder := json.NewDecoder(source)
	for count := 0; ; count++ {
		var line Line
		err := decoder.Decode(&line)
		switch {
		case source.err != nil:
			return nil, source.err
		case errors.Is(err, io.EOF) && count == 0:
			return nil, damaged(errors.New("it is empty"))
		case errors.Is(err, io.EOF):
			return source.head, nil
		case err != nil:
			return nil, damaged(fmt.Errorf("line %d: %w", count+1, err))
		}
		if err := each(line); err != nil {
			return nil, err
		}
	}
}

// headReader keeps a body's first bytes, and its error, so that a failing store is not taken for damage.
type headReader struct {
	body io.Reader
	head []byte
	err  error
}

func (r *headReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.head = append(r.head, p[:min(n, headSize-len(r.head))]...)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
		r.err = err
	}
	return n, err
}

// startsWith reports whether an entry is certainly there and starts with head.
func (l log) startsWith(ctx context.Context, version int64, head []byte) bool {
	body, err := l.dir.Read(ctx, entryName(version), store.ReadOptions{Length: int64(len(head))})
	if err != nil {
		return false
	}
	defer body.Close()
	found, err := io.ReadAll(body)
	return err == nil && bytes.Equal(found, head)
}
