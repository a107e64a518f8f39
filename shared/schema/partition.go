package schema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/numtext"
)

// NullPartition stands for null in the name of a partition's folder.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"

var numberForm = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// plainNumber admits the longest spelling of a double, and nothing that would be slow to parse.
func plainNumber(text string) bool { return len(text) <= 800 && numberForm.MatchString(text) }

var integerBits = map[Kind]int{Byte: 8, Short: 16, Integer: 32, Long: 64}

// PartitionValue turns the value of a k=v folder, already unescaped, into the log's spelling.
// Null is nil. A timestamp without an offset is taken to be in UTC.
func PartitionValue(t Type, text string) (*string, error) {
	if text == "" || text == NullPartition {
		return nil, nil
	}
	value, err := spellPartition(t, text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a partition value of type %s", text, t)
	}
	return &value, nil
}

var errSpelling = errors.New("wrong spelling")

func spellPartition(t Type, text string) (string, error) {
	switch t.Kind {
	case String, Binary:
		if utf8.ValidString(text) {
			return text, nil
		}
	case Boolean:
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower, nil
		}
	case Byte, Short, Integer, Long:
		n, err := strconv.ParseInt(text, 10, integerBits[t.Kind])
		return strconv.FormatInt(n, 10), err
	case Float:
		return spellFloat(text, 32)
	case Double:
		return spellFloat(text, 64)
	case Decimal:
		return spellDecimal(t, text)
	case Date:
		_, err := time.Parse(time.DateOnly, text)
		return text, err
	case Timestamp, TimestampNTZ:
		return spellTime(t.Kind, text)
	}
	return "", errSpelling
}

func spellFloat(text string, bits int) (string, error) {
	f, err := strconv.ParseFloat(text, bits)
	if !plainNumber(text) && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return "", errSpelling
	}
	return numtext.Float(f, bits), err
}

func spellDecimal(t Type, text string) (string, error) {
	if !plainNumber(text) {
		return "", errSpelling
	}
	value, _ := new(big.Rat).SetString(text)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
	value.Mul(value, new(big.Rat).SetInt(unit))
	unscaled := value.Num().String()
	if !value.IsInt() || len(strings.TrimPrefix(unscaled, "-")) > t.Precision {
		return "", errSpelling
	}
	return numtext.Decimal(unscaled, t.Scale), nil
}

func spellTime(kind Kind, text string) (string, error) {
	text = strings.Replace(text, "T", " ", 1)
	layouts, spelling := []string{time.DateTime}, "2006-01-02 15:04:05.000000"
	if kind == Timestamp {
		layouts = append(layouts, time.DateTime+"Z07:00", time.DateTime+"Z0700", time.DateTime+"Z07")
		spelling = "2006-01-02T15:04:05.000000Z"
	}
	for _, layout := range layouts {
		at, err := time.Parse(layout, text)
		if at = at.UTC(); err == nil && at.Nanosecond()%1000 == 0 && at.Year() >= 0 && at.Year() <= 9999 {
			return at.Format(spelling), nil
		}
	}
	return "", errSpelling
}
