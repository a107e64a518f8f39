package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/store"
)

// As a Write spells them: the group of mode: replace, and the one scope of a group that is not divided by partition.
const (
	SnapshotGroup = "s"
	WholeScope    = "all"
)

// claim is what an attempt's record says of the rows that it was to replace. It is empty if there are none.
type claim struct {
	Group    string           `json:"g,omitempty"`
	Order    Order            `json:"o,omitzero"`
	Scopes   map[string]int64 `json:"s,omitempty"`
	Identity string           `json:"i,omitempty"`
	Force    bool             `json:"f,omitempty"`
	Rest     bool             `json:"r,omitempty"`
}

func claimOf(r *Record) claim {
	if r == nil || r.Load == nil || r.Load.Mode != Replace {
		return claim{}
	}
	w := r.Load.Write
	return claim{w.Group, w.Order, w.Scopes, r.Load.Identity, r.Force && r.Action == "", r.Load.Only != ""}
}

// replaces is false where the names speak against it: of parts, and of dates that give the other order.
func (c *claim) replaces(older *claim) bool {
	return c.Order.Compare(older.Order) > 0 && !c.Order.Contradicts(older.Order) && !filename.Parts(c.Order.Path, older.Order.Path)
}

// claims gives those of attempts that are in the order of their times. Records never change, so each
// day's are kept beside its summary, and read once.
func (l *Ledger) claims(ctx context.Context, attempts []*brief) ([]claim, error) {
	starts := []int{0}
	for i := 1; i <= len(attempts); i++ {
		if i == len(attempts) || attempts[i].at/nanosADay != attempts[i-1].at/nanosADay {
			starts = append(starts, i)
		}
	}
	all := make([]claim, len(attempts))
	return all, inParallel(ctx, daysAtOnce, len(starts)-1, func(ctx context.Context, i int) error {
		return l.claimsOfDay(ctx, attempts[starts[i]:starts[i+1]], all[starts[i]:])
	})
}

func (l *Ledger) claimsOfDay(ctx context.Context, attempts []*brief, claims []claim) error {
	name := dayOf(attempts[0].time()) + ".claims.json"
	known, _ := getNote[map[uint64]claim](ctx, l.folder(totals), name) // One that cannot be read is made again.
	var unread []int
	for i, b := range attempts {
		var found bool
		if claims[i], found = known[b.stamp]; !found {
			unread = append(unread, i)
		}
	}
	err := inParallel(ctx, readers, len(unread), func(ctx context.Context, i int) error {
		record, err := l.Record(ctx, attempts[unread[i]].key())
		claims[unread[i]] = claimOf(record)
		if errors.Is(err, errDamaged) {
			return nil
		}
		return err
	})
	if err == nil && len(unread) > 0 {
		known = make(map[uint64]claim, len(attempts))
		for i, b := range attempts {
			known[b.stamp] = claims[i]
		}
		_ = put(ctx, l.folder(totals), name, known, store.Condition{}) // As for a summary.
	}
	return err
}

type scope struct{ group, name string }

// version is a file's rows in one scope.
type version struct {
	file  *standing
	claim *claim
	// mark is its order, or that of a newer duplicate.
	mark         Order
	rows, commit int64
}

// versions follows, as the table did, which file stands in each scope.
type versions struct {
	// stacks have the one that stands last, and those below it that an undo would bring back.
	stacks map[scope][]*version
	// had holds the scopes that each file has loaded rows for, whether or not they were written.
	had map[*standing]map[scope]bool
}

func (v *versions) top(in scope) *version {
	if stack := v.stacks[in]; len(stack) > 0 {
		return stack[len(stack)-1]
	}
	return nil
}

func (v *versions) follow(file *standing, b *brief, c *claim) {
	if b.outcome == Undone {
		for in := range v.had[file] {
			v.stacks[in] = slices.DeleteFunc(v.stacks[in], func(other *version) bool { return other.file == file })
		}
		delete(v.had, file)
		return
	}
	for name, rows := range c.Scopes {
		in := scope{c.Group, name}
		own, top := &version{file, c, c.Order, rows, b.commit}, v.top(in)
		switch newer := top == nil || c.Order.Compare(top.mark) >= 0; {
		case top != nil && top.file != file && top.claim.Identity == c.Identity && !c.Rest && (name != WholeScope || b.outcome == Duplicate):
			if newer {
				top.mark = c.Order
			}
		case !b.outcome.Loaded():
		case top != nil && top.file == file && c.Rest:
			top.rows += rows
		case top != nil && top.file == file:
			top.rows = rows
		case c.Rest && v.had[file][in]:
		case !newer && !c.Force && b.commit > 0 && b.commit <= top.commit:
			// It was read after the newer file, and committed before it.
			v.stacks[in] = slices.Insert(v.stacks[in], len(v.stacks[in])-1, own)
		case newer || c.Force || name == WholeScope:
			v.stacks[in] = append(v.stacks[in], own)
		}
		if b.outcome.Loaded() {
			if v.had[file] == nil {
				v.had[file] = map[scope]bool{}
			}
			v.had[file][in] = true
		}
	}
}

// findOvertaken is for a flow whose files replace older ones, whatever their names. It finds those that
// are out of the table, and the rejects that a newer file has made needless.
func (s *Survey) findOvertaken(ctx context.Context, l *Ledger, attempts []*brief) error {
	slices.SortFunc(attempts, byAge)
	claims, err := l.claims(ctx, attempts)
	if err != nil {
		return err
	}
	v, last := &versions{map[scope][]*version{}, map[*standing]map[scope]bool{}}, map[*standing]*claim{}
	for i, b := range attempts {
		file := s.byID()[b.id]
		v.follow(file, b, &claims[i])
		if claims[i].Group != "" {
			last[file], file.claims = &claims[i], true
		}
	}
	// Files from before the flow's present setting have been taken over by a snapshot, or by a correction of their name.
	snapshot, ofName := v.top(scope{SnapshotGroup, WholeScope}), map[uint64]*version{}
	for in := range v.stacks {
		if top := v.top(in); top != nil && in.name == WholeScope {
			ofName[top.file.name] = top
		}
	}
	for i := range s.files {
		file := &s.files[i]
		if len(v.had[file]) > 0 {
			v.settle(file)
		} else if c := last[file]; c != nil && file.open() {
			if top := v.top(scope{c.Group, WholeScope}); top != nil && top.claim.replaces(c) {
				file.by = top.file
			}
		}
		for _, top := range []*version{snapshot, ofName[file.name]} {
			if top != nil && file.holds && file.by == nil && top.file.loadedAt > file.loadedAt && !v.had[file][scope{top.claim.Group, WholeScope}] {
				file.by, file.loaded = top.file, 0
			}
		}
	}
	return nil
}

// settle leaves a file the rows of the scopes in which it stands.
func (v *versions) settle(file *standing) {
	var by *standing
	stands, whole := false, false
	file.loaded = 0
	for in := range v.had[file] {
		switch top := v.top(in); {
		case top == nil:
		case top.file == file:
			stands, file.loaded = true, file.loaded+top.rows
		default:
			by, whole = lastOf(by, top.file), in.name == WholeScope
		}
	}
	// The rejected rows of a partial file may be for partitions that nothing has replaced.
	if !stands && (whole || !file.open()) {
		file.by = by
	}
}
