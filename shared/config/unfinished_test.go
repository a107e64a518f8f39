package config

import "testing"

func TestLeftoversAreTakenOnlyByAFilterThatSpellsThem(t *testing.T) {
	for filter, names := range map[string]map[string]bool{
		defaultSource().Filter: {
			"a.csv.crdownload": false, "a.PARTIAL": false, "a.download": false, "a.csv~": false, "a.bak": false, "~$a.xlsx": false,
			"a.csv.download/a.csv": false, "Thumbs.db": false, "a~b.csv": true, "bak": true, "x.download/a.csv": true,
		},
		`.*\.(csv|bak)`: {"a.bak": true, "a.csv": true, "~$a.csv": false},
		`(?i).*\.bak`:   {"A.BAK": true},
		`.*\.csv~?`:     {"a.csv~": true},
		`~\$.*`:         {"~$a.csv": true, "~$a.bak": false},
		`.*\.csv.*`:     {"a.csv.bak": false, "a.csv.gz": true},
		`bakery\.\w+`:   {"bakery.bak": false},
		`[^~].*`:        {"a.csv~": false},
		`.*\.part`:      {"a.part": false},
	} {
		matcher, err := (&Source{URL: "s3://b/in", Recursive: true, Filter: filter, FilterMode: FilesOnly}).Matcher()
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range names {
			equal(t, filter+" takes "+name, matcher.Matches(name), want)
		}
	}
}
