package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// PostgreSQL's log leaves out a large value that an update has not changed. Debezium puts this in its place,
// spelled to suit the column's type, and a merge knows it in one spelling.
const (
	unavailable     = "__debezium_unavailable_value"
	unavailableText = `"` + unavailable + `"`
	// unavailableUUID is the one of version 3 that its bytes make.
	unavailableUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
)

// placeholders has the spellings, without what noise matches.
var placeholders = sync.OnceValue(func() map[string]bool {
	var numbers []string
	for _, c := range []byte(unavailable) {
		numbers = append(numbers, strconv.Itoa(int(c)))
	}
	all := map[string]bool{"[" + strings.Join(numbers, ",") + "]": true, "{" + unavailable + ":" + unavailable + "}": true, "[" + unavailableUUID + "]": true}
	for _, text := range []string{unavailable, base64.StdEncoding.EncodeToString([]byte(unavailable)), hex.EncodeToString([]byte(unavailable))} {
		all[text], all["["+text+"]"] = true, true
	}
	return all
})

var noise = lazy.Compile(`[\s"\\]|\.0+`)

// isUnavailable takes a value's JSON text.
func isUnavailable(text []byte) bool {
	const longest = 2048
	if len(text) < len(unavailableText) || len(text) > longest {
		return false
	}
	switch start := bytes.TrimLeft(text, "\"[{\\ \t\r\n"); string(start[:min(2, len(start))]) {
	case "__", "X1", "5f", "95", unavailableUUID[:2]:
		// A string is the placeholder only as it stands, or as the JSON of an hstore.
		if text[0] == '"' && text[1] != '{' {
			return text[1] != '[' && placeholders()[string(bare(text))]
		}
		return placeholders()[string(noise().ReplaceAll(text, nil))]
	}
	return false
}
