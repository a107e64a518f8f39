package starter

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed demo
var demo embed.FS

// WriteDemo lays out a configuration and three landed files, and returns the configuration's path.
// It uses dir only if nothing is in it, else a new folder there, and for "" a new temporary one.
func WriteDemo(dir string) (string, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", Refusal(dir + " is a file: name a folder, or none for a temporary one")
	}
	var err error
	if dir == "" || !vacant(dir) {
		if dir, err = os.MkdirTemp(dir, "lakedrop-demo-"); err != nil {
			return "", err
		}
	}
	files, err := fs.Sub(demo, "demo")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	landed, _ := fs.Glob(files, landing+"/*") // The pattern is well formed.
	for _, name := range landed {
		if err == nil {
			err = backdate(filepath.Join(dir, name), 2*finishedFor)
		}
	}
	return filepath.Join(dir, "lakedrop.yaml"), err
}

// CorrectDemo sends the demo's clean file again, with one amount corrected, and says which.
func CorrectDemo(dir string) (correction string, err error) {
	const name, wrong, right = "landing/1-clean.csv", "1310.00", "131.00"
	text, err := demo.ReadFile("demo/" + name)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name), bytes.Replace(text, []byte(wrong), []byte(right), 1), 0o666)
	}
	if err == nil {
		err = backdate(filepath.Join(dir, name), finishedFor)
	}
	return "The sender corrects " + wrong + " to " + right + ", and sends 1-clean.csv again. Its rows take the place of the old ones.", err
}
