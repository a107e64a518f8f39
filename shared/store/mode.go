package store

import (
	"context"
	"errors"
	"io/fs"
)

// ownerOnly is the limit where a file's own permissions are no longer known.
const ownerOnly = 0o600

// Mode says which permission bits a new file on a disk gets. The zero value leaves them to the umask.
type Mode struct {
	Bits fs.FileMode
	// Exact gives the file those bits. Without it they are a limit, and the umask may take more away.
	Exact bool
}

// Of returns the bits that a file with those permissions has to have under m.
func (m Mode) Of(permissions fs.FileMode) fs.FileMode {
	switch {
	case m.Exact:
		return m.Bits
	case m.Bits == 0:
		return permissions
	}
	return permissions & m.Bits
}

// WithMode returns the folder whose new files get that mode, if it is on a disk.
func (f Folder) WithMode(m Mode) Folder {
	if f.at.Scheme == Disk {
		f.mode = m
	}
	return f
}

// Like returns the folder whose new files get no permission bit that a file in another folder lacks.
// It changes nothing, and makes no request, unless both are on a disk and f has no mode yet.
func (f Folder) Like(ctx context.Context, other Folder, key string) (Folder, error) {
	if f.mode != (Mode{}) || f.at.Scheme != Disk || other.at.Scheme != Disk {
		return f, nil
	}
	object, err := other.Stat(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return f.WithMode(Mode{Bits: ownerOnly}), nil
	}
	// The new file is ours, and we have to read it again.
	return f.WithMode(Mode{Bits: object.permissionBits() | 0o400}), err
}

func (o Object) permissionBits() (bits fs.FileMode) {
	for _, letter := range o.Permissions {
		bits <<= 1
		if letter != '-' {
			bits |= 1
		}
	}
	return bits
}
