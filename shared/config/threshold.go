package config

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Threshold is the most rejected rows that a file may have and still be loaded: a share such as
// "2.5%", or a row count such as "10". Empty means 100%.
type Threshold string

var thresholdForm = lazy.Compile(`^(\d{1,18}|\d{1,3}(\.\d{1,18})? ?%)$`)

// Validate says what is wrong with the threshold, if anything.
func (t Threshold) Validate() error {
	if t != "" && (!thresholdForm.MatchString(string(t)) || strings.HasSuffix(string(t), "%") && t.limit(1).Cmp(big.NewRat(1, 1)) > 0) {
		return fmt.Errorf("%q is no threshold: give a share from 0%% to 100%%, or a whole number of rows", string(t))
	}
	return nil
}

// Allows reports whether that many rejected rows, of so many read, are at or below a valid threshold.
func (t Threshold) Allows(rejected, read int64) bool {
	return t == "" || big.NewRat(rejected, 1).Cmp(t.limit(read)) <= 0
}

// limit is exact, so that 7 rows of 100 are not above 7%.
func (t Threshold) limit(read int64) *big.Rat {
	number, isShare := strings.CutSuffix(string(t), "%")
	whole, fraction, _ := strings.Cut(strings.TrimSpace(number), ".")
	limit, _ := new(big.Rat).SetString(whole + "." + fraction + "0")
	if isShare {
		limit.Mul(limit, big.NewRat(read, 100))
	}
	return limit
}
