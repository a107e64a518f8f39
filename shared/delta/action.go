package delta

import (
	"encoding/json"
	"errors"
)

// tableAction is a line of the log that is not about a data file. One of its fields is set.
type tableAction struct {
	// CommitInfo is free JSON, so another engine's may have any shape.
	CommitInfo json.RawMessage `json:"commitInfo,omitempty"`
	Protocol   *protocol       `json:"protocol,omitempty"`
	Metadata   *metadata       `json:"metaData,omitempty"`
	Txn        *txn            `json:"txn,omitempty"`
	Domain     *domain         `json:"domainMetadata,omitempty"`
}

// fileAction is a line of the log that names a file. At most one of its fields is set.
type fileAction struct {
	Add     *dataFile `json:"add,omitempty"`
	Remove  *dataFile `json:"remove,omitempty"`
	Sidecar *sidecar  `json:"sidecar,omitempty"`
}

type protocol struct {
	Reader         int32    `json:"minReaderVersion"`
	Writer         int32    `json:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitzero"`
	WriterFeatures []string `json:"writerFeatures,omitzero"`
}

type metadata struct {
	ID            string            `json:"id"`
	Name          *string           `json:"name,omitempty"`
	Description   *string           `json:"description,omitempty"`
	Format        format            `json:"format"`
	Schema        string            `json:"schemaString"`
	PartitionBy   []string          `json:"partitionColumns"`
	Configuration map[string]string `json:"configuration"`
	CreatedTime   *int64            `json:"createdTime,omitempty"`
}

type format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// UnmarshalJSON makes absent lists and maps empty, since other engines refuse null for them.
func (m *metadata) UnmarshalJSON(data []byte) error {
	type plain metadata
	if err := json.Unmarshal(data, (*plain)(m)); err != nil {
		return err
	}
	if m.PartitionBy == nil {
		m.PartitionBy = []string{}
	}
	m.Configuration, m.Format.Options = orEmpty(m.Configuration), orEmpty(m.Format.Options)
	return nil
}

func orEmpty[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return m
}

type txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

type domain struct {
	Name          string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// dataFile holds the fields of an add or a remove.
type dataFile struct {
	Path                    string             `json:"path"`
	PartitionValues         map[string]*string `json:"partitionValues,omitzero"`
	Size                    *int64             `json:"size,omitempty"`
	ModificationTime        int64              `json:"modificationTime"`
	DataChange              bool               `json:"dataChange"`
	Stats                   *string            `json:"stats,omitempty"`
	Tags                    map[string]*string `json:"tags,omitzero"`
	DeletionVector          *deletionVector    `json:"deletionVector,omitempty"`
	BaseRowID               *int64             `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64             `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      *string            `json:"clusteringProvider,omitempty"`
	DeletionTimestamp       *int64             `json:"deletionTimestamp,omitempty"`
	ExtendedFileMetadata    *bool              `json:"extendedFileMetadata,omitempty"`

	// StatsParsed occurs in checkpoints only, and in some it is there in place of Stats.
	StatsParsed json.RawMessage `json:"stats_parsed,omitempty"`
}

type deletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty"`
	SizeInBytes    int32  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
	MaxRowIndex    *int64 `json:"maxRowIndex,omitempty"`
}

type sidecar struct {
	Path             string            `json:"path"`
	Size             int64             `json:"sizeInBytes"`
	ModificationTime int64             `json:"modificationTime"`
	Tags             map[string]string `json:"tags"`
}

type commitInfo struct {
	InCommitTimestamp int64             `json:"inCommitTimestamp,omitempty"`
	Timestamp         int64             `json:"timestamp"`
	TxnID             string            `json:"txnId"`
	Operation         string            `json:"operation"`
	Parameters        map[string]string `json:"operationParameters"`
	Metrics           map[string]string `json:"operationMetrics"`
	ReadVersion       *int64            `json:"readVersion,omitempty"`
	IsBlindAppend     bool              `json:"isBlindAppend"`
	EngineInfo        string            `json:"engineInfo"`
	Tags              map[string]string `json:"tags,omitempty"`
}

// file returns the add or the remove, or nil.
func (a fileAction) file() *dataFile {
	if a.Add != nil {
		return a.Add
	}
	return a.Remove
}

func (a fileAction) validate() error {
	if f := a.file(); f != nil && f.Path == "" {
		return errors.New("an add or a remove has no path")
	}
	return nil
}

// valueOf reads an optional field, giving zero for an absent one.
func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
