package store

// AccountNamer is a back end that knows the storage account which its URL leaves out.
type AccountNamer interface{ AccountName() string }

// Portable spells the folder's place for other engines, to which a bare path or an az:// URL means nothing.
func (f Folder) Portable() string {
	at := f.at
	if at.Scheme == Disk {
		return "file:///" + at.Key
	}
	if namer, able := as[AccountNamer](f.backend); able && at.Scheme == Blob && namer.AccountName() != "" {
		at.Scheme, at.Host = ADLS, namer.AccountName()+".dfs.core.windows.net"
	}
	if at.Key == "" {
		return at.String()[:len(at.String())-1]
	}
	return at.String()
}
