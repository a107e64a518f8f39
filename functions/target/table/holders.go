package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The log lists the files that have loaded under each digest of a fingerprint, in txn actions that
// are committed with their rows. So racing files see each other, and a look-up costs the same however long the table's history is.
const (
	// holderPrefix and a digest give the last file's pointer. Once there are several, ":n" gives their number, and ":1" and so on the earlier ones.
	holderPrefix = "lakedrop.holder:"
	// gonePrefix and a pointer give goneUndone or goneReplaced while that file is so, and otherwise 0.
	gonePrefix = "lakedrop.gone:"
	// replacedPrefix and the appId of some rows give 1 while another file stands in their place.
	replacedPrefix = "lakedrop.replaced:"
	// barredPrefix is followed by an attempt that its commit has found to repeat another, so that no later try lets it in.
	barredPrefix = "lakedrop.barred:"
	// printedTxn is in a table that has listed its files from its first commit.
	printedTxn = "lakedrop.printed"
)

const (
	goneUndone = iota + 1
	goneReplaced
)

// pointer is the start of an arrival's id, in 51 bits of a txn's version: its day, pointerDigits of its hash, and whether it is late.
type pointer int64

const (
	pointerDigits = 7
	dayLayout     = "20060102"
	secondsInDay  = 24 * 60 * 60
	// daysTo1970 keeps the days of all years positive.
	daysTo1970 = 719_528
)

func pointerTo(id ledger.ID) pointer {
	date, hash, _ := strings.Cut(string(id), "-")
	// An id that lakedrop has made has both.
	day, _ := time.Parse(dayLayout, date)
	digits, _ := strconv.ParseInt(hash[:pointerDigits], 16, 64)
	return pointer((day.Unix()/secondsInDay+daysTo1970)<<(4*pointerDigits)|digits) << 1
}

func (p pointer) late() bool { return p&1 == 1 }

func (p pointer) prefix() string {
	day := time.Unix((int64(p)>>(4*pointerDigits+1)-daysTo1970)*secondsInDay, 0).UTC()
	return fmt.Sprintf("%s-%0*x", day.Format(dayLayout), pointerDigits, int64(p)>>1&(1<<(4*pointerDigits)-1))
}

// txns looks up a txn action.
type txns func(appID string) (version int64, found bool)

func txnsOf(s *delta.Snapshot) txns {
	if s == nil {
		return func(string) (int64, bool) { return 0, false }
	}
	return s.Txn
}

func (txn txns) isSet(appID string) bool {
	version, _ := txn(appID)
	return version > 0
}

func goneTxn(id ledger.ID) string { return gonePrefix + pointerTo(id).prefix() }

func (txn txns) countHolders(digest string) int64 {
	if n, several := txn(holderPrefix + digest + ":n"); several {
		return n
	}
	if _, found := txn(holderPrefix + digest); found {
		return 1
	}
	return 0
}

// listHolder enters an attempt that joins the table under its fingerprint.
func listHolder(c *delta.Change, r *ledger.Record, late bool) {
	fingerprint, txn := r.Load.Fingerprint, txns(c.TxnAfter)
	if fingerprint == nil {
		return // An earlier release has read it, so its record is in the work area's index.
	}
	if c.Snapshot() == nil {
		c.LastingTxn(printedTxn, 1)
	}
	if txn.isSet(goneTxn(r.ID)) {
		c.Txn(goneTxn(r.ID), 0)
	}
	own := pointerTo(r.ID)
	if late {
		own |= 1
	}
	for _, digest := range []string{fingerprint.Name, fingerprint.Content} {
		if digest == "" || r.RowsRead == 0 {
			continue
		}
		if last, found := txn(holderPrefix + digest); found {
			n := txn.countHolders(digest)
			c.Txn(fmt.Sprint(holderPrefix, digest, ":", n), last)
			c.Txn(holderPrefix+digest+":n", n+1)
		}
		c.Txn(holderPrefix+digest, int64(own))
	}
}

// logPast is target.Past for one state of a Delta table.
type logPast struct {
	*Target
	record *ledger.Record
	// snapshot is nil if there is no table. txn may show a commit on top of it.
	snapshot *delta.Snapshot
	txn      txns
	// since leaves out the files that the attempt was compared with when it was read.
	since bool
}

func (t *Target) pastAt(s *delta.Snapshot, r *ledger.Record) *logPast {
	return &logPast{Target: t, record: r, snapshot: s, txn: txnsOf(s)}
}

// Printed implements target.Past.
func (p *logPast) Printed() bool { return p.since || p.snapshot == nil || p.txn.isSet(printedTxn) }

// seen is the number of a digest's files that are left out.
func (p *logPast) seen(digest string, now int64) (n int64) {
	switch load := p.record.Load; {
	case !p.since:
	case digest == load.Fingerprint.Name:
		n = load.Compared.Names
	default:
		n = load.Compared.Contents
	}
	if n > now {
		return 0 // They were another table's, or have expired.
	}
	return n
}

