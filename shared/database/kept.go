package database

import (
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file is about values that a row keeps from the change before it. lakedrop_kept has the key and the sequence of each
// row that has done so: a change that belongs before such a row, and comes after it, can no longer hand its value on.

// refuseRowsBeforeKept refuses such changes, unless they have only been sent again.
func (m *merger) refuseRowsBeforeKept() error {
	if !m.state.Kept || len(m.sequence) == 0 || m.Forced {
		return nil
	}
	rows, err := m.countUnseen(m.withMemory(keptTable)+" AND s.sequence_bytes < t.sequence_bytes", nil)
	if rows > 0 {
		m.refuse("%d of its rows fall before a change that has been applied and has kept a value, which might have been theirs: %s", rows, sendAfresh)
	}
	return err
}

// rememberKept first takes the rows from the stage that the table's have outranked, whose values must not be handed on.
func (m *merger) rememberKept() error {
	if len(m.keeps) == 0 && !m.state.Kept || len(m.sequence) == 0 {
		return nil
	}
	// A deletion that loses is not remembered then, and need not be: the row that it loses to holds older ones back.
	outranked := m.sameKey("s", "t") + " AND " + m.outranks("s", "t")
	lost, err := m.tx.change(m.tx.Editing.Delete(m.stage, m.target, outranked+" AND "+counts("t")))
	if m.did.Outranked += lost; err == nil && m.repeats {
		_, err = m.tx.change(m.tx.Editing.Delete(m.stage, m.target, outranked))
	}
	if err != nil {
		return err
	}
	var keeping []string
	for _, i := range m.keeps {
		keeping = append(keeping, fmt.Sprintf("s.%s = %d", keptAt(i), staged.Keep))
	}
	if len(keeping) == 0 {
		return m.remember(keptTable, &m.state.Kept, counts("s"), "")
	}
	return m.remember(keptTable, &m.state.Kept, counts("s"), counts("s")+" AND ("+strings.Join(keeping, " OR ")+")")
}

// fillKept gives rows the values that they keep from others of the file, and looks for a value that a record leaves out.
func (m *merger) fillKept() error {
	for _, i := range m.keeps {
		absent := fmt.Sprintf(" AND s.%s = %d AND %s", keptAt(i), staged.Absent, counts("s"))
		lost, err := m.fillFromFile(i, absent)
		if lost == 0 && err == nil && !m.decided.Has(question.AbsentKeys) {
			lost, err = m.tx.count(m.joined() + absent + " AND " + m.ofTable("t", i) + " IS NOT NULL")
		}
		if lost > 0 {
			m.did.Absent = m.fields[i].Name
		}
		if lost > 0 || err != nil {
			return err
		}
	}
	return nil
}

// fillFromFile counts the records that leave out a value which an earlier one has.
func (m *merger) fillFromFile(i int, absent string) (lost int64, _ error) {
	if !m.repeats {
		return 0, nil
	}
	value, flag := valueAt(i), keptAt(i)
	list := keyField.Name + ", " + value
	givers, err := m.temporary("givers_"+value, list, m.ranked(list, fmt.Sprintf("WHERE %s = %d", flag, staged.Given))+" WHERE place = 1", keyField)
	if err == nil && !m.decided.Has(question.AbsentKeys) {
		lost, err = m.tx.count(givers + " t, " + m.stage + " s WHERE t.key_hash = s.key_hash" + absent + " AND t." + value + " IS NOT NULL")
	}
	// One statement for each column, since MySQL sets those of a join in no certain order.
	for _, set := range [][3]string{{fmt.Sprint("= ", staged.Keep), value, "s." + value}, {fmt.Sprint("<> ", staged.Given), flag, fmt.Sprint(staged.Given)}} {
		if err == nil {
			_, err = m.tx.change(m.tx.Editing.Update(m.stage, givers, "t.key_hash = s.key_hash AND "+counts("t")+" AND t."+flag+" "+set[0], set[1:2], set[2:]))
		}
	}
	return lost, err
}
