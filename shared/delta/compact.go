package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// A file is small below smallBytes, unless it has so many origins that its tag is the large part.
	smallBytes, smallOrigins = 64 << 20, 25_000
	// groupBytes bounds the files that become one.
	groupBytes = 256 << 20
	// stepFiles bounds the files that one commit removes.
	stepFiles = 10_000
	// fanIn is how many files of about one size pay for joining, and how much larger the next size is.
	// A row is then written again once for each tenfold growth of its file.
	fanIn = 10
)

// Choice says which small files to join next.
type Choice struct {
	// IfItPays takes only ten or more of about one size, or those of a partition that has had no new file for a week.
	IfItPays bool
	// Bytes bounds one step. Zero sets no bounds at all.
	Bytes int64
}

// pile is the small files of one partition and size class.
type pile struct {
	partition string
	class     int
}

type smallFile struct {
	File
	at pile
}

type pileSize struct {
	files int
	bytes int64
}

// Registered reports whether Register has ever added files to the table. It cannot go on after a compaction.
func (s *Snapshot) Registered() bool {
	_, found := s.txns.find(registerAppID)
	return found
}

// Step is the work of one call of Compact.
type Step struct {
	// Groups each become one file, and have their oldest file first.
	Groups [][]File
	// Last says that it leaves nothing to join.
	Last bool
}

// SmallFiles picks the next step. Besides the files that it returns, it holds at most stepFiles in memory.
func (s *Snapshot) SmallFiles(ctx context.Context, c Choice) (step Step, err error) {
	if err := s.allowsUpkeep("OPTIMIZE", Rearrange); err != nil {
		return step, err
	}
	piles, newest := map[pile]pileSize{}, map[string]int64{}
	// Reading the log is a large part of the work, so it is read again only for more files than these.
	var first []smallFile
	err = s.eachSmall(ctx, func(f File, at pile) {
		if len(first) <= stepFiles {
			first = append(first, smallFile{f, at})
		}
		piles[at] = pileSize{piles[at].files + 1, piles[at].bytes + f.Size}
		newest[at.partition] = max(newest[at.partition], f.action.ModificationTime)
	})
	if err != nil {
		return step, err
	}
	quietSince := time.Now().Add(-week).UnixMilli()
	merged := func(at pile) pile {
		if !c.IfItPays || newest[at.partition] < quietSince {
			at.class = -1
		}
		return at
	}
	shares := c.share(piles, merged)
	if len(shares) == 0 {
		return step, nil
	}
	chosen := map[pile][]File{}
	choose := func(f File, at pile) {
		at = merged(at)
		if left := shares[at]; left.files > 0 && (left.bytes > 0 || len(chosen[at]) < 2) {
			chosen[at], shares[at] = append(chosen[at], f), pileSize{left.files - 1, left.bytes - f.Size}
		}
	}
	if len(first) > stepFiles {
		err = s.eachSmall(ctx, choose)
	} else {
		for _, f := range first {
			choose(f.File, f.at)
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(chosen), comparePiles) {
		step.Groups = append(step.Groups, cutGroups(chosen[at])...)
	}
	step.Last = joinsAll(step.Groups, piles)
	return step, err
}

// joinsAll reports whether the groups leave each partition with one file in place of its small ones.
func joinsAll(groups [][]File, piles map[pile]pileSize) bool {
	left, partitions := 0, map[string]bool{}
	for at, size := range piles {
		left, partitions[at.partition] = left+size.files, true
	}
	for _, group := range groups {
		left -= len(group) - 1
	}
	return left == len(partitions)
}

func comparePiles(a, b pile) int {
	return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.class, b.class))
}

// share says how much of each pile one step takes.
func (c Choice) share(piles map[pile]pileSize, merged func(pile) pile) map[pile]pileSize {
	all := map[pile]pileSize{}
	for at, size := range piles {
		at = merged(at)
		all[at] = pileSize{all[at].files + size.files, all[at].bytes + size.bytes}
	}
	left, shares := pileSize{stepFiles, c.Bytes}, map[pile]pileSize{}
	if c.Bytes == 0 {
		left = pileSize{math.MaxInt, math.MaxInt64}
	}
	for _, at := range slices.SortedFunc(maps.Keys(all), comparePiles) {
		size := all[at]
		if size.files < 2 || at.class >= 0 && size.files < fanIn || left.files < 2 || left.bytes <= 0 {
			continue
		}
		shares[at] = pileSize{min(size.files, left.files), min(size.bytes, left.bytes)}
		left = pileSize{left.files - size.files, left.bytes - size.bytes}
	}
	return shares
}

// eachSmall passes over files that another engine has clustered, whose order joining would spoil.
func (s *Snapshot) eachSmall(ctx context.Context, visit func(File, pile)) error {
	for f, err := range s.Files(ctx) {
		if err != nil {
			return err
		}
		if f.Removed || f.Outside || f.Size >= smallBytes || f.action.ClusteringProvider != nil || len(f.Origins()) >= smallOrigins {
			continue
		}
		values := map[string]string{}
		for name, value := range f.Partition {
			values[name] = valueOf(value)
		}
		partition, _ := json.Marshal(values) // A map of strings always encodes.
		visit(f, pile{string(partition), int(math.Log(float64(max(f.Size, 1))) / math.Log(fanIn))})
	}
	return nil
}

func cutGroups(files []File) (groups [][]File) {
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.action.ModificationTime, b.action.ModificationTime) })
	for len(files) > 1 {
		count, bytes, origins := 0, int64(0), 0
		for _, f := range files {
			if bytes, origins = bytes+f.Size, origins+len(f.Origins()); bytes > groupBytes || origins > 2*smallOrigins {
				break
			}
			count++
		}
		groups, files = append(groups, files[:count:count]), files[count:]
	}
	return groups
}
