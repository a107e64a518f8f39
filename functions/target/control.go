package target

import (
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // It is the sender's check against damage.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Vouched is what a control file says of the record's input.
type Vouched struct {
	// Rows is nil if it gives no count.
	Rows *int64
	// Refusal, unless empty, rejects the input before its rows are read.
	Refusal string
}

// Vouch holds the record's input against its control file, under today's settings.
func (e Env) Vouch(ctx context.Context, r *ledger.Record) (v Vouched, _ error) {
	if r.Control == nil || e.Source == nil || e.Source.Control == nil {
		return v, nil
	}
	settings, said := e.Source.Control, controlText{r.Control}
	if settings.Rows != "" {
		count, refusal, err := said.search("rows", settings.Rows)
		if refusal != "" || err != nil {
			return Vouched{Refusal: refusal}, err
		}
		rows, isCount := wholeNumber(count)
		if !isCount {
			return Vouched{Refusal: said.refuse("gives %.80q as the count of rows, which is no whole number", count)}, nil
		}
		v.Rows = &rows
	}
	if settings.Checksum == "" {
		return v, nil
	}
	want, refusal, err := said.search("checksum", settings.Checksum)
	if refusal != "" || err != nil {
		return Vouched{Refusal: refusal}, err
	}
	var sum hash.Hash
	switch len(want) {
	case 2 * md5.Size:
		sum = md5.New() //nolint:gosec // As above.
	case 2 * sha256.Size:
		sum = sha256.New()
	default:
		return Vouched{Refusal: said.refuse("gives the checksum %.80q, which is neither an MD5 (32 hex digits) nor a SHA-256 (64)", want)}, nil
	}
	if err := e.copyInput(ctx, r, sum); err != nil {
		return v, err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		v.Refusal = said.refuse("gives the checksum %q, but the file has %s", want, got)
	}
	return v, nil
}

func wholeNumber(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return int64(n), err == nil
}

func (e Env) copyInput(ctx context.Context, r *ledger.Record, to io.Writer) error {
	file, err := Input(ctx, e.Stores, r.Input())
	if err != nil {
		return err
	}
	return file.Folder.ReadInto(ctx, to, file.Object)
}

type controlText struct{ *ledger.Control }

func (c controlText) refuse(format string, args ...any) string {
	return "the control file " + path.Base(c.File.Key) + " " + fmt.Sprintf(format, args...) + ": send both files again"
}

// search gives the one value that a pattern finds. ^ and $ match at each line.
func (c controlText) search(key, pattern string) (value, refusal string, _ error) {
	compiled, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return "", "", fmt.Errorf("source.control.%s: %w", key, err)
	}
	if c.File.Size > ledger.MaxControl {
		return "", c.refuse("is past the limit of %d KiB", ledger.MaxControl>>10), nil
	}
	for _, groups := range compiled.FindAllStringSubmatch(strings.ReplaceAll(c.Text, "\r\n", "\n"), -1) {
		found := strings.TrimSpace(groups[len(groups)-1])
		if value != "" && found != "" && found != value {
			return "", fmt.Sprintf("source.control.%s finds both %.80q and %.80q in the control file %s: narrow the pattern, and replay the file",
				key, value, found, path.Base(c.File.Key)), nil
		}
		value = cmp.Or(found, value)
	}
	if value == "" {
		return "", fmt.Sprintf("source.control.%s finds nothing in the control file %s: mend the pattern and replay the file, or send both files again",
			key, path.Base(c.File.Key)), nil
	}
	return value, "", nil
}
