package ledger

import (
	"encoding/json"
	"unicode/utf8"
)

// plainFile is a File without its methods.
type plainFile File

// storedFile also has the bytes of a name that is not UTF-8, as one on a disk or an SFTP server
// may be. JSON would alter it, and the file would then seem to have gone.
type storedFile struct {
	plainFile
	FolderBytes []byte `json:"folder_bytes,omitempty"`
	KeyBytes    []byte `json:"key_bytes,omitempty"`
}

// MarshalJSON keeps every byte of the file's name.
func (f File) MarshalJSON() ([]byte, error) {
	stored := storedFile{plainFile: plainFile(f)}
	if !utf8.ValidString(f.URL()) {
		stored.FolderBytes, stored.KeyBytes = []byte(f.Folder), []byte(f.Key)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (f *File) UnmarshalJSON(data []byte) error {
	var stored storedFile
	err := json.Unmarshal(data, &stored)
	*f = File(stored.plainFile)
	if stored.KeyBytes != nil {
		f.Folder, f.Key = string(stored.FolderBytes), string(stored.KeyBytes)
	}
	return err
}
