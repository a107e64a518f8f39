package config

import "testing"

func TestBadMergeSettings(t *testing.T) {
	const columns = "      columns: [{name: id, type: long}, {name: op, type: string, store: false}, {name: tags, type: 'array<string>'}," +
		" {name: mail, type: string, hash_key: 0123456789abcdef0123456789abcdef}]\n"
	const merge = "      mode: merge\n"
	for _, r := range []refusal{
		{"      keys: [id] #!", "keys", "needs mode: merge"},
		{"      delete_when: id = 1 #!", "delete_when", "needs mode: merge"},
		{"      mode: merge #!", "mode", "needs keys"},
		{merge + "      keys: [id, ID] #!", "keys[1]", "named twice"},
		{merge + "      keys: [op] #!", "keys[0]", "store: false"},
		{merge + "      keys: [tags] #!", "keys[0]", "an array"},
		{merge + "      keys: [id]\n      sequence_by: mail #!", "sequence_by", "cannot be hashed"},
		{merge + "      keys: [id]\n      sequence_by: id #!", "sequence_by", "is a key"},
		{merge + "      keys: [id]\n      sequence_by: [at, AT] #!", "sequence_by[1]", "named twice"},
		{merge + "      keys: [id]\n      sequence_by: [] #!", "sequence_by", "name of a column"},
		{merge + "      keys: [id]\n      remember_deletes: 90d #!", "remember_deletes", "needs sequence_by"},
		{merge + "      keys: [id]\n      sequence_by: at\n      remember_deletes: 0s #!", "remember_deletes", "more than 0s"},
		{merge + "      keys: [id]\n      absent_keys: skip #!", "absent_keys", "keep"},
		{merge + "      keys: [id]\n      snapshot: true #!", "snapshot", "needs mode: history"},
		{"      absent_keys: null #!", "absent_keys", "needs mode: merge"},
		{"      keys: [id]\n      mode: history #!", "mode", "needs sequence_by"},
		{"      keys: [id]\n      mode: history\n      snapshot: true #!", "snapshot", "needs order_by"},
		{merge + "      keys: [id]\n      delete_when: '' #!", "delete_when", "is empty"},
		{merge + "      keys: [id]\n      resend: replace\n      resend_key: [id] #!", "resend_key", "under mode: append"},
	} {
		refusal{minimal + columns + r.text, "flows.a.table." + r.key, r.words}.check(t, t.TempDir())
	}
}

func TestFlowsThatWriteOneTableByKeyHaveToAgree(t *testing.T) {
	const first = minimal + "      mode: merge\n      keys: [id]\n      sequence_by: at\n  b:\n    source: {url: ./other}\n    table: {url: lake, "
	for _, r := range []refusal{
		{"lineage: true} #!", "url", "without a look at the keys"},
		{"mode: history, keys: [id], sequence_by: at} #!", "mode", "for all its flows or for none"},
		{"mode: merge, keys: [id], order_by: _file_date} #!", "url", "same order_by"},
		{"mode: merge, keys: [id], sequence_by: at, remember_deletes: 1d} #!", "url", "same remember_deletes"},
	} {
		refusal{first + r.text, "flows.b.table." + r.key, r.words}.check(t, t.TempDir())
	}
	for keys, inTurn := range map[string]bool{"sequence_by: AT": false, "sequence_by: other": true, "repeated_keys: last": true} {
		config, err := Parse([]byte(first+"mode: merge, keys: [id], "+keys+"}"), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		equal(t, keys, []any{config.Flows["a"].Table.InTurn(), config.Flows["a"].Siblings}, []any{inTurn, []string{"b"}})
	}
}
