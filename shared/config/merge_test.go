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
		{merge + "      keys: [id]\n      delete_when: '' #!", "delete_when", "is empty"},
		{merge + "      keys: [id]\n      resend: replace\n      resend_key: [id] #!", "resend_key", "under mode: append"},
	} {
		refusal{minimal + columns + r.text, "flows.a.table." + r.key, r.words}.check(t, t.TempDir())
	}
}
