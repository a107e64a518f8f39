package parquet

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// calendar says how a leaf counts old days. Spark before 3.0, and since then in its LEGACY mode,
// counts those before 15 October 1582 in the Julian calendar, and gives times before 1900 other
// offsets than their zone had.
type calendar uint8

const (
	gregorian calendar = iota
	julian
	// unknownCalendar is for old values that cannot be told from the file.
	unknownCalendar
)

const (
	gregorianDay = -141427 // 1582-10-15
	day1900      = -25567
	microsPerDay = secondsPerDay * microsPerSecond

	notGregorian value.Problem = "stands for a Julian leap day, which the Gregorian calendar lacks"
	oldCalendar  value.Problem = "is too old to be read exactly from Spark's legacy calendar: write the file with Spark 3.1 or later, " +
		"and with datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED"
)

func (f *opened) markCalendars() {
	metadata := map[string]string{}
	for _, pair := range f.meta.FileMetaData.KeyValueMetadata {
		metadata[pair.Key] = pair.GetValue()
	}
	markCalendars(f.leaves, metadata, f.meta.GetCreatedBy())
}

// markCalendars follows the keys that Spark leaves in a file's metadata.
func markCalendars(leaves []*node, metadata map[string]string, createdBy string) {
	keys := map[string]string{}
	for key, text := range metadata {
		if name, found := strings.CutPrefix(key, "org.apache.spark."); found {
			keys[name] = text
		}
	}
	version, versioned := keys["version"]
	_, hasSchema := keys["sql.parquet.row.metadata"]
	for _, leaf := range leaves {
		s := &leaf.scalar
		since, flag := "3.0", "legacyDateTime"
		if s.form == int96Form {
			since, flag = "3.1", "legacyINT96"
		}
		_, legacy := keys[flag]
		switch {
		case s.delta.Kind != schema.Date && s.delta.Kind != schema.Timestamp:
		case legacy || versioned && version < since && strings.Index(version, ".") == 1:
			s.calendar = unknownCalendar
			if s.form == dateForm || slices.Contains([]string{"UTC", "GMT", "Etc/UTC"}, keys["timeZone"]) {
				s.calendar = julian
			}
		case !versioned && hasSchema && strings.HasPrefix(createdBy, "parquet-mr"):
			// Probably Spark before 2.4.1, which did not name its version.
			s.calendar = unknownCalendar
		}
	}
}

// day is the day of a date or a timestamp, counted from 1970.
func (s *scalar) day(from *values, i int) int64 {
	if s.form == dateForm {
		return from.numbers[i]
	}
	seconds := s.instant(from, i).Unix()
	if seconds < 0 {
		seconds -= secondsPerDay - 1
	}
	return seconds / secondsPerDay
}

// rebased lets convert see each value as the Gregorian calendar counts the day that its writer meant.
func (s *scalar) rebased(convert converter) converter {
	if s.calendar == gregorian || convert == nil {
		return convert
	}
	var moved values
	return func(to *column.Vector, from *values, i int) value.Problem {
		day := s.day(from, i)
		switch {
		case s.calendar == unknownCalendar && s.form != dateForm && day < day1900:
			return oldCalendar
		case day >= gregorianDay:
			return convert(to, from, i)
		case s.calendar == unknownCalendar:
			return oldCalendar
		}
		meant, exists := fromJulian(day)
		if !exists {
			return notGregorian
		}
		switch shift := meant - day; s.form {
		case dateForm:
			moved.numbers = append(moved.numbers[:0], meant)
		case timestampForm:
			moved.numbers = append(moved.numbers[:0], from.numbers[i]+shift*secondsPerDay*s.perSecond)
		default:
			blob := slices.Clone(from.blob(i))
			binary.LittleEndian.PutUint32(blob[8:], binary.LittleEndian.Uint32(blob[8:])+uint32(shift))
			moved = oneBlob(blob)
		}
		return convert(to, &moved, 0)
	}
}

// fromJulian finds the Gregorian day that has the same year, month and day as this one has in the Julian calendar.
func fromJulian(day int64) (_ int64, exists bool) {
	const march1OfYear0, daysIn4Years = -719470, 1461
	cycle, rest := (day-march1OfYear0)/daysIn4Years, (day-march1OfYear0)%daysIn4Years
	if rest < 0 {
		cycle, rest = cycle-1, rest+daysIn4Years
	}
	// Counted from March, a year ends with its leap day.
	years := min(rest/365, 3)
	date := time.Date(int(4*cycle+years), time.March, 1+int(rest-365*years), 0, 0, 0, 0, time.UTC)
	return date.Unix() / secondsPerDay, rest < daysIn4Years-1 || date.Month() == time.February
}

// isAncient reports whether a vector has a value that Spark reads only from a file that names its calendar.
func isAncient(v *column.Vector) bool {
	switch v.Type.Kind {
	case schema.Date:
		return len(v.Ints) > 0 && slices.Min(v.Ints) < gregorianDay
	case schema.Timestamp:
		return len(v.Ints) > 0 && slices.Min(v.Ints) < day1900*microsPerDay
	}
	return false
}

// showsLegacyDays reports whether the footer's bounds show a value that depends on the leaf's calendar.
func (f *opened) showsLegacyDays(leaf *node) bool {
	described := f.meta.Schema.Column(leaf.first)
	for _, group := range f.meta.RowGroups {
		stats := group.Columns[leaf.first].MetaData.Statistics
		if leaf.scalar.calendar == gregorian || leaf.scalar.form == int96Form || stats == nil {
			continue
		}
		for _, bound := range [][]byte{stats.MinValue, stats.Min} {
			least, sound := decodeBound(bound, described.PhysicalType(), 0)
			if !sound {
				continue
			}
			if day := leaf.scalar.day(&least, 0); day < gregorianDay || day < day1900 && leaf.scalar.form != dateForm && leaf.scalar.calendar != julian {
				return true
			}
		}
	}
	return false
}
