package inbox

import (
	"context"
	"path"
	"strings"

	"github.com/lakedrop/lakedrop/functions/internal/control"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// wakesData reports whether a file is a control file that the scan has to offer in place of its
// data. That is so under a watermark, which passes over data while it waits.
func (s *scan) wakesData(object store.Object) bool {
	f := s.flow
	return !s.eager && f.Source.Control != nil && f.Archive == nil && f.Source.Tracking == config.Timestamps && f.Matcher.IsControl(object.Key) && f.Aged(object)
}

// offerDataOf offers the data files of a control file.
func (s *scan) offerDataOf(ctx context.Context, key string) error {
	data, err := control.DataOf(ctx, s.flow, s.source, key)
	for i := 0; err == nil && i < len(data); i++ {
		err = s.offer(ctx, data[i])
	}
	return err
}

// AllUnpaired lists the source for the files that wait for each other. It changes nothing.
func AllUnpaired(ctx context.Context, f *flow.Flow) (all []Waiting, _ error) {
	if f.Source == nil || f.Source.Control == nil {
		return nil, nil
	}
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return nil, err
	}
	var controls []ledger.File
	// wanted has the control files that have data: a file that is new, or is another flow's.
	wanted, ended := map[string]bool{}, f.Ledger.Ended()
	for object, err := range source.List(ctx, store.ListOptions{Recursive: f.Source.Recursive, Skip: f.Matcher.Skips}) {
		if err != nil {
			return all, err
		}
		file, key := ledger.File{Folder: source.URL(""), Object: object}, f.Matcher.ControlOf(object.Key)
		switch {
		case strings.HasSuffix(object.Key, "/"):
			continue
		case f.Matcher.IsControl(object.Key):
			controls = append(controls, file)
			continue
		case !f.Matcher.Matches(object.Key) || !f.Ripe(object):
			wanted[key] = true
			continue
		}
		attempts, err := ended.Attempts(ctx, file.ID())
		if attempts > 0 {
			continue
		}
		var wait string
		if err == nil {
			wait, err = control.Waits(ctx, f, file)
		}
		if err != nil {
			return all, err
		}
		wanted[key] = true
		if wait != "" {
			all = append(all, Waiting{file, flow.Wait{Reason: wait}})
		}
	}
	spent, err := f.Ledger.Spent(ctx)
	for _, file := range controls {
		if err == nil && !wanted[file.Key] && !spent(file) {
			start, _ := f.Matcher.Controls(file.Key)
			all = append(all, Waiting{file, flow.Wait{Reason: "it is a control file, and waits for its data file, whose name starts with " + path.Base(start)}})
		}
	}
	return all, err
}
