package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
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

// made is the time of every entry. The same contents then give the same bytes, and a deployment sees no change.
var made = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// Zip packs files after the entries of another zip, which may be nil. Those are copied as they are
// compressed, except for the ones that replaced names.
func Zip(base []byte, files []File, replaced ...string) ([]byte, error) {
	var out bytes.Buffer
	archive, seen := zip.NewWriter(&out), map[string]bool{}
	if base != nil {
		old, err := zip.NewReader(bytes.NewReader(base), int64(len(base)))
		if err != nil {
			return nil, err
		}
		for _, entry := range old.File {
			if slices.Contains(replaced, entry.Name) {
				continue
			}
			if err := archive.Copy(entry); err != nil {
				return nil, err
			}
			seen[entry.Name] = true
		}
	}
	for _, file := range files {
		if seen[file.Name] {
			return nil, fmt.Errorf("the zip would hold two files named %s: rename yours", file.Name)
		}
		seen[file.Name] = true
		header := &zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: made}
		if path.Ext(file.Name) == ".zip" {
			header.Method = zip.Store
		}
		header.SetMode(file.mode())
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// Folder is a directory in a tar archive.
type Folder struct {
	Name  string
	Mode  int64
	Owner int
}

// Tar packs folders, and then files that belong to root.
func Tar(folders []Folder, files []File) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, f := range folders {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: f.Name + "/", Mode: f.Mode, Uid: f.Owner, Gid: f.Owner, ModTime: made}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		if err := archive.WriteHeader(&tar.Header{Name: file.Name, Size: int64(len(file.Data)), Mode: int64(file.mode()), ModTime: made}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// Gzip compresses data.
func Gzip(data []byte) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	_, err := compressed.Write(data)
	err = errors.Join(err, compressed.Close())
	return out.Bytes(), err
}
