package repeat

import "github.com/zeebo/xxh3"

// Lines gives each line of a file to yield.
type Lines func(yield func(line []byte)) error

// CompareLines is Compare for an earlier file that cannot be read as rows.
func CompareLines(earlier, later Lines) (o Overlap, err error) {
	var before, now hashes
	defer before.close()
	defer now.close()
	if err := earlier(func(line []byte) { before.add(xxh3.Hash(line)) }); err != nil || before.count == 0 {
		return o, err
	}
	if err := later(func(line []byte) { now.add(xxh3.Hash(line)) }); err != nil {
		return o, err
	}
	o.Earlier, o.Later = before.count, now.count
	o.Shared, _, _, err = overlap(&before, &now)
	return o, err
}
