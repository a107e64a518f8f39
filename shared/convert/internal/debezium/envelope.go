package debezium

import (
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
)

// envelope is the parts of one record, each as its JSON text, or nil if it is absent or null.
type envelope struct {
	parts
	// lastSchema is the one that came last, and most likely will again.
	lastSchema string
	// sourceKeys are those of the last source, in their order.
	sourceKeys []sourceKey
}

type sourceKey struct {
	// spelled is the text from its opening quote to its colon.
	spelled string
	part    *[]byte
}

type parts struct {
	op, before, after, seen, source []byte
	// These are the source's.
	database, schema, table, snapshot, time []byte
	lsn, lastCommit                         []byte
	file, pos, row                          []byte
	commitLSN, changeLSN, serial            []byte

	hasSchema, hasSource bool
	// notObject is set for a record that is neither that nor null. members counts the keys of the event.
	notObject bool
	members   int
	// aside marks the start or end of a transaction, and a change of a schema.
	aside bool
}

func valueOrNil(c json.Cursor) []byte {
	if text := c.Value(); len(text) > 0 && text[0] != 'n' {
		return text
	}
	return nil
}

// Scan implements json.Opener.
func (e *envelope) Scan(c json.Cursor) {
	e.parts = parts{}
	e.scanEvent(c, true)
}

func (e *envelope) scanEvent(c json.Cursor, outermost bool) {
	if c.Peek() != '{' {
		e.notObject = valueOrNil(c) != nil
		return
	}
	for more := c.Enter('}'); more; more = c.More('}') {
		key := c.Key()
		switch {
		case outermost && string(key) == "schema":
			e.scanSchema(c)
			continue
		case outermost && string(key) == "payload":
			e.scanEvent(c, false)
			continue
		}
		e.members++
		switch string(key) {
		case "op":
			e.op = valueOrNil(c)
		case "before":
			e.before = valueOrNil(c)
		case "after":
			e.after = valueOrNil(c)
		case "source":
			e.scanSource(c)
		case "ts_ms":
			e.seen = valueOrNil(c)
		case "ddl", "tableChanges", "data_collections":
			e.aside = true
			c.Value()
		default:
			c.Value()
		}
	}
}

func (e *envelope) scanSchema(c json.Cursor) {
	if e.hasSchema = c.Peek() == '{'; !e.hasSchema {
		c.Value()
	} else if e.lastSchema == "" || !c.Pass(e.lastSchema) {
		e.lastSchema = ""
		if text := c.Value(); !c.Broken() {
			e.lastSchema = string(text)
		}
	}
}

func (e *envelope) scanSource(c json.Cursor) {
	if e.hasSource = c.Peek() == '{'; !e.hasSource {
		c.Value()
		return
	}
	start := c.Rest()
	for i, more := 0, c.Enter('}'); more; i, more = i+1, c.More('}') {
		if i == len(e.sourceKeys) || !c.Pass(e.sourceKeys[i].spelled) {
			key := c.Key()
			if c.Broken() {
				break
			}
			e.sourceKeys = append(e.sourceKeys[:i], sourceKey{`"` + string(key) + `":`, e.partOf(key)})
		}
		if text, part := valueOrNil(c), e.sourceKeys[i].part; part != nil {
			*part = text
		}
	}
	e.source = start[:len(start)-len(c.Rest())]
}

// partOf is nil for a key of the source that does not matter.
func (e *envelope) partOf(key []byte) *[]byte {
	switch string(key) {
	case "db":
		return &e.database
	case "schema":
		return &e.schema
	case "table":
		return &e.table
	case "snapshot":
		return &e.snapshot
	case "ts_ms":
		return &e.time
	case "lsn":
		return &e.lsn
	case "sequence":
		return &e.lastCommit
	case "file":
		return &e.file
	case "pos":
		return &e.pos
	case "row":
		return &e.row
	case "commit_lsn":
		return &e.commitLSN
	case "change_lsn":
		return &e.changeLSN
	case "event_serial_no":
		return &e.serial
	}
	return nil
}

// isNoChange is true of a tombstone, a heartbeat, a message, and what the connector says of transactions and schemas.
func (e *envelope) isNoChange() bool {
	if e.op != nil {
		return string(e.op) == `"m"`
	}
	return !e.notObject && (e.members == 0 || e.members == 1 && e.seen != nil || e.aside)
}

// bare gives a value without the quotes that it may have.
func bare(text []byte) []byte {
	if len(text) > 1 && text[0] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}