// Holders implements target.Past.
func (p *logPast) Holders(ctx context.Context, digest string) iter.Seq2[target.Earlier, error] {
	return func(yield func(target.Earlier, error) bool) {
		all := p.txn.countHolders(digest)
		for n := all; n > p.seen(digest, all); n-- {
			appID := holderPrefix + digest
			if n < all {
				appID += fmt.Sprint(":", n)
			}
			at, found := p.txn(appID)
			if !found {
				return // It has expired, and so have those before it.
			}
			gone, _ := p.txn(gonePrefix + pointer(at).prefix())
			if gone != goneUndone {
				if !yield(p.resolve(ctx, pointer(at), digest, gone == goneReplaced)) {
					return
				}
			} else if id, err := p.cameBack(ctx, p.snapshot, p.record, pointer(at).prefix()); id != "" || err != nil {
				e := target.Earlier{ID: id, Back: true}
				if err == nil {
					e.Records, err = p.Ledger.Records(ctx, id)
				}
				if !yield(e, err) {
					return
				}
			}
		}
	}
}

// resolve finds a pointer's records, unless they are another flow's or have been pruned.
func (p *logPast) resolve(ctx context.Context, at pointer, digest string, replaced bool) (target.Earlier, error) {
	unknown := target.Earlier{ID: ledger.ID(at.prefix()), Late: at.late(), Replaced: replaced}
	if pointerTo(p.record.ID) == at&^1 {
		return target.Earlier{ID: p.record.ID}, nil
	}
	ids, err := p.Ledger.StartingWith(ctx, at.prefix())
	for _, id := range ids {
		e := target.Earlier{ID: id, Late: at.late(), Replaced: replaced}
		if e.Records, err = p.Ledger.Records(ctx, id); err == nil {
			e.Loads, err = p.Loads(ctx, e.Records)
		}
		for _, r := range e.Records {
			if f := cmp.Or(r.Load, &ledger.Load{}).Fingerprint; f != nil && (f.Name == digest || f.Content == digest) && (replaced || len(e.Loads) > 0) {
				return e, err
			}
		}
		if err != nil {
			break
		}
	}
	return unknown, err
}

// Loads implements target.Past. Of versions that replace each other it knows only that they have loaded.
func (p *logPast) Loads(_ context.Context, records []*ledger.Record) ([]*ledger.Record, error) {
	return target.Loads(records, func(r *ledger.Record) (bool, error) {
		version, found := p.txn(r.Load.AppID)
		if r.Load.Write != nil && !merges(r) && !found {
			_, found = p.txn(target.AppID(r.Load.Identity))
			version = versionedTxn
		}
		_, freed := p.txn(freedPrefix + r.Load.AppID)
		own := version == r.TxnVersion() || version == versionedTxn && r.Load.Write != nil
		return found && own && !freed && !p.txn.isSet(goneTxn(r.ID)), nil
	})
}

// Ways implements target.Past. A file's own data files are the quickest, and outlast a compaction until the next vacuum.
func (p *logPast) Ways(file target.Earlier, bytes repeat.Way) []repeat.Way {
	compacted := func(ctx context.Context, start func() repeat.Visit) error {
		if p.snapshot == nil {
			return repeat.ErrUnreadable
		}
		rows, err := p.snapshot.ScanOrigin(ctx, string(file.ID), start())
		for _, r := range file.Loads {
			rows -= r.RowsRead - r.RowsRejected
		}
		if err == nil && (rows < 0 || rows == 0 && len(file.Loads) == 0) {
			return repeat.ErrUnreadable
		}
		return err
	}
	if len(file.Loads) == 0 {
		return []repeat.Way{compacted}
	}
	if merges(file.Loads[0]) {
		return []repeat.Way{bytes, p.mergedRows(file)}
	}
	return []repeat.Way{p.written(file.Loads...), bytes, compacted}
}

// written reads the data files of some attempts.
func (t *Target) written(attempts ...*ledger.Record) repeat.Way {
	return func(ctx context.Context, start func() repeat.Visit) error {
		visit := start()
		for _, r := range attempts {
			folder, err := t.Stores.Folder(ctx, t.Origins.Locate(ctx, r.Load.Table))
			if err == nil {
				err = delta.ScanWritten(ctx, folder, r.Load.Files, r.Load.Layout, merges(r), visit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// mergedRows reads the rows that a file inserted and updated, as its commits wrote them.
func (p *logPast) mergedRows(file target.Earlier) repeat.Way {
	return func(ctx context.Context, start func() repeat.Visit) error {
		folder, err := p.Stores.Folder(ctx, p.record.Load.Table)
		if err != nil {
			return err
		}
		visit := start()
		for _, m := range standingMerges(p.snapshot, p.ofArrival(mergePrefix, file.ID)) {
			entry, err := p.snapshot.Entry(ctx, m.commit)
			if errors.Is(err, delta.ErrCleanedUp) {
				return repeat.ErrUnreadable
			}
			var files []schema.DataFile
			for _, add := range entry.Adds {
				if _, _, all := originsOf(add, map[string]bool{string(file.ID): true}); all {
					files = append(files, add.DataFile)
				}
			}
			if err == nil {
				err = delta.ScanWritten(ctx, folder, files, file.Loads[0].Load.Layout, false, visit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// Irreplaceable implements target.Past.
func (p *logPast) Irreplaceable(ctx context.Context, file target.Earlier) (string, error) {
	if p.since {
		return "", nil // It may be in the commit under way. Its replay looks again.
	}
	planner := &planner{Target: p.Target, snapshot: p.snapshot, record: p.record}
	pl, err := planner.takeOut(ctx, planner.newPlan(ledger.Processed, ""), file.ID)
	if err == nil {
		err = planner.checkAllowed(pl)
	}
	if _, refused := asRefusal(err); refused || err == nil && len(pl.Took) == 0 {
		return "delete that file's rows with another engine, since lakedrop cannot find or remove them in this table", nil
	}
	return "", err
}
