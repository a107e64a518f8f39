package store

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
)

// Scheme names a kind of store.
type Scheme string

// The kinds of store. Blob and ADLS are two interfaces to the same accounts.
const (
	Disk Scheme = "file"
	S3   Scheme = "s3"
	Blob Scheme = "az"
	ADLS Scheme = "abfss"
	GCS  Scheme = "gs"
	SFTP Scheme = "sftp"
	HDFS Scheme = "hdfs"
	// Unity stands for a managed table, whose place only its catalog knows. Its bucket is the table's full name.
	Unity Scheme = "unity"
)

// Location is a parsed store URL.
type Location struct {
	Scheme Scheme
	// Host is an Azure account's host name (empty for az://), or an SFTP server with its port.
	Host string
	// Bucket is the bucket, the container, the SFTP user, or an HDFS cluster.
	Bucket string
	// Key is the path below the bucket or the root, without a slash at either end.
	Key string
}

// Parse reads a store URL or a path. As in the clouds' own tools, the path of a URL is taken
// literally; only file:// URLs are percent-decoded. Errors never repeat a possible secret.
func Parse(raw string) (Location, error) {
	scheme, rest, isURL := strings.Cut(raw, "://")
	if !isURL {
		return onDisk(raw)
	}
	authority, key, _ := strings.Cut(rest, "/")
	// An SFTP user may be an e-mail address, and a password may hold an @ or a slash.
	user, host := authority, ""
	if cut := strings.LastIndexByte(authority, '@'); cut >= 0 {
		user, host = authority[:cut], authority[cut+1:]
	}
	if strings.Contains(user, ":") && strings.Contains(rest, "@") || strings.Contains(rest, "?") && strings.Contains(rest, "sig=") {
		return Location{}, errors.New("a URL may not hold a password or a signature: see stores in the manual")
	}
	at := Location{Bucket: authority, Key: strings.Trim(path.Clean("/"+key), "/")}
	switch scheme = strings.ToLower(scheme); scheme {
	case "file":
		decoded, err := url.PathUnescape(key)
		if err != nil || authority != "" && authority != "localhost" {
			return Location{}, errors.New("a file URL looks like file:///folder/name, with % written as %25")
		}
		if filepath.VolumeName(decoded) == "" {
			decoded = "/" + decoded
		}
		return onDisk(decoded)
	case "s3", "s3a":
		at.Scheme = S3
	case "gs":
		at.Scheme = GCS
	case "az":
		at.Scheme = Blob
	case "abfs", "abfss":
		at.Scheme, at.Bucket, at.Host = ADLS, user, strings.ToLower(host)
		if host == "" {
			return Location{}, errors.New("an ADLS URL looks like abfss://container@account.dfs.core.windows.net/folder")
		}
	case "sftp":
		at.Scheme, at.Bucket, at.Host = SFTP, user, host
		if host == "" {
			return Location{}, errors.New("an SFTP URL looks like sftp://user@host:22/folder")
		}
	case "unity":
		at.Scheme, at.Bucket, at.Host = Unity, user, host
	case "hdfs":
		at.Scheme = HDFS
		if authority == "" || host != "" {
			return Location{}, errors.New("an HDFS URL looks like hdfs://nameservice/folder or hdfs://host:8020/folder; the user goes under stores")
		}
	default:
		return Location{}, fmt.Errorf("unknown URL scheme %q: use a path, file, s3, s3a, abfs, abfss, az, gs, sftp or hdfs", scheme)
	}
	if at.Bucket == "" {
		return Location{}, fmt.Errorf("the %s:// URL names no bucket, container or user", scheme)
	}
	return at, nil
}

func onDisk(name string) (Location, error) {
	if name == "" {
		return Location{}, errors.New("the path is empty")
	}
	absolute, err := filepath.Abs(name)
	return Location{Scheme: Disk, Key: strings.Trim(filepath.ToSlash(absolute), "/")}, err
}

// String gives the one spelling that records and logs use: a plain path for the disk, else a URL.
func (l Location) String() string {
	switch {
	case l.Scheme == Disk && filepath.VolumeName(l.Key) != "":
		return filepath.FromSlash(l.Key)
	case l.Scheme == Disk:
		return "/" + l.Key
	case l.Host != "":
		return fmt.Sprintf("%s://%s@%s/%s", l.Scheme, l.Bucket, l.Host, l.Key)
	default:
		return fmt.Sprintf("%s://%s/%s", l.Scheme, l.Bucket, l.Key)
	}
}

// Join returns the location of key below l. The key is not cleaned: in a bucket, a//b is a name.
func (l Location) Join(key string) Location {
	if key != "" {
		l.Key = l.Prefix() + key
	}
	return l
}

// Parent returns the location that holds l. The root is its own parent.
func (l Location) Parent() Location {
	l.Key = l.Key[:max(strings.LastIndexByte(l.Key, '/'), 0)]
	return l
}

// Prefix is what the keys below l start with.
func (l Location) Prefix() string {
	if l.Key == "" {
		return ""
	}
	return l.Key + "/"
}

// Rel returns the key of other below l ("" for l itself), and whether it lies there at all.
func (l Location) Rel(other Location) (string, bool) {
	if !l.sameRoot(other) {
		return "", false
	}
	if l.Key == other.Key {
		return "", true
	}
	if key, below := strings.CutPrefix(other.Key, l.Prefix()); below {
		return key, true
	}
	return "", false
}

func (l Location) sameRoot(other Location) bool {
	if l.Bucket != other.Bucket {
		return false
	}
	if l.InAzure() && other.InAzure() {
		// An az:// URL leaves the account to the environment, so it may be any.
		return l.Host == "" || other.Host == "" || l.Account() == other.Account()
	}
	return l.Scheme == other.Scheme && l.Host == other.Host
}

// InAzure reports whether the location is in an Azure storage account.
func (l Location) InAzure() bool { return l.Scheme == Blob || l.Scheme == ADLS }

// Account is the Azure storage account, if the URL names one.
func (l Location) Account() string {
	account, _, _ := strings.Cut(l.Host, ".")
	return account
}
