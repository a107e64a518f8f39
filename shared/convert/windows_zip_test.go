package convert_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func TestDeflate64Of7Zip(t *testing.T) {
	// The rows come again after 50 KB, which only Deflate64 reaches.
	r, rows := rand.New(rand.NewPCG(1, 0)), make([]string, 3000)
	for i := range rows {
		rows[i] = fmt.Sprintf("x%015x", r.Uint64()>>4)
	}
	rows = slices.Repeat(rows, 12)
	dir, program := inFolder(t, "a.csv", "code\n"+strings.Join(rows, "\n")+"\n"), "7z"
	if _, err := exec.LookPath(program); err != nil {
		program = "7zz"
	}
	made(t, dir, program, "a", "-tzip", "-mm=Deflate64", "a.zip", "a.csv")
	data := loadtest.Must(os.ReadFile(filepath.Join(dir, "a.zip")))
	if member := loadtest.Must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File[0]; member.Method != 9 || member.CompressedSize64 > 60_000 {
		t.Fatalf("7-Zip made %d bytes with method %d", member.CompressedSize64, member.Method)
	}
	job := loadtest.Job(t, "a.zip", data, "")
	job.Format.Members = ".*"
	if load := loadtest.Run(t, job); !slices.Equal(load.Rows(), rows) {
		t.Errorf("got %d rows: %s", load.RowsRead, load.Refusal)
	}
}

func TestWhatWindowsHidesIsLeftOut(t *testing.T) {
	job := loadtest.Job(t, "a.zip", zipOf(zip.Deflate, `out\Thumbs.db`, "\xd0\xcf", `out\desktop.ini`, "[.ShellClassInfo]\r\nx=1\r\n", `out\~$a.xlsx`, "\x05admin", `out\a.csv`, "id\n1\n"), "")
	job.Format.Members = ".*"
	loadtest.Run(t, job).Expect("1")
}

func TestFoldersWithBackslashes(t *testing.T) {
	job := loadtest.Job(t, "a.zip", zipOf(zip.Deflate, `out\`, "", `out\day\`, "", `out\day\a.csv`, "id\n1\n"), "")
	for _, job.Format.Members = range []string{".*", `out/day/a\.csv`} {
		loadtest.Run(t, job).Expect("1")
	}
}
