package txn

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// The log lists the files that have loaded under each digest of a fingerprint, in txn actions that
// are committed with their rows. So racing files see each other, and a look-up costs the same however long the table's history is.
const (
	// holderPrefix and a digest give the last file's pointer. Once there are several, ":n" gives their number, and ":1" and so on the earlier ones.
	holderPrefix = "lakedrop.holder:"
	// Printed is in a table that has listed its files from its first commit.
	Printed = "lakedrop.printed"
)

// Pointer is the start of an arrival's id, in 51 bits of a txn's version: its day, pointerDigits of its hash, and whether it is late.
type Pointer int64

const (
	pointerDigits = 7
	dayLayout     = "20060102"
	secondsInDay  = 24 * 60 * 60
	// daysTo1970 keeps the days of all years positive.
	daysTo1970 = 719_528
)

// PointerTo takes an id that lakedrop has made.
func PointerTo(id ledger.ID) Pointer {
	date, hash, _ := strings.Cut(string(id), "-")
	day, _ := time.Parse(dayLayout, date)
	digits, _ := strconv.ParseInt(hash[:pointerDigits], 16, 64)
	return Pointer((day.Unix()/secondsInDay+daysTo1970)<<(4*pointerDigits)|digits) << 1
}

// Late is as in a target.Earlier.
func (p Pointer) Late() bool { return p&1 == 1 }

// Prefix is the start of the id.
func (p Pointer) Prefix() string {
	day := time.Unix((int64(p)>>(4*pointerDigits+1)-daysTo1970)*secondsInDay, 0).UTC()
	return fmt.Sprintf("%s-%0*x", day.Format(dayLayout), pointerDigits, int64(p)>>1&(1<<(4*pointerDigits)-1))
}

// CountHolders counts the files under a digest.
func (v View) CountHolders(digest string) int64 {
	if n, several := v(holderPrefix + digest + ":n"); several {
		return n
	}
	if v.Has(holderPrefix + digest) {
		return 1
	}
	return 0
}

// Holders yields the files under a digest but for the first few, the last to load first, each with why it is gone.
func (v View) Holders(digest string, skipped int64) iter.Seq2[Pointer, int64] {
	return func(yield func(Pointer, int64) bool) {
		all, appID := v.CountHolders(digest), holderPrefix+digest
		if skipped > all {
			skipped = 0 // They were another table's, or have expired.
		}
		for n := all; n > skipped; n, appID = n-1, fmt.Sprint(holderPrefix, digest, ":", n-1) {
			at, found := v(appID) // If it has expired, so have those before it.
			if gone, _ := v(gonePrefix + Pointer(at).Prefix()); !found || !yield(Pointer(at), gone) {
				return
			}
		}
	}
}

// ListHolder enters an attempt that joins the table under its fingerprint.
func ListHolder(c *delta.Change, r *ledger.Record, late bool) {
	fingerprint, v := r.Load.Fingerprint, View(c.TxnAfter)
	if fingerprint == nil {
		return // An earlier release has read it, so its record is in the work area's index.
	}
	if c.Snapshot() == nil {
		c.LastingTxn(Printed, 1)
	}
	if v.IsSet(Gone(r.ID)) {
		c.Txn(Gone(r.ID), 0)
	}
	own := PointerTo(r.ID)
	if late {
		own |= 1
	}
	for _, digest := range []string{fingerprint.Name, fingerprint.Content} {
		if digest == "" || r.RowsRead == 0 {
			continue
		}
		if last, found := v(holderPrefix + digest); found {
			n := v.CountHolders(digest)
			c.Txn(fmt.Sprint(holderPrefix, digest, ":", n), last)
			c.Txn(holderPrefix+digest+":n", n+1)
		}
		c.Txn(holderPrefix+digest, int64(own))
	}
}
