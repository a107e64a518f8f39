package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/value"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	// judgedValues is how many of a column's first values say what it is meant to hold.
	judgedValues = 100
	// fitPerOutlier is how many of those must fit one type for each that fits none.
	fitPerOutlier = 3
)

var errSeenEnough = errors.New("every column has been judged")

// suspect is a string column that may be one only because of a few bad values.
type suspect struct {
	name  string
	index int
	// usual joins those of the first values that have a type.
	usual      value.Guess
	fit, unfit int
	// outlier is the first value that has none.
	outlier string
	line    int64
}

// warnOfOutliers names the string columns of a CSV file that a few bad values keep from another
// type. Declared as strings, they would let every bad value in from then on.
func (f inputFile) warnOfOutliers(ctx context.Context, found []input.Found, fields []schema.Field) ([]string, error) {
	var suspects []*suspect
	for i, column := range found {
		if column.Type.Kind == schema.String && column.Setting == "" && !column.Empty {
			suspects = append(suspects, &suspect{name: fields[i].Name, index: column.Index})
		}
	}
	dialect, err := value.NewDialect(f.Format)
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	guesser, open := value.NewGuesser(dialect), slices.Clone(suspects)
	_, err = f.csvRecords(ctx, func(r Record) error {
		if r.Problem != "" {
			return nil
		}
		open = slices.DeleteFunc(open, func(s *suspect) bool { return s.observe(guesser, r.Values[s.index], r.Line) })
		if len(open) == 0 {
			return errSeenEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSeenEnough) {
		return nil, err
	}
	var warnings []string
	for _, s := range suspects {
		if warning := s.warning(); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

// observe takes the column's next value, and reports whether no more are needed.
func (s *suspect) observe(guesser *value.Guesser, text string, line int64) (judged bool) {
	if text == "" {
		return false
	}
	var one value.Guess
	guesser.Text(&one, []byte(text))
	fits := meantType(&one).Kind != schema.String
	if !fits && s.outlier == "" {
		s.outlier, s.line = text, line
	}
	switch {
	case s.fit+s.unfit == judgedValues:
	case fits:
		s.usual.Merge(&one)
		s.fit++
	default:
		s.unfit++
	}
	return s.fit+s.unfit == judgedValues && s.outlier != ""
}

func (s *suspect) warning() string {
	usual := meantType(&s.usual)
	// A code such as 01234 or +4420 is no bad value: it shows that its neighbours are codes too.
	isCode := strings.Trim(s.outlier, "+0123456789") == ""
	if isCode || usual.Kind == schema.String || s.fit < fitPerOutlier*s.unfit {
		return ""
	}
	return fmt.Sprintf("column %s is a string only because of values such as %s in line %d: give it the type %s to reject such rows, "+
		"and add to format.null_values any text that means no value", s.name, input.Quote(s.outlier), s.line, usual)
}

// meantType is the type that the values have once any setting that they need is filled in.
func meantType(guess *value.Guess) schema.Type {
	result := guess.Result()
	if result.Setting != "" {
		return result.Real
	}
	return result.Type
}
