package bundle

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
)

// File is an entry of an archive.
type File struct {
	// Name is slash-separated.
	Name       string
	Data       []byte
	Executable bool
}

// mode lets everybody read, as neither cloud runs a function as the owner of its files.
func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// Write makes a .zip or a .tar.gz, by the ending of path.
func Write(path string, files []File) error {
	seen := map[string]bool{}
	for _, file := range files {
		if seen[file.Name] {
			return fmt.Errorf("%s would hold two files named %s: rename yours", path, file.Name)
		}
		seen[file.Name] = true
	}
	pack := packTar
	if strings.HasSuffix(path, ".zip") {
		pack = packZip
	}
	var out bytes.Buffer
	if err := pack(&out, files); err != nil {
		return fmt.Errorf("pack %s: %w", path, err)
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

func packZip(out *bytes.Buffer, files []File) error {
	archive := zip.NewWriter(out)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(file.mode())
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(file.Data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packTar(out *bytes.Buffer, files []File) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Size: int64(len(file.Data)), Mode: int64(file.mode()), ModTime: time.Now().Truncate(time.Second)}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}
