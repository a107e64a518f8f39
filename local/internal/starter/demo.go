package starter

import (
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
	return filepath.Join(dir, "lakedrop.yaml"), err
}
