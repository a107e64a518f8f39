package delta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const rowTrackingDomain = "delta.rowTracking"

// change is one try at the log entry that follows a snapshot.
type change struct {
	// on is the snapshot; for a table that does not exist yet, an empty one at version -1.
	on *Snapshot
	// definition is the table's as it will be after the entry, and current its layout once known.
	definition
	current *schema.Layout
	txns    []txn
	files   []schema.DataFile
	// tags go on each add.
	tags map[string]*string
}

func (c *change) version() int64 { return c.on.version + 1 }

// admit makes the table ready for files written for a layout, creating it or adding columns. If it
// gives a reason why they do not fit, it has changed nothing.
func (c *change) admit(written schema.Layout, mayAdd bool) (reason string, err error) {
	if c.metadata == nil {
		created, err := newDefinition(written)
		return c.adopt(created, err, written)
	}
	if err := c.pass(); err != nil {
		return "", err
	}
	added, reason := c.misfit(*c.current, written, mayAdd)
	if len(added) == 0 {
		return reason, nil
	}
	extended, err := c.withColumns(added)
	return c.adopt(extended, err, written)
}

// pass takes the table, if there is one, through the gate.
func (c *change) pass() error {
	if c.metadata == nil || c.current != nil {
		return nil
	}
	layout, err := c.on.Layout()
	c.current = &layout
	return err
}

func (c *change) adopt(d definition, err error, written schema.Layout) (string, error) {
	if err != nil {
		return "", c.on.log.refusal(err)
	}
	layout, err := d.layout()
	if err != nil {
		return "", c.on.log.refusal(err)
	}
	// This fails for files that were written for a table with column mapping which has since gone.
	if _, reason := d.misfit(layout, written, false); reason != "" {
		return reason, nil
	}
	c.definition, c.current = d, &layout
	return "", nil
}

// encode writes the entry. Its id, its row ids and its timestamp hold for this try only.
func (c *change) encode(now time.Time) ([]byte, error) {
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
	for _, t := range c.txns {
		t.LastUpdated = new(now.UnixMilli())
		actions = append(actions, tableAction{Txn: &t})
	}
	adds := make([]fileAction, len(c.files))
	for i, f := range c.files {
		adds[i].Add = newAdd(f, now)
		adds[i].Add.Tags = c.tags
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

func (c *change) info(now time.Time) commitInfo {
	var rows, size int64
	for _, f := range c.files {
		rows, size = rows+f.Rows, size+f.Size
	}
	info := commitInfo{
		Timestamp: now.UnixMilli(), TxnID: uuid.NewString(), EngineInfo: "lakedrop",
		Operation: "WRITE", Parameters: map[string]string{"mode": "Append"}, IsBlindAppend: true,
		Metrics: map[string]string{
			"numFiles":       strconv.Itoa(len(c.files)),
			"numOutputRows":  strconv.FormatInt(rows, 10),
			"numOutputBytes": strconv.FormatInt(size, 10),
		},
	}
	if c.on.version >= 0 {
		info.ReadVersion = &c.on.version
	}
	if c.protocol.lists("inCommitTimestamp") && c.enabled("delta.enableInCommitTimestamps") {
		info.InCommitTimestamp = max(info.Timestamp, c.on.timestamp+1)
		info.Timestamp = info.InCommitTimestamp
	}
	return info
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

// assignRowIDs gives each file the next free row ids, and returns the raised high-water mark.
func (c *change) assignRowIDs(adds []fileAction) (*domain, error) {
	mark := struct {
		Highest int64 `json:"rowIdHighWaterMark"`
	}{-1}
	if text, found := c.domains[rowTrackingDomain]; found {
		if err := json.Unmarshal([]byte(text), &mark); err != nil {
			return nil, c.on.log.refusal(fmt.Errorf("its domain %s %w", rowTrackingDomain, damaged(err)))
		}
	}
	for i, f := range c.files {
		adds[i].Add.BaseRowID, adds[i].Add.DefaultRowCommitVersion = new(mark.Highest+1), new(c.version())
		mark.Highest += f.Rows
	}
	text, err := json.Marshal(mark)
	return &domain{Name: rowTrackingDomain, Configuration: string(text)}, err
}
