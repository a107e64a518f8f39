package delta

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const checkpointBuffer = 256 << 10

// Checkpoint writes a checkpoint if the table's interval has passed or a day has begun since the last
// one, whoever wrote that. It makes no request if none is due at the newest version that t has seen.
func (t *Table) Checkpoint(ctx context.Context) error {
	if s := t.warm.Load(); s != nil && !t.due(s) {
		return nil
	}
	select {
	case t.checkpointing <- struct{}{}:
		defer t.checkpointing.done()
	default:
		return nil // Another call is writing it.
	}
	s, err := t.Snapshot(ctx)
	if errors.Is(err, ErrNoTable) || err == nil && !t.due(s) {
		return nil
	}
	if err != nil {
		return err
	}
	found, err := s.log.segment(ctx, math.MaxInt64, s.unreadable)
	if err != nil {
		return err
	}
	t.checkpointed.Store(max(found.from.version, 0))
	if !t.due(s) {
		return nil
	}
	found.to = s.version
	if err := s.writeCheckpoint(ctx, found); err != nil {
		return fmt.Errorf("checkpoint of version %d: %w", s.version, err)
	}
	t.checkpointed.Store(s.version)
	if err := s.thinCheckpoints(ctx, found.from.version); err != nil {
		return fmt.Errorf("delete replaced checkpoints: %w", err)
	}
	return nil
}

func (t *Table) due(s *Snapshot) bool {
	last := t.checkpointed.Load()
	return s.version-last >= s.checkpointInterval(last) || s.beganDay(last)
}

// writeCheckpoint writes a single file under the classic name, which every reader looks for.
func (s *Snapshot) writeCheckpoint(ctx context.Context, found segment) error {
	// A feature that we do not know may have actions or fields that we would drop.
	if err := s.Allows(KeepLog); err != nil {
		return err
	}
	key := fmt.Sprintf("%s/%020d.checkpoint.parquet", logFolder, s.version)
	draft, err := s.log.table.Create(ctx, key, store.DraftOptions{})
	if err != nil {
		return err
	}
	summary, err := s.encodeCheckpoint(ctx, found, draft)
	if err == nil {
		err = s.checkStands(ctx)
	}
	if err != nil {
		return errors.Join(err, draft.Discard(ctx))
	}
	if err := draft.Publish(ctx, store.IfAbsent()); err != nil {
		if !errors.Is(err, store.ErrExists) {
			return err
		}
		return nil // Another writer's is there, which our summary would not describe.
	}
	hint, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	return s.log.dir.Put(ctx, lastCheckpointName, hint, store.Condition{})
}

func (s *Snapshot) encodeCheckpoint(ctx context.Context, found segment, sink io.Writer) (lastCheckpoint, error) {
	summary := lastCheckpoint{Version: s.version}
	buffer := bufio.NewWriterSize(countingWriter{sink, &summary.SizeInBytes}, checkpointBuffer)
	fields, err := s.checkpointFields()
	if err != nil {
		return summary, err
	}
	writer, err := datafile.NewStream(buffer, schema.Nullable(fields))
	if err != nil {
		return summary, err
	}
	write := func(row checkpointRow) error {
		summary.Size++
		return writer.Write(&row)
	}
	now := time.Now()
	if err := s.writeTableRows(now, write); err != nil {
		return summary, err
	}
	cutoff, typed := s.tombstoneCutoff(now), s.typedStats()
	err = s.log.reconcile(ctx, found, func(a fileAction) error {
		a.file().DataChange = false
		if a.Add != nil {
			summary.AddFiles++
			return write(checkpointRow{Add: newCheckpointAdd(a.Add, typed)})
		}
		if valueOf(a.Remove.DeletionTimestamp) <= cutoff {
			return nil
		}
		return write(checkpointRow{Remove: a.Remove})
	})
	if err != nil {
		return summary, err
	}
	if err := writer.Close(); err != nil {
		return summary, err
	}
	err = buffer.Flush()
	return summary, err
}

// writeTableRows writes the actions that are not about files.
func (s *Snapshot) writeTableRows(now time.Time, write func(checkpointRow) error) error {
	first := []checkpointRow{{Protocol: s.protocol}, {Metadata: s.metadata}}
	if s.protocol.lists("v2Checkpoint") {
		first = append(first, checkpointRow{V2: &checkpointMetadata{Version: s.version}})
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		first = append(first, checkpointRow{Domain: &domain{Name: name, Configuration: s.domains[name]}})
	}
	for _, row := range first {
		if err := write(row); err != nil {
			return err
		}
	}
	cutoff := s.txnCutoff(now)
	for _, appID := range s.txns.appIDs() {
		state, _ := s.txns.find(appID)
		// Register's txn stays: it stands for no rows, and the log that it sums up may be gone.
		if state.updated < cutoff && appID != registerAppID {
			continue
		}
		action := &txn{AppID: appID, Version: state.version}
		if state.updated != 0 {
			action.LastUpdated = &state.updated
		}
		if err := write(checkpointRow{Txn: action}); err != nil {
			return err
		}
	}
	return nil
}

type countingWriter struct {
	sink  io.Writer
	count *int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	n, err := w.sink.Write(p)
	*w.count += int64(n)
	return n, err
}
