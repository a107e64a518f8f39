package delta

import "time"

// Identity tells the table from another that has been in its folder. created is zero if the log does not say.
func (s *Snapshot) Identity() (id string, created time.Time) {
	if at := valueOf(s.metadata.CreatedTime); at > 0 {
		created = time.UnixMilli(at)
	}
	return s.metadata.ID, created
}
