package config

import (
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

var (
	// What lakedrop, NiFi, MediationZone, Hadoop, Spark and SFTP clients call their unfinished work.
	unfinishedDirs     = []string{store.TempDir, "_nifitempdirectory", "DR_TMP_DIR", "_temporary"}
	unfinishedSuffixes = []string{".filepart", ".part", ".tmp", "._copying_"}
	// What browsers, rclone and editors leave. Some senders do call their data so, and a filter can say that.
	leftoverSuffixes = []string{".crdownload", ".partial", download, ".bak", "~"}
	// What Spark, Windows and macOS put beside the data.
	noDataNames = []string{"_SUCCESS", "Thumbs.db", "desktop.ini", ".DS_Store"}
)

const (
	download = ".download"
	// officeLock starts the name of the file that says who has a workbook open.
	officeLock = "~$"
)

func endsIn(name, suffix string) bool {
	return len(name) >= len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix)
}

// unfinished reports whether a file's name says that it is still being written, or is a program's spare copy.
func (m *Matcher) unfinished(dir, name string) bool {
	if slices.ContainsFunc(unfinishedSuffixes, func(suffix string) bool { return endsIn(name, suffix) }) {
		return true
	}
	// Safari downloads a.csv as a.csv.download/a.csv.
	if endsIn(dir, download+"/") && (path.Base(dir) == name+download || name == "Info.plist") {
		return true
	}
	if strings.HasPrefix(name, officeLock) && !m.spells(dir, name, 0, len(officeLock)) {
		return true
	}
	i := slices.IndexFunc(leftoverSuffixes, func(suffix string) bool { return endsIn(name, suffix) })
	return i >= 0 && !m.spells(dir, name, len(name)-len(leftoverSuffixes[i]), len(name))
}

// spells reports whether the filter takes a name for what it has in name[from:to], and would not with
// other signs there. So .*\.bak spells that ending, and neither .*\.csv.* nor bakery_.* does.
func (m *Matcher) spells(dir, name string, from, to int) bool {
	other := strings.Map(func(r rune) rune {
		switch {
		case r == '.':
			return r
		case 'a' <= r && r <= 'z':
			return 'q'
		case 'A' <= r && r <= 'Z':
			return 'Q'
		}
		return '='
	}, name[from:to])
	return m.passes(dir, name) && !m.passes(dir, name[:from]+other+name[to:])
}
