package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file checks expr, skip_when and delete_when, and what is made from private columns.

// checkShaping binds what it can. A flow that leaves its columns to the table has that done when the table is known.
func (c *checker) checkShaping(key string, table *Rows) {
	var formulas []expr.Formula
	for i, col := range table.Columns {
		at := element(key+".columns", i) + ".expr"
		c.checkExprKeys(element(key+".columns", i), col)
		if col.Expr == "" {
			continue
		}
		table.Columns[i].ExprLine, formulas = c.line(at), append(formulas, expr.Formula{Column: col.Name, SQL: col.Expr})
		c.checkSQL(at, col.Expr, table, table.ListsColumns(), func(scope expr.Scope) error {
			to := scope.Shape.Columns[slices.IndexFunc(scope.Shape.Columns, func(n *column.Node) bool { return n.Name == col.Name })].Field
			_, err := scope.OwnField(col.Expr, to)
			return err
		})
	}
	if _, err := expr.Order(formulas); err != nil {
		circle, _ := errors.AsType[expr.Circle](err)
		i := slices.IndexFunc(table.Columns, func(col Column) bool { return col.Name == circle[0] })
		c.fail(element(key+".columns", i)+".expr", "%v: read a value as it was sent into a column of its own, with from and store: false", err)
	}
	if at := key + ".skip_when"; table.SkipWhen != "" || c.has(at) {
		table.SkipLine = c.line(at)
		c.checkCondition(at, table.SkipWhen, table, table.ListsColumns())
	}
	c.checkMadeFromPrivate(key, table)
}

// ListsColumns reports whether the flow lists the columns of its files, rather than only renaming or adding some.
func (r *Rows) ListsColumns() bool {
	return slices.ContainsFunc(r.Fields, func(f schema.Field) bool {
		c := r.Declared(f.Name)
		return c.Expr == "" && c.InFile() && len(c.From) == 0
	})
}

func (c *checker) checkExprKeys(key string, col Column) {
	if !c.has(key + ".expr") {
		return
	}
	if strings.TrimSpace(col.Expr) == "" {
		c.fail(key+".expr", `is empty: give an expression such as "date(placed_at)", or leave the key out`)
	}
	if col.FromPath+col.Value != "" {
		c.fail(key+".expr", "does not go with from_path or value: give those a column of their own, and name that here")
	}
	for _, name := range []string{"from", "format", "unit", "currency", "first_year"} {
		if c.has(child(key, name)) && !col.InFile() && expr.Check(col.Expr) == nil {
			c.fail(child(key, name), "is about the column's value in the file, and its expr does not name that: it does so by the column's own name")
		}
	}
}

func (c *checker) checkCondition(key, sql string, table *Rows, allDeclared bool) {
	if strings.TrimSpace(sql) == "" {
		c.fail(key, `is empty: give a condition such as "op = 'D'", or leave the key out`)
	}
	c.checkSQL(key, sql, table, allDeclared, func(scope expr.Scope) error {
		_, err := scope.Condition(sql)
		return err
	})
}

// checkSQL binds SQL if its columns are declared, or have to be.
func (c *checker) checkSQL(key, sql string, table *Rows, allDeclared bool, bind func(expr.Scope) error) {
	if c.fault != nil {
		return
	}
	fields := slices.Concat(table.Fields, table.AddedFields(), table.FeedFields())
	for _, col := range table.Columns {
		if t, err := schema.ParseType(col.Type); err == nil && !col.Stored() {
			fields = append(fields, col.field(t))
		}
	}
	err := expr.Check(sql)
	if allDeclared || !slices.ContainsFunc(expr.Inputs(sql), func(name string) bool { return schema.Index(fields, name) < 0 }) {
		err = bind(expr.Scope{Shape: column.NewBatch(fields)})
	}
	if err != nil {
		c.failWith(key, unusableSQL, advised(err))
	}
}

const unusableSQL = "not a usable expression"

func advised(err error) error {
	if fault, is := errors.AsType[*expr.Error](err); is && fault.NoColumn && !strings.HasSuffix(fault.Message, "?") {
		return errors.New(err.Error() + ": declare it under columns, with store: false if the table is not to have it")
	}
	return err
}

// SQLError is the fault of an expression that could only be bound once its table was known.
func SQLError(line int, key string, err error) error {
	return &Error{Line: line, Key: key, Message: unusableSQL + ": " + advised(err).Error()}
}

// headers are the names or paths under which a file has the column.
func (c Column) headers() []string {
	if len(c.From) > 0 || !c.InFile() {
		return c.From
	}
	return []string{c.Name}
}

// checkMadeFromPrivate keeps a private column's values from reaching the table through another column.
func (c *checker) checkMadeFromPrivate(key string, table *Rows) {
	private := slices.DeleteFunc(slices.Clone(table.Columns), func(col Column) bool { return !col.Private() })
	for i, col := range table.Columns {
		for _, secret := range private {
			if t, _ := schema.ParseType(col.Type); !col.Masked() && !col.Public() && (expr.Names(col.Expr, secret.Name) || Overlaps(col.headers(), t, secret.headers())) {
				c.fail(element(key+".columns", i), "column %s would store what comes from %s, which is private: give %[1]s a hash_key; "+
					"or say private: false, on %[1]s if it gives nothing away, or on %[2]s if that is no secret", col.Name, secret.Name)
			}
		}
	}
}

// Overlaps reports whether a column of a type, filled from those headers, would hold any part of a private one.
func Overlaps(headers []string, t schema.Type, private []string) bool {
	steps := func(header string) []string { return strings.Split(header, ".") }
	for _, header := range headers {
		for _, secret := range private {
			dotted := input.PathOf(header) != nil || input.PathOf(secret) != nil
			_, inside := input.Step(secret, steps(header))
			rest, around := input.Step(header, steps(secret))
			if strings.EqualFold(header, secret) || dotted && (inside || around && mayHold(t, rest)) {
				return true
			}
		}
	}
	return false
}

// mayHold reports whether a value of a type has room for what lies at a path inside it. A string takes any JSON.
func mayHold(t schema.Type, path []string) bool {
	if len(path) == 0 || t.Kind == schema.String || t.Kind == schema.Map {
		return true
	}
	return slices.ContainsFunc(t.Fields, func(member schema.Field) bool {
		return input.Key(member.Name) == input.Key(strings.Join(path, "")) || input.Key(member.Name) == input.Key(path[0]) && mayHold(member.Type, path[1:])
	})
}
