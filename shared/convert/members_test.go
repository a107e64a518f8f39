package convert_test

import (
	"archive/zip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func TestMembersThatEachBringAColumn(t *testing.T) {
	const members = 40
	var files, want []string
	for i := range members {
		row := append([]string{fmt.Sprint(i)}, slices.Repeat([]string{"∅"}, members)...)
		switch {
		case i%3 == 2:
			files, row[1+i] = append(files, fmt.Sprintf("%d.jsonl", i), fmt.Sprintf(`{"id":%d,"c%d":[%d,null]}`, i, i, i)), fmt.Sprintf("[%d,null]", i)
		case i > 1:
			files, row[1+i], row[2] = append(files, fmt.Sprintf("%d.csv", i), fmt.Sprintf("C1,id,c%d\n7,%d,x\nragged\n", i, i)), "x", "7"
		default:
			files, row[1+i] = append(files, fmt.Sprintf("%d.csv", i), fmt.Sprintf("id,c%d\n%d,5\n", i, i)), "5"
		}
		want = append(want, strings.Join(row, "|"))
	}
	job := archiveJob(t, zipOf(zip.Deflate, files...), ".*", "")
	job.Decided = job.Decided.With("missing_columns")
	load := loadtest.Run(t, job)
	if got := load.Rows(); !slices.Equal(got, want) || len(load.Rejects) != 25 {
		t.Fatalf("%s: %d rejected, and the rows\n%s", load.Refusal, len(load.Rejects), strings.Join(got, "\n"))
	}
	if said := strings.Join(load.Warnings, "\n"); !strings.Contains(said, `member "1.csv": columns missing from the file, left null: "c0", "c2", "c3"`) {
		t.Errorf("warned %s", said)
	}
}
