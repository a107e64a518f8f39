package delta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const rowTrackingDomain = "delta.rowTracking"

// encode writes the entry. Its id, its row ids and its timestamp hold for this try only.
func (c *Change) encode(now time.Time) ([]byte, error) {
	info, err := json.Marshal(c.info(now))
	if err != nil {
		return nil, err
	}
	actions := []tableAction{{CommitInfo: info}}
	if c.protocol != c.on.protocol {
		actions = append(actions, tableAction{Protocol: c.protocol})
	}
	if c.metadata != c.on.metadata {
		actions = append(actions, tableAction{Metadata: c.metadata})
	}
	for _, t := range c.lastTxns() {
		if t.LastUpdated == nil {
			t.LastUpdated = new(now.UnixMilli())
		}
		actions = append(actions, tableAction{Txn: &t})
	}
	adds := make([]fileAction, 0, len(c.adds)+len(c.restores))
	for _, f := range c.adds {
		add := newAdd(f.DataFile, now)
		add.Tags, add.DataChange = f.tags, !c.rearranges
		if f.FieldIDs {
			add.Tags = orEmpty(maps.Clone(f.tags))
			add.Tags[fieldIDsTag] = new("true")
		}
		adds = append(adds, fileAction{Add: add})
	}
	for _, f := range c.restores {
		adds = append(adds, fileAction{Add: f.action.restored(now)})
	}
	if len(adds) > 0 && c.protocol.lists("rowTracking") && !c.enabled("delta.rowTrackingSuspended") {
		mark, err := c.assignRowIDs(adds)
		if err != nil {
			return nil, err
		}
		actions = append(actions, tableAction{Domain: mark})
	}
	var text bytes.Buffer
	if err := encodeLines(&text, actions); err != nil {
		return nil, err
	}
	removes := make([]removeLine, len(c.removes))
	for i, f := range c.removes {
		removes[i] = f.action.removal(now, !c.rearranges)
	}
	if err := encodeLines(&text, removes); err != nil {
		return nil, err
	}
	if err := encodeLines(&text, changeLines(c.changeFiles)); err != nil {
		return nil, err
	}
	err = encodeLines(&text, adds)
	return text.Bytes(), err
}

func encodeLines[Line any](text *bytes.Buffer, lines []Line) error {
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

func newAdd(f schema.DataFile, now time.Time) *dataFile {
	if f.Stats == "" {
		// Row tracking needs the count, and every engine's count(*) is quicker for it.
		f.Stats = fmt.Sprintf(`{"numRecords":%d}`, f.Rows)
	}
	return &dataFile{
		Path: encodePath(f.Key), PartitionValues: orEmpty(f.Partition), Size: &f.Size,
		ModificationTime: now.UnixMilli(), DataChange: true, Stats: &f.Stats,
	}
}

// removeLine is a remove as it is written. It repeats all of the add, so that it can be restored.
type removeLine struct {
	Remove struct {
		dataFile
		// These two hide the fields that only an add has.
		ModificationTime   *int64  `json:"modificationTime,omitempty"`
		ClusteringProvider *string `json:"clusteringProvider,omitempty"`
	} `json:"remove"`
}

func (f dataFile) removal(now time.Time, dataChange bool) (line removeLine) {
	f.PartitionValues, f.DataChange = orEmpty(f.PartitionValues), dataChange
	f.DeletionTimestamp, f.ExtendedFileMetadata = new(now.UnixMilli()), new(true)
	line.Remove.dataFile = f
	return line
}

func (f dataFile) restored(now time.Time) *dataFile {
	f.PartitionValues, f.DataChange, f.ModificationTime = orEmpty(f.PartitionValues), true, now.UnixMilli()
	f.DeletionTimestamp, f.ExtendedFileMetadata = nil, nil
	return &f
}

// assignRowIDs gives each file that has none the next free row ids, and returns the raised high-water mark.
func (c *Change) assignRowIDs(adds []fileAction) (*domain, error) {
	mark := struct {
		Highest int64 `json:"rowIdHighWaterMark"`
	}{-1}
	if text, found := c.domains[rowTrackingDomain]; found {
		if err := json.Unmarshal([]byte(text), &mark); err != nil {
			return nil, c.on.log.refusal(fmt.Errorf("its domain %s %w", rowTrackingDomain, damaged(err)))
		}
	}
	for _, a := range adds {
		if a.Add.BaseRowID != nil {
			continue
		}
		rows := a.Add.rows()
		if rows < 0 {
			return nil, c.on.log.refusal(fmt.Errorf("it uses the feature rowTracking, and the log has no count of the rows in %s", a.Add.Path))
		}
		a.Add.BaseRowID, a.Add.DefaultRowCommitVersion = new(mark.Highest+1), new(c.Version())
		mark.Highest += rows
	}
	text, err := json.Marshal(mark)
	return &domain{Name: rowTrackingDomain, Configuration: string(text)}, err
}
