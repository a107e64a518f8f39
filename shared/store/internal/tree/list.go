package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// List is [store.Backend.List]. It follows links, and leaves out held files and whatever is
// neither a file nor a directory.
func List(ctx context.Context, fsys FS, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		if err := errors.Join(ctx.Err(), CheckKey(dir)); err != nil {
			yield(store.Object{}, err)
			return
		}
		w := walk{ctx: ctx, fsys: fsys, ListOptions: o, yield: yield}
		w.visit([]string{dir})
	}
}

type walk struct {
	store.ListOptions
	ctx   context.Context
	fsys  FS
	yield func(store.Object, error) bool
	// held, if set, is told of each held file, and then nothing but errors is yielded.
	held func(dir string, entry fs.DirEntry)
}

type child struct {
	fs.DirEntry
	key  string
	link bool
	err  error
}

// visit lists the last directory of trail, and says whether to go on.
func (w *walk) visit(trail []string) bool {
	children, err := w.children(trail[len(trail)-1])
	if err != nil {
		return w.report(trail[len(trail)-1], err)
	}
	for _, c := range children {
		if err := w.ctx.Err(); err != nil {
			w.yield(store.Object{}, err)
			return false
		}
		if !w.visitChild(trail, c) {
			return false
		}
	}
	return true
}

func (w *walk) visitChild(trail []string, c child) bool {
	if c.err != nil {
		return w.report(c.key, c.err)
	}
	if c.IsDir() && w.Recursive {
		if c.link {
			if err := w.checkLoop(trail, c.key); err != nil {
				return w.report(c.key, err)
			}
		}
		return w.visit(append(trail, c.key))
	}
	info, err := c.Info()
	if err != nil {
		return w.report(c.key, err)
	}
	object := w.fsys.Describe(c.key, info)
	object.NoLink = !c.link
	return w.yield(object, nil)
}

// report passes over what vanished during the walk, and links that lead nowhere.
func (w *walk) report(key string, err error) bool {
	err = unlessGone(err)
	return err == nil || w.yield(store.Object{Key: key}, err) && w.ctx.Err() == nil
}

// children returns the wanted entries of dir in key order, having looked only at the links.
func (w *walk) children(dir string) ([]child, error) {
	entries, err := w.fsys.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var children []child
	for _, entry := range entries {
		c := child{DirEntry: entry, key: dir + entry.Name(), link: entry.Type()&fs.ModeSymlink != 0}
		if strings.HasPrefix(entry.Name(), heldPrefix) {
			if w.held != nil {
				w.held(dir, entry)
			}
			continue
		}
		if c.link {
			var target fs.FileInfo
			if target, c.err = w.fsys.Stat(c.key); c.err == nil {
				c.DirEntry = fs.FileInfoToDirEntry(target)
			}
		}
		if c.IsDir() {
			c.key += "/"
		}
		if w.wants(c) {
			children = append(children, c)
		}
	}
	slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.key, b.key) })
	return children, nil
}

func (w *walk) wants(c child) bool {
	if !c.IsDir() {
		return c.key > w.After && w.held == nil && (c.err != nil || c.Type().IsRegular())
	}
	ahead := c.key > w.After || w.Recursive && strings.HasPrefix(w.After, c.key)
	return ahead && (w.Skip == nil || !w.Skip(c.key))
}

// checkLoop refuses a link to a directory that holds one of those that the walk is in.
func (w *walk) checkLoop(trail []string, link string) error {
	target, err := w.fsys.RealPath(link)
	if err != nil {
		return err
	}
	for _, dir := range trail {
		inside, err := w.fsys.RealPath(dir)
		if err != nil {
			return err
		}
		if strings.HasPrefix(inside+"/", strings.TrimSuffix(target, "/")+"/") {
			return fmt.Errorf("link loop: /%s leads back to %s", strings.TrimSuffix(link, "/"), target)
		}
	}
	return nil
}
